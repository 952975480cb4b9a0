import { edgeOf, type Part, type Step, type Strand, segmentsOf, share } from "./steps.js";

/** The top of the in-order binary tree over `low` to `high`. Its leaves are the odd numbers. */
const topOf = (low: number, high: number): number => low - 1 + (1 << (31 - Math.clz32(high - low + 1)));

/** Node 0 is the root, above the tree of the nodes from 1 to `last`. */
function relativesOf(node: number, last: number): { parent?: number; children: number[] } {
  if (node === 0) return { children: [topOf(1, last)] };
  let [parent, low, high] = [0, 1, last];
  for (let top = topOf(low, high); top !== node; top = topOf(low, high)) {
    parent = top;
    if (node < top) high = top - 1;
    else low = top + 1;
  }
  const children = [...(low < node ? [topOf(low, node - 1)] : []), ...(node < high ? [topOf(node + 1, high)] : [])];
  return { parent, children };
}

/**
 * Two binary trees, each with half of the buffer, in segments. The second is shifted by one rank, so that a rank is
 * inside at most one of them, and sends at most one buffer in each direction.
 */
export function doubleTree(part: Part, kind: "all-reduce" | "broadcast" | "reduce"): Strand[] {
  const { ring, place, rootPlace, bytes } = part;
  const last = ring.length - 1;
  const distance = (place + ring.length - rootPlace) % ring.length;
  return ([0, 1] as const).flatMap((stream) => {
    const shifted = (node: number, by: number) => (node === 0 ? 0 : ((node - 1 + by) % last) + 1);
    const positionOf = (node: number) => ring[(rootPlace + shifted(node, last - stream)) % ring.length];
    const relatives = relativesOf(shifted(distance, stream), last);
    const above = relatives.parent === undefined ? [] : [positionOf(relatives.parent)];
    const below = relatives.children.map(positionOf);
    const start = edgeOf(bytes, 2, stream);
    const halfBytes = edgeOf(bytes, 2, stream + 1) - start;
    const segments = segmentsOf(halfBytes, 32 - Math.clz32(last));

    function* pass(sources: readonly number[], action: Step["action"], sinks: readonly number[]): Generator<Step> {
      for (let segment = 0; segment < segments; segment++) {
        for (const peer of sources) yield share(action, peer, halfBytes, segments, segment, start);
        for (const peer of sinks) yield share("send", peer, halfBytes, segments, segment, start);
      }
    }
    const passes =
      kind === "all-reduce" && distance === 0
        ? [pass(below, "add", below)]
        : [
            ...(kind === "broadcast" ? [] : [pass(below, "add", above)]),
            ...(kind === "reduce" ? [] : [pass(above, "take", below)]),
          ];
    return passes.map((steps) => ({ stream, steps, isPipelined: true }));
  });
}
