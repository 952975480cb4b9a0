import type { Curve } from "./report-data.js";

/** Six significant digits: more than a page shows, in a third of the bytes. */
export function brief(value: number): number {
  return Number(value.toPrecision(6));
}

/** Users' text has no bound of its own. */
export function clip(text: string, characters = 120): string {
  return text.length > characters ? `${text.slice(0, characters - 1)}…` : text;
}

/** The indices of the largest values above 0, largest first. The lower index wins a tie. */
export function largest(values: ArrayLike<number>, wanted: number): number[] {
  const best: number[] = [];
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    if (!(value > (best.length < wanted ? 0 : values[best[wanted - 1]]))) continue;
    best.splice(best.findLastIndex((other) => values[other] >= value) + 1, 0, index);
    if (best.length > wanted) best.pop();
  }
  return best;
}

/** How many of the sorted values are at most `limit`. */
export function countUpTo(sorted: ArrayLike<number>, limit: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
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
  return [...points].map((value) => [brief(value), countUpTo(values, value) / count]);
}
