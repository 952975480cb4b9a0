/** What the readers of real machines' topologies share. */
import type { MachineKey } from "../../topology/settings.js";
import type { Link, Node, Topology } from "../../topology/topology.js";

export interface Machine {
  readonly topology: Topology;
  /** What the file holds, including what the topology leaves out. */
  readonly facts: Readonly<Record<string, unknown>>;
  /** Sentences on what the file does not say and the user has not set. */
  readonly assumptions: readonly string[];
  /** The keys whose defaults it takes, unless the user has set them. */
  readonly defaulted: readonly MachineKey[];
  /** Why nothing can run on it, and what to do. */
  readonly unusable?: string | undefined;
}

function neighboursOf({ nodes, links }: Topology): number[][] {
  const neighbours = nodes.map((): number[] => []);
  for (const { a, b } of links) {
    neighbours[a].push(b);
    neighbours[b].push(a);
  }
  return neighbours;
}

/** By node: cables to the nearest host, or infinity. */
export function hopsToHosts(topology: Topology): number[] {
  const neighbours = neighboursOf(topology);
  const hops = topology.nodes.map(({ isSwitch }): number => (isSwitch ? Number.POSITIVE_INFINITY : 0));
  const queue = [...hops.keys()].filter((node) => hops[node] === 0);
  for (const node of queue) {
    for (const next of neighbours[node]) {
      if (hops[next] <= hops[node] + 1) continue;
      hops[next] = hops[node] + 1;
      queue.push(next);
    }
  }
  return hops;
}

/** Groups of switches with no cable to another group. Hosts join none, since they never forward. */
export function countParts(topology: Topology): number {
  const neighbours = neighboursOf(topology);
  const left = new Set([...topology.nodes.keys()].filter((node) => topology.nodes[node].isSwitch));
  let parts = 0;
  for (const start of left) {
    parts++;
    left.delete(start);
    const queue = [start];
    for (const node of queue) for (const next of neighbours[node]) if (left.delete(next)) queue.push(next);
  }
  return parts;
}

const compare = <Value>(a: Value, b: Value) => (a < b ? -1 : a > b ? 1 : 0);

/** Puts leaf2 before leaf10, in any locale. */
function sortKey({ name, guid }: Node): string {
  if (guid !== undefined && name.endsWith(guid)) return name.toLowerCase();
  return `${name.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(20, "0"))} ${name}`;
}

function reversed(link: Link): Link {
  return { ...link, a: link.b, b: link.a, ...(link.ends && { ends: [link.ends[1], link.ends[0]] }) };
}

/**
 * Numbers that do not depend on the order of the file. Hosts come first: leaf by leaf, then by the leaf's port, then by
 * name. Switches follow: the nearest to hosts first, then by name.
 */
export function inStableOrder(topology: Topology): Topology {
  const { nodes, links } = topology;
  const hops = hopsToHosts(topology);
  const keys = nodes.map(sortKey);
  const byName = (a: number, b: number) => compare(keys[a], keys[b]);
  const switches = [...nodes.keys()].filter((node) => nodes[node].isSwitch);
  switches.sort((a, b) => compare(hops[a], hops[b]) || byName(a, b));
  const ranks = new Map(switches.map((node, rank) => [node, rank]));

  const places = nodes.map(() => Number.POSITIVE_INFINITY);
  for (const link of links) {
    const { a: host, b: leaf, ends } = nodes[link.a].isSwitch ? reversed(link) : link;
    const rank = ranks.get(leaf);
    if (rank !== undefined) places[host] = Math.min(places[host], rank * 1000 + (ends?.[1].port ?? 0));
  }
  const hosts = [...nodes.keys()].filter((node) => !nodes[node].isSwitch);
  hosts.sort((a, b) => compare(places[a], places[b]) || byName(a, b));

  const order = [...hosts, ...switches];
  const numbers = new Int32Array(order.length);
  for (const [number, node] of order.entries()) numbers[node] = number;
  return {
    nodes: order.map((node) => nodes[node]),
    links: links
      .map((link) => ({ ...link, a: numbers[link.a], b: numbers[link.b] }))
      .map((link) => (link.a > link.b ? reversed(link) : link))
      .sort((x, y) => x.a - y.a || x.b - y.b || (x.ends?.[0].port ?? 0) - (y.ends?.[0].port ?? 0)),
  };
}

/** Names that differ in more than letter case, and cannot be taken for a number. A clash gets `~2`, `~3` ... */
export function distinctNames(wanted: readonly string[]): string[] {
  const taken = new Set<string>();
  const copies = new Map<string, number>();
  return wanted.map((given) => {
    const base = /^\d+$/.test(given) ? `node${given}` : given;
    let [name, copy] = [base, copies.get(base) ?? 1];
    while (taken.has(name.toLowerCase())) name = `${base}~${++copy}`;
    copies.set(base, copy);
    taken.add(name.toLowerCase());
    return name;
  });
}
