import { countUpTo } from "../base/collections/sorted.js";
import type { Curve } from "./report-data.js";

/** Six significant digits: more than a page shows, in a third of the bytes. */
export function sixDigits(value: number): number {
  return Number(value.toPrecision(6));
}

const CURVE_STEPS = 400;

/** Exact points of the distribution, at every 0.25% and closer in the tail. Sorts `values` in place. */
export function curveOf(values: Float64Array): Curve {
  const count = values.sort().length;
  if (count === 0) return [];
  const points = new Set<number>();
  for (let step = 0; step < CURVE_STEPS; step++) points.add(values[Math.floor((count * step) / CURVE_STEPS)]);
  for (let left = Math.ceil(count / CURVE_STEPS); left >= 1; left = Math.floor(left * 0.7)) {
    points.add(values[count - left]);
  }
  return [...points].map((value) => [sixDigits(value), countUpTo(values, value) / count]);
}
