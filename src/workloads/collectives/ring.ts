import { edgeOf, shareBytes } from "../even-split.js";
import { type Part, type Step, segmentsOf, share, step } from "./steps.js";

/** Ranks in a circle, the one at `place` owning share `shareAt(place)` of the `bytes` from `start`. */
interface Ring {
  readonly ring: readonly number[];
  readonly place: number;
  readonly bytes: number;
  readonly start?: number;
  shareAt?(place: number): number;
}

/** `add` is a reduce-scatter, in which each share travels round to its owner. `take` is an all-gather. */
export function* roundRing({ ring, place, bytes, start, shareAt }: Ring, action: "add" | "take"): Generator<Step> {
  const count = ring.length;
  const next = ring[(place + 1) % count];
  const previous = ring[(place + count - 1) % count];
  let at = action === "add" ? (place + count - 1) % count : place;
  for (let round = 1; round < count; round++) {
    yield share("send", next, bytes, count, shareAt ? shareAt(at) : ring[at], start);
    at = (at + count - 1) % count;
    yield share(action, previous, bytes, count, shareAt ? shareAt(at) : ring[at], start);
  }
}

export function* ringAllReduce(ring: Ring): Generator<Step> {
  yield* roundRing(ring, "add");
  yield* roundRing(ring, "take");
}

/** Segments pass along the ring: from the root in a broadcast (`take`), and to it in a reduce (`add`). */
export function* chain({ ring, place, rootPlace, bytes }: Part, action: "add" | "take"): Generator<Step> {
  const count = ring.length;
  const stage = (place + count - rootPlace - (action === "add" ? 1 : 0)) % count;
  const segments = segmentsOf(bytes, Math.max(0, count - 2));
  for (let segment = 0; segment < segments; segment++) {
    if (stage > 0) yield share(action, ring[(place + count - 1) % count], bytes, segments, segment);
    if (stage < count - 1) yield share("send", ring[(place + 1) % count], bytes, segments, segment);
  }
}

/**
 * A reduce-scatter within each node, an all-reduce of each share between the nodes, and an all-gather within each.
 * Where a node has more ranks than the smallest, the extra ones hand their buffer to a neighbour and get it back.
 */
export function* hierarchical({ nodes, position, bytes }: Part): Generator<Step> {
  const width = nodes.reduce((least, node) => Math.min(least, node.length), Number.MAX_VALUE);
  const own = nodes.findIndex((node) => node.includes(position));
  const place = nodes[own].indexOf(position);
  if (place >= width) {
    yield step("send", nodes[own][place % width], 0, bytes);
    yield step("take", nodes[own][place % width], 0, bytes);
    return;
  }
  const extras = nodes[own].filter((_, at) => at >= width && at % width === place);
  const shareAt = (at: number) => at;
  const within = { ring: nodes[own].slice(0, width), place, bytes, shareAt };
  const start = edgeOf(bytes, width, place);
  const ownBytes = shareBytes(bytes, width, place);
  for (const extra of extras) yield step("add", extra, 0, bytes);
  yield* roundRing(within, "add");
  yield* ringAllReduce({ ring: nodes.map((node) => node[place]), place: own, bytes: ownBytes, start, shareAt });
  yield* roundRing(within, "take");
  for (const extra of extras) yield step("send", extra, 0, bytes);
}
