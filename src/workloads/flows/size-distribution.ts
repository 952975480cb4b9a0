import { countUpTo } from "../../base/collections/sorted.js";

/** A piecewise-linear distribution of flow sizes. Both columns never fall, and the last probability is 1. */
export interface SizeDistribution {
  readonly bytes: readonly number[];
  /** Cumulative. If the first is above 0, that share of flows has exactly the first size. */
  readonly probability: readonly number[];
}

export function meanBytes({ bytes, probability }: SizeDistribution): number {
  let mean = bytes[0] * probability[0];
  for (let i = 1; i < bytes.length; i++) {
    mean += ((bytes[i - 1] + bytes[i]) / 2) * (probability[i] - probability[i - 1]);
  }
  return mean;
}

/** The size at cumulative probability `p` in [0, 1), to the nearest byte and at least 1. */
export function sizeAt({ bytes, probability }: SizeDistribution, p: number): number {
  const above = countUpTo(probability, p);
  if (above === 0) return Math.max(1, Math.round(bytes[0]));
  const share = (p - probability[above - 1]) / (probability[above] - probability[above - 1]);
  return Math.max(1, Math.round(bytes[above - 1] + share * (bytes[above] - bytes[above - 1])));
}

function fromPercent(kilobytes: readonly number[], percent: readonly number[]): SizeDistribution {
  return { bytes: kilobytes.map((size) => Math.round(size * 1000)), probability: percent.map((share) => share / 100) };
}

/** The measured distributions that the field uses, at the points published with HPCC (Li et al., SIGCOMM 2019). */
export const BUILT_IN_SIZES: ReadonlyMap<string, SizeDistribution> = new Map([
  [
    "web-search",
    fromPercent(
      [0, 10, 20, 30, 50, 80, 200, 1000, 2000, 5000, 10_000, 30_000],
      [0, 15, 20, 30, 40, 53, 60, 70, 80, 90, 97, 100],
    ),
  ],
  [
    "hadoop",
    fromPercent(
      [0, 0.1, 0.2, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 1, 2, 7, 30, 50, 80, 120, 300, 1000, 2000, 10_000],
      [0, 1, 2, 5, 15, 20, 30, 40, 50, 60, 67, 70, 72, 82, 87, 90, 95, 97.5, 99, 100],
    ),
  ],
  [
    "ali-storage",
    fromPercent([0, 4, 8, 16, 32, 64, 128, 256, 2000], [0, 22.93, 69.21, 80.61, 90.47, 93.53, 96.77, 97.53, 100]),
  ],
]);
