import { type Part, type Step, share, step } from "./steps.js";

/**
 * Each rank sends to every other, the next position first, so that no receiver is everyone's first. It sends the
 * receiver's share, or in an all-gather its own. `atOnce` posts all sends before the first receive.
 */
export function* toEachPeer(
  { ring, position, bytes }: Part,
  kind: "all-to-all" | "reduce-scatter" | "all-gather",
  atOnce: boolean,
): Generator<Step> {
  const count = ring.length;
  const between = (action: Step["action"], from: number, to: number) =>
    share(action, action === "send" ? to : from, bytes, count, kind === "all-gather" ? from : to);
  const receive = (distance: number) =>
    between(kind === "reduce-scatter" ? "add" : "take", (position + count - distance) % count, position);
  for (let distance = 1; distance < count; distance++) {
    yield between("send", position, (position + distance) % count);
    if (!atOnce) yield receive(distance);
  }
  for (let distance = 1; distance < count && atOnce; distance++) yield receive(distance);
}

/** Each rank's share goes straight to the root, or comes straight from it. */
export function* star({ ring, rootPlace, position, bytes }: Part, kind: "gather" | "scatter"): Generator<Step> {
  const root = ring[rootPlace];
  const [atRoot, atOthers] = kind === "gather" ? (["take", "send"] as const) : (["send", "take"] as const);
  if (position !== root) yield share(atOthers, root, bytes, ring.length, position);
  else for (const peer of ring) if (peer !== root) yield share(atRoot, peer, bytes, ring.length, peer);
}

/** After round k a rank has heard, at some remove, from the 2^k before it. */
export function* dissemination({ ring, position }: Part): Generator<Step> {
  const count = ring.length;
  for (let distance = 1; distance < count; distance *= 2) {
    yield step("send", (position + distance) % count, 0, 0);
    yield step("add", (position + count - distance) % count, 0, 0);
  }
}
