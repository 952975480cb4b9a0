export const NOTHING = {
  ports: 0,
  /** Listed before the run. */
  flows: 0,
  ranks: 0,
  /** The rest arise only as the run goes on. Messages and packets are those of ranks and loops. */
  messages: 0,
  packets: 0,
  computes: 0,
  /** Counted once for each rank, and once for each group. */
  collectiveParts: 0,
  collectives: 0,
  loopOperations: 0,
  /** Those that are open at once, and the others that ranks open for one message. */
  connections: 0,
  briefConnections: 0,
};

export type RunCounts = Readonly<typeof NOTHING>;

/** Refuses a run that cannot fit in memory. `job` is its largest. */
export type CheckRoom = (counts: RunCounts, job: number) => void;

export function sumOf(...parts: readonly Partial<RunCounts>[]): RunCounts {
  const sum = { ...NOTHING };
  for (const part of parts) for (const [key, count] of Object.entries(part)) sum[key as keyof RunCounts] += count;
  return sum;
}

export const packetsIn = (bytes: number, mtuBytes: number) => Math.max(1, Math.ceil(bytes / mtuBytes));
