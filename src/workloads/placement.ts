import type { RandomStream } from "../engine/random.js";
import type { Wiring } from "../topology/wiring.js";

export type Placement = "packed" | "spread" | "random";

/** Picks `count` of the free hosts, in the order of the ranks that they get. */
export function place(
  free: readonly number[],
  count: number,
  placement: Placement,
  wiring: Wiring,
  random: RandomStream,
): number[] {
  if (placement === "packed") return free.slice(0, count);
  if (placement === "random") return random.shuffle([...free]).slice(0, count);
  // Spread: the first free host of every leaf, then the second of every leaf, and so on.
  const takenAt = new Map<number, number>();
  const rounds = free.map((host) => {
    const [port] = wiring.portsOf(host);
    const leaf = port === undefined ? host : wiring.neighbourOf(port);
    const round = takenAt.get(leaf) ?? 0;
    takenAt.set(leaf, round + 1);
    return { host, round };
  });
  return rounds
    .sort((a, b) => a.round - b.round)
    .slice(0, count)
    .map(({ host }) => host);
}
