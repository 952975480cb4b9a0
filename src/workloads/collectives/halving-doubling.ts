import { edgeOf } from "../even-split.js";
import { type Part, type Step, step } from "./steps.js";

/**
 * Rabenseifner's algorithm: recursive halving reduces and scatters, and recursive doubling gathers. A power of two of
 * the ranks take part. Each of the first `extras` of them also stands for the rank after it.
 */
export function* halvingDoubling(
  { ring, position, bytes }: Part,
  kind: "all-reduce" | "reduce-scatter" | "all-gather",
): Generator<Step> {
  const count = ring.length;
  const active = 1 << (31 - Math.clz32(count));
  const extras = count - active;
  const positionOf = (index: number) => index + Math.min(index, extras);
  const edge = (index: number) =>
    kind === "all-reduce" ? edgeOf(bytes, active, index) : edgeOf(bytes, count, positionOf(index));

  const isPaired = position < 2 * extras;
  const extra = position | 1;
  const extraShare = [edgeOf(bytes, count, extra), edgeOf(bytes, count, extra + 1)] as const;
  const [inFrom, inTo] = kind === "all-gather" ? extraShare : [0, bytes];
  const [outFrom, outTo] = kind === "reduce-scatter" ? extraShare : [0, bytes];
  if (isPaired && position === extra) {
    yield step("send", position - 1, inFrom, inTo);
    yield step("take", position - 1, outFrom, outTo);
    return;
  }

  const own = isPaired ? position / 2 : position - extras;
  /** The block of `width` active ranks' shares that holds that of `index`. */
  const block = (action: Step["action"], width: number, index: number) =>
    step(action, positionOf(own ^ width), edge(index & -width), edge((index & -width) + width));
  // Paired ranks run behind the others, whose data would otherwise collide with what they are still receiving.
  const meet = (width: number) =>
    extras === 0 ? [] : (["send", "add"] as const).map((action) => step(action, positionOf(own ^ width), 0, 0));
  if (isPaired) yield step(kind === "all-gather" ? "take" : "add", extra, inFrom, inTo);
  for (let width = active >> 1; width > 0 && kind !== "all-gather"; width >>= 1) {
    yield* meet(width);
    yield block("send", width, own ^ width);
    yield block("add", width, own);
  }
  for (let width = 1; width < active && kind !== "reduce-scatter"; width <<= 1) {
    yield* meet(width);
    yield block("send", width, own);
    yield block("take", width, own ^ width);
  }
  if (isPaired) yield step("send", extra, outFrom, outTo);
}
