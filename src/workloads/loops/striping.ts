import { shareBytes } from "../even-split.js";
import type { IoTrace, Layout } from "./io-trace.js";

/** Lustre's default, for a file whose layout the trace does not give. */
const STRIPE_BYTES = 2 ** 20;

/** Bytes by the server's place in its list. */
export type Pieces = Map<number, number>;

/** A request split evenly over `stripes` servers from `first`. A piece of no bytes is sent only for a request of none. */
export function evenPieces(bytes: number, first: number, stripes: number, servers: number): Pieces {
  const count = Math.max(1, Math.min(stripes, bytes));
  const pieces: Pieces = new Map();
  for (let at = 0; at < count; at++) pieces.set((first + at) % servers, shareBytes(bytes, count, at));
  return pieces;
}

/** The storage targets that a trace names, in rising order. */
export function targetsOf({ files }: IoTrace): number[] {
  return [...new Set(files.flatMap((layouts) => layouts.flatMap(({ targets }) => targets)))].sort((a, b) => a - b);
}

/** By file: its layouts, with servers for targets. The targets go to the servers in turn. */
export function serverLayouts(trace: IoTrace, stripes: number, servers: number): (readonly Layout[])[] {
  const serverOf = new Map(targetsOf(trace).map((target, place) => [target, place % servers]));
  return trace.files.map((layouts, file) => {
    if (layouts.length > 0)
      return layouts.map((own) => ({ ...own, targets: own.targets.map((target) => serverOf.get(target) as number) }));
    const targets = Array.from({ length: stripes }, (_, stripe) => (file * stripes + stripe) % servers);
    return [{ fromBytes: 0, stripeBytes: STRIPE_BYTES, targets }];
  });
}

/** What each server holds of a range of a file. */
export function piecesOf(layouts: readonly Layout[], offsetBytes: number, bytes: number): Pieces {
  const pieces: Pieces = new Map();
  layouts.forEach(({ fromBytes, stripeBytes, targets }, at) => {
    const from = Math.max(offsetBytes, at === 0 ? 0 : fromBytes);
    const to = Math.min(offsetBytes + bytes, layouts[at + 1]?.fromBytes ?? Number.POSITIVE_INFINITY);
    const roundBytes = stripeBytes * targets.length;
    const first = Math.floor(from / stripeBytes);
    for (let stripe = first; from < to && stripe * stripeBytes < to && stripe < first + targets.length; stripe++) {
      const place = stripe % targets.length;
      const heldBelow = (end: number) =>
        Math.floor(end / roundBytes) * stripeBytes +
        Math.max(0, Math.min(stripeBytes, (end % roundBytes) - place * stripeBytes));
      pieces.set(targets[place], (pieces.get(targets[place]) ?? 0) + heldBelow(to) - heldBelow(from));
    }
  });
  return pieces.size > 0 ? pieces : pieces.set(layouts[0].targets[0], 0);
}
