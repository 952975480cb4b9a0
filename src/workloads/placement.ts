import type { RandomStream } from "../engine/random.js";
import { NONE, type Wiring } from "../topology/wiring.js";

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
  return spread(free, count, wiring);
}

/** A host of every leaf, then another of every leaf, and so on. Each is the leaf's first on a least-used server. */
function spread(free: readonly number[], count: number, wiring: Wiring): number[] {
  // By leaf: positions in `free`, last first.
  const waiting = new Map<number, number[]>();
  free.forEach((host, position) => {
    const [port] = wiring.networkPortsOf(host);
    const leaf = port === undefined ? host : wiring.neighbourOf(port);
    if (!waiting.get(leaf)?.push(position)) waiting.set(leaf, [position]);
  });
  let leaves = Array.from(waiting.values(), (positions) => positions.reverse());

  const takenByServer = new Map<number, number>();
  const takenBeside = (position: number) => takenByServer.get(wiring.serverOf[free[position]]) ?? 0;
  const take = (positions: number[]): number => {
    let best = positions.length - 1;
    for (let at = best - 1; at >= 0 && takenBeside(positions[best]) > 0; at--) {
      if (takenBeside(positions[at]) < takenBeside(positions[best])) best = at;
    }
    const [position] = positions.splice(best, 1);
    const server = wiring.serverOf[free[position]];
    if (server !== NONE) takenByServer.set(server, takenBeside(position) + 1);
    return position;
  };

  const hosts: number[] = [];
  for (; hosts.length < count && leaves.length > 0; leaves = leaves.filter((positions) => positions.length > 0)) {
    for (const position of leaves.map(take).sort((a, b) => a - b)) hosts.push(free[position]);
  }
  return hosts.slice(0, count);
}
