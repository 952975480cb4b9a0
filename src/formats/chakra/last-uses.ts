import { getOrCreate } from "../../base/collections/maps.js";
import type { Extent } from "./arguments.js";

interface Span {
  readonly from: number;
  readonly to: number;
  readonly row: number;
}

/** The last row to use each byte of a GPU's memory. Buckets of gradients are often parts of one storage. */
export class LastUses {
  /** By storage, in order and without overlap. */
  private readonly spans = new Map<string, Span[]>();

  of(extent: Extent): number[] {
    const spans = this.spans.get(extent.storage) ?? [];
    return spans.slice(...overlap(spans, extent)).map(({ row }) => row);
  }

  set(extent: Extent, row: number): void {
    const { storage, from, to } = extent;
    const spans = getOrCreate(this.spans, storage, (): Span[] => []);
    const [first, end] = overlap(spans, extent);
    const pieces = [{ from, to, row }];
    if (first < end && spans[first].from < from) pieces.unshift({ ...spans[first], to: from });
    if (first < end && spans[end - 1].to > to) pieces.push({ ...spans[end - 1], from: to });
    spans.splice(first, end - first, ...pieces);
  }
}

/** The first span that shares a byte with the extent, and the one after the last. */
function overlap(spans: readonly Span[], { from, to }: Extent): [number, number] {
  let [first, high] = [0, spans.length];
  while (first < high) {
    const middle = (first + high) >>> 1;
    if (spans[middle].to <= from) first = middle + 1;
    else high = middle;
  }
  let end = first;
  while (end < spans.length && spans[end].from < to) end++;
  return [first, end];
}
