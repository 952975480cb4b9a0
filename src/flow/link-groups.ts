import type { Wiring } from "../topology/wiring.js";

export interface Groups {
  /** Each is numbered from 0, in the order of its first member. */
  readonly ofNode: Int32Array;
  readonly ofPort: Int32Array;
}

export function singleGroups({ topology, nodeOf }: Wiring): Groups {
  return { ofNode: Int32Array.from(topology.nodes.keys()), ofPort: Int32Array.from(nodeOf.keys()) };
}

/**
 * Switches and ports that every even split over shortest paths loads alike, such as a leaf's uplinks. Hosts, their
 * switches and the cables of `apart` stand alone. Other switches stay together while they have equally many cables of each
 * rate to each group, which is colour refinement.
 */
export function equalGroups(wiring: Wiring, apart: ReadonlySet<number>): Groups {
  const { nodeOf, peerOf, rateBps, topology } = wiring;
  const isAtHost = (port: number) => !wiring.isSwitch(nodeOf[port]) || !wiring.isSwitch(wiring.neighbourOf(port));
  const kinds = numbered(nodeOf.length, (port) =>
    isAtHost(port) || apart.has(port) || apart.has(peerOf[port]) ? -1 - port : rateBps[port],
  ).numbers;
  let nodes = numbered(topology.nodes.length, (node) => (wiring.portsOf(node).some(isAtHost) ? node : -1));
  for (let before = 0; nodes.count > before; ) {
    const { numbers, count } = nodes;
    const sizes = new Int32Array(count);
    for (const group of numbers) sizes[group]++;
    const cablesOf = (node: number) =>
      Float64Array.from(wiring.portsOf(node), (port) => kinds[port] * count + numbers[wiring.neighbourOf(port)]).sort();
    before = count;
    nodes = numbered(numbers.length, (node) =>
      sizes[numbers[node]] === 1 ? node : `${numbers[node]} ${cablesOf(node).join()}`,
    );
  }
  const ofNode = nodes.numbers;
  const ends = numbered(nodeOf.length, (port) => ofNode[nodeOf[port]] * nodes.count + ofNode[wiring.neighbourOf(port)]);
  return { ofNode, ofPort: numbered(nodeOf.length, (port) => kinds[port] * ends.count + ends.numbers[port]).numbers };
}

/** Gives equal keys equal numbers. */
function numbered(length: number, keyOf: (index: number) => number | string) {
  const known = new Map<number | string, number>();
  const numbers = new Int32Array(length).map((_, index) => {
    const key = keyOf(index);
    if (!known.has(key)) known.set(key, known.size);
    return known.get(key) as number;
  });
  return { numbers, count: known.size };
}
