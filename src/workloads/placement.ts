import { groupBy } from "../collections/maps.js";
import type { RandomStream } from "../engine/random.js";
import { NONE, type Wiring } from "../topology/wiring.js";

type Placement = "packed" | "spread" | "random";
export const SERVER_LAYOUTS = ["isolated", "spread", "aligned", "random"] as const;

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

/** A host with no cable to the network is a leaf of its own. */
function leafOrSelf(host: number, wiring: Wiring): number {
  const leaf = wiring.leafOf(host);
  return leaf === NONE ? host : leaf;
}

/** The hosts of each leaf, or of each pod: the leaves that neighbouring switches join. */
export function unitsOf(unit: "leaves" | "pods", hosts: readonly number[], wiring: Wiring): number[][] {
  const leaves = new Set(hosts.map((host) => leafOrSelf(host, wiring)));
  const unitOf = new Map<number, number>();
  for (const first of leaves) {
    if (unitOf.has(first)) continue;
    const reached = new Set([first]);
    for (const node of reached) {
      unitOf.set(node, first);
      for (const port of unit === "pods" ? wiring.networkPortsOf(node) : []) {
        const next = wiring.neighbourOf(port);
        if (wiring.isSwitch(next) && (leaves.has(node) || leaves.has(next))) reached.add(next);
      }
    }
  }
  return [...groupBy(hosts, (host) => unitOf.get(leafOrSelf(host, wiring))).values()];
}

/** All the hosts of enough units, in order. The last is the smallest that will do, so that few hosts idle. */
export function placeWhole(units: readonly (readonly number[])[], count: number): number[] {
  const hosts: number[] = [];
  for (const [at, unit] of units.entries()) {
    const needed = count - hosts.length;
    const fitting = unit.length < needed ? [] : units.slice(at).filter((own) => own.length >= needed);
    for (const host of fitting.reduce((best, own) => (own.length < best.length ? own : best), unit)) hosts.push(host);
    if (hosts.length >= count) break;
  }
  return hosts;
}

/**
 * Isolated servers fill the last leaves. Spread ones each take another port of their leaf, since static routes send all
 * traffic for equal ports up one link; aligned ones do not.
 */
export function placeServers(
  free: readonly number[],
  count: number,
  layout: (typeof SERVER_LAYOUTS)[number],
  wiring: Wiring,
  random: RandomStream,
): number[] {
  if (layout === "random") return place(free, count, layout, wiring, random);
  let leaves = unitsOf("leaves", free, wiring);
  if (layout === "isolated") return leaves.flat().slice(-count);
  const servers: number[] = [];
  for (; servers.length < count; leaves = leaves.filter((hosts) => hosts.length > 0)) {
    const round = Math.min(leaves.length, count - servers.length);
    for (let turn = 0; turn < round; turn++) {
      const hosts = leaves[Math.floor((turn * leaves.length) / round)];
      servers.push(...hosts.splice(layout === "spread" ? turn % hosts.length : 0, 1));
    }
  }
  return servers;
}

/** A host of every leaf, then another of every leaf, and so on. Each is the leaf's first on a least-used server. */
function spread(free: readonly number[], count: number, wiring: Wiring): number[] {
  // By leaf: positions in `free`, last first.
  const waiting = groupBy(free.keys(), (position) => leafOrSelf(free[position], wiring));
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
