import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plusFromState } from "pure-rand/generator/xoroshiro128plus";
import type { RandomGenerator } from "pure-rand/types/RandomGenerator";

/** MurmurHash3's finaliser: a bijection on 32 bits in which every input bit affects every output bit. */
export function mix32(value: number): number {
  let hash = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

/** A 32-bit hash of a stable name, such as `[seed, "ecn", switch]`. */
export function hashName(parts: readonly (string | number)[], salt = 0): number {
  const text = parts.join("\0");
  let hash = mix32(salt + 0x9e3779b9);
  for (let i = 0; i < text.length; i++) hash = mix32(hash + text.charCodeAt(i) + 1);
  return hash;
}

/** Each consumer of randomness has a stream of its own, named by what it is, so that adding one disturbs no other. */
export class RandomStream {
  private readonly generator: RandomGenerator;

  constructor(...name: readonly (string | number)[]) {
    this.generator = xoroshiro128plusFromState([1, 2, 3, 4].map((salt) => hashName(name, salt)));
  }

  /** Uniform in [0, 1). */
  uniform(): number {
    return uniformFloat64(this.generator);
  }

  /** Uniform in 0 to `count - 1`. */
  below(count: number): number {
    return uniformInt(this.generator, 0, count - 1);
  }

  shuffle<Items extends number[] | Int32Array>(items: Items): Items {
    for (let i = items.length - 1; i > 0; i--) {
      const j = this.below(i + 1);
      [items[i], items[j]] = [items[j], items[i]];
    }
    return items;
  }
}
