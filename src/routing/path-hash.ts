import { mix32 } from "../base/random.js";

function absorb(hash: number, word: number): number {
  const scrambled = Math.imul(word, 0xcc9e2d51);
  const mixed = hash ^ Math.imul((scrambled << 15) | (scrambled >>> 17), 0x1b873593);
  return (Math.imul((mixed << 13) | (mixed >>> 19), 5) + 0xe6546b64) | 0;
}

/** MurmurHash3 (x86, 32 bits) of three words. It runs for most packets, so it takes numbers rather than bytes. */
export function murmur3(seed: number, a: number, b: number, c: number): number {
  return mix32(absorb(absorb(absorb(seed, a), b), c) ^ 12);
}

/** Unless both sides are known to be unsigned, V8 takes the remainder in floating point, ten times slower. */
export function remainder(hash: number, count: number): number {
  return ((hash >>> 0) % (count >>> 0)) | 0;
}
