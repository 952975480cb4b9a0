import { mix32 } from "../engine/random.js";

/** A timeout doubles with each retry, up to this many times. */
export const MOST_DOUBLINGS = 6;

/** From the second timeout on, each sender waits up to half as long again, so that they fall out of step. */
export function backedOffPs(timeoutPs: number, retries: number, sender: number): number {
  const jitter = retries < 2 ? 0 : (mix32(mix32(sender) + retries) >>> 1) / 2 ** 32;
  return Math.round(timeoutPs * (1 << Math.min(retries, MOST_DOUBLINGS)) * (1 + jitter));
}
