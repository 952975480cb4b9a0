import { meanOf } from "../../../base/collections/lists.js";
import { describe, rounded } from "../../../results/statistics.js";
import type { JobObservation } from "./observation.js";
import type { Figures } from "./records.js";

/** Sums of weights are inexact, and a percentile that falls on a boundary takes the element after it. */
const SLACK = 1e-9;

/**
 * Of the times chosen from each of a job's series. A rank of a closed loop makes fewer operations the more it is slowed,
 * so there each series has the same weight. Otherwise the ranks on clear paths would hide the rest.
 */
export function figuresOf({ isClosedLoop }: JobObservation, bySeriesUs: readonly (readonly number[])[]): Figures {
  const series = bySeriesUs.filter(({ length }) => length > 0);
  const { mean, p99, max } = describe(Float64Array.from(series.flat()));
  if (!isClosedLoop || series.every(({ length }) => length === series[0].length)) return { mean, p99, max };

  return { mean: rounded(meanOf(series.map(meanOf))), p99: weightedP99(series), max };
}

/** The least time that leaves under 1% of the weight above it. With equal weights that is element floor(0.99 n). */
function weightedP99(series: readonly (readonly number[])[]): number {
  // A series has no more than 1% of all the weight in the tail, so the rest of it needs no place in the order.
  const tailWeight = series.length / 100;
  const longest = series.flatMap((timesUs) => {
    const tailUs = Float64Array.from(timesUs)
      .sort()
      .subarray(-Math.ceil(tailWeight * timesUs.length));
    return Array.from(tailUs, (timeUs) => ({ timeUs, weight: 1 / timesUs.length }));
  });
  longest.sort((a, b) => b.timeUs - a.timeUs);
  let at = 0;
  for (let above = longest[0].weight; above < tailWeight * (1 - SLACK); above += longest[at].weight) at++;
  return rounded(longest[at].timeUs);
}
