import { NONE, type Wiring } from "../topology/wiring.js";
import { MAX_LOOKAHEAD_PS } from "./events/record.js";

export interface Partitions {
  readonly count: number;
  /** By node. */
  readonly of: Int32Array;
  /** The shortest delay between partitions, and at most 1 us. */
  readonly lookaheadPs: number;
}

const HOSTS_PER_PARTITION = 64;
/** A shorter link between partitions would make rounds too short to hold any work. */
const SHORTEST_CROSSING_PS = 10_000;

/**
 * A partition is a GPU server, a switch with its first 64 other hosts, or a further group of 64. Those that hold a pair
 * of `linked` hosts are joined. The lookahead depends on nothing but the topology.
 */
export function partition(wiring: Wiring, linked: readonly (readonly [number, number])[] = []): Partitions {
  const { nodes, links } = wiring.topology;
  const parent = Int32Array.from(nodes, (_, node) => node);
  const rootOf = (start: number): number => {
    let node = start;
    while (parent[node] !== node) {
      parent[node] = parent[parent[node]];
      node = parent[node];
    }
    return node;
  };

  const groups = new Map<number, { leader: number; hosts: number }>();
  nodes.forEach(({ isSwitch }, host) => {
    if (isSwitch || wiring.serverOf[host] !== NONE) return;
    const port = wiring.portsOf(host).find((candidate) => wiring.isSwitch(wiring.neighbourOf(candidate)));
    const home = port === undefined ? -1 : wiring.neighbourOf(port);
    let group = groups.get(home) ?? { leader: home < 0 ? host : home, hosts: 0 };
    if (group.hosts === HOSTS_PER_PARTITION) group = { leader: host, hosts: 0 };
    group.hosts++;
    groups.set(home, group);
    parent[host] = group.leader;
  });
  for (const { a, b, delayPs } of links) {
    const isNvLink = wiring.isNvSwitch(a) || wiring.isNvSwitch(b);
    if (isNvLink || delayPs < SHORTEST_CROSSING_PS) parent[rootOf(a)] = rootOf(b);
  }
  let lookaheadPs = MAX_LOOKAHEAD_PS;
  for (const { a, b, delayPs } of links) if (rootOf(a) !== rootOf(b)) lookaheadPs = Math.min(lookaheadPs, delayPs);
  for (const [a, b] of linked) parent[rootOf(a)] = rootOf(b);

  const numberOf = new Int32Array(nodes.length).fill(-1);
  let count = 0;
  const of = parent.map((_, node) => {
    const root = rootOf(node);
    if (numberOf[root] < 0) numberOf[root] = count++;
    return numberOf[root];
  });
  return { count, of, lookaheadPs };
}

/**
 * 1 for each partition that may run a round before the others: it has hosts, which are most of a run's state, and its
 * neighbours are all `owned` and do not lead.
 */
export function leadersOf(wiring: Wiring, { of }: Partitions, owned: Uint8Array): Uint8Array {
  const leaders = new Uint8Array(owned.length);
  of.forEach((partition, node) => {
    if (!wiring.isSwitch(node)) leaders[partition] = owned[partition];
  });
  for (const { a, b } of wiring.topology.links) {
    if (of[a] === of[b]) continue;
    const [low, high] = of[a] < of[b] ? [of[a], of[b]] : [of[b], of[a]];
    if (owned[low] === 0 || owned[high] === 0) leaders[low] = leaders[high] = 0;
    else if (leaders[high] === 1) leaders[low] = 0;
  }
  return leaders;
}
