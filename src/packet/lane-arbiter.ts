/** InfiniBand's two tables of virtual lanes. */
export interface Arbitration {
  /** By queue, in units of 64 bytes. */
  readonly weights: readonly number[];
  /** A bit for each queue of the high table. */
  readonly highQueues: number;
  /** What the high table may send before the low one has a turn. It may always send one packet. */
  readonly highLimitBytes: number;
}

const enum Word {
  /** For the low table and then the high one: the queue whose turn it is, and the weight that it has left. */
  Queue = 0,
  Left = 1,
  Table = 2,
  HighBytes = 4,
  Count = 5,
}

/** The next queue of `queues` after `last`, going round. */
export function nextInTurn(queues: number, last: number): number {
  const later = queues & (-2 << last);
  const pick = later !== 0 ? later : queues;
  return 31 - Math.clz32(pick & (0 - pick));
}

/** A lane sends whole packets while it has weight left. One without a packet or credit loses its turn. */
export class LaneArbiter {
  private readonly words: Int32Array;

  constructor(
    private readonly tables: Arbitration,
    ports: number,
  ) {
    this.words = new Int32Array(ports * Word.Count);
  }

  readonly pick = (port: number, queues: number): number => {
    const { words, tables } = this;
    const high = queues & tables.highQueues;
    const highBytes = words[port * Word.Count + Word.HighBytes];
    const isHigh = high === queues || (high !== 0 && (highBytes === 0 || highBytes < tables.highLimitBytes));
    const ready = isHigh ? high : queues & ~high;
    const at = port * Word.Count + (isHigh ? Word.Table : 0);
    if ((ready & (1 << words[at + Word.Queue])) === 0 || words[at + Word.Left] <= 0) {
      words[at + Word.Queue] = nextInTurn(ready, words[at + Word.Queue]);
      words[at + Word.Left] = tables.weights[words[at + Word.Queue]];
    }
    return words[at + Word.Queue];
  };

  readonly charge = (port: number, queue: number, wireBytes: number): void => {
    const { words } = this;
    const isHigh = (this.tables.highQueues & (1 << queue)) !== 0;
    const at = port * Word.Count + (isHigh ? Word.Table : 0);
    if (words[at + Word.Queue] === queue && words[at + Word.Left] > 0) words[at + Word.Left] -= (wireBytes + 63) >> 6;
    const highBytes = port * Word.Count + Word.HighBytes;
    words[highBytes] = isHigh ? Math.min(2 ** 30, words[highBytes] + wireBytes) : 0;
  };
}
