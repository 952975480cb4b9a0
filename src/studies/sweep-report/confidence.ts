import { meanOf, sumBy } from "../../base/collections/lists.js";

/** The 97.5% point of Student's t for 1 to 9 degrees of freedom, where the series below is not yet close. */
const SMALL_SAMPLES = [12.706205, 4.302653, 3.182446, 2.776445, 2.570582, 2.446912, 2.364624, 2.306004, 2.262157];
const NORMAL = 1.959964;

/** Abramowitz and Stegun's 26.7.5, which is within 0.00001 from 10 degrees of freedom on. */
export function studentT975(degrees: number): number {
  const z = NORMAL;
  const terms = [
    z,
    (z ** 3 + z) / 4,
    (5 * z ** 5 + 16 * z ** 3 + 3 * z) / 96,
    (3 * z ** 7 + 19 * z ** 5 + 17 * z ** 3 - 15 * z) / 384,
    (79 * z ** 9 + 776 * z ** 7 + 1482 * z ** 5 - 1920 * z ** 3 - 945 * z) / 92160,
  ];
  return SMALL_SAMPLES[degrees - 1] ?? terms.reduce((sum, term, power) => sum + term / degrees ** power, 0);
}

/** Half the width of the mean's 95% confidence interval, or null for a single value. */
export function marginOf(values: readonly number[]): number | null {
  const count = values.length;
  if (count < 2) return null;
  // The mean of equal values can differ from them in its last bit.
  if (values.every((value) => value === values[0])) return 0;
  const mean = meanOf(values);
  const variance = sumBy(values, (value) => (value - mean) ** 2) / (count - 1);
  return studentT975(count - 1) * Math.sqrt(variance / count);
}
