import { sumBy } from "../base/collections/lists.js";
import { PS_PER_US } from "../base/settings/units.js";
import { bucketMiddlePs, type DelayCounts } from "../fabric/delays.js";
import type { JobResults, Results } from "../simulation/results.js";
import type { Spread } from "./records.js";

/** All but `count` are null when there are no values. */
export interface Distribution extends Spread {
  readonly count: number;
  readonly p95: number | null;
}

/** Six decimals: for microseconds, that is whole picoseconds. */
export function rounded(value: number): number {
  return Math.round(value * 1e6) / 1e6;
}

export function toUs(timePs: number): number {
  return Math.round(timePs) / PS_PER_US;
}

/** Percentile p of n sorted values is element floor(n p). Whole percents keep the product exact. */
function rankOf(count: number, percent: number): number {
  return Math.floor((count * percent) / 100);
}

const EMPTY: Distribution = { count: 0, mean: null, p50: null, p95: null, p99: null, max: null };

/** Sorts `values` in place. */
export function describe(values: Float64Array): Distribution {
  const count = values.length;
  if (count === 0) return EMPTY;
  values.sort();
  let sum = 0;
  for (let i = 0; i < count; i++) sum += values[i];
  const at = (percent: number) => rounded(values[rankOf(count, percent)]);
  return { count, mean: rounded(sum / count), p50: at(50), p95: at(95), p99: at(99), max: rounded(values[count - 1]) };
}

export function describeDelaysUs({ buckets, sumPs, maxPs }: DelayCounts): Distribution {
  const count = buckets.reduce((sum, packets) => sum + packets, 0);
  if (count === 0) return EMPTY;
  const longestPs = maxPs.reduce((longest, delayPs) => Math.max(longest, delayPs), 0);
  const top = buckets.findLastIndex((packets) => packets > 0);
  const at = (percent: number): number => {
    let bucket = 0;
    for (let left = rankOf(count, percent) - buckets[0]; left >= 0; left -= buckets[bucket]) bucket++;
    // The top bucket holds the maximum, which is known exactly.
    return toUs(bucket === top ? longestPs : bucketMiddlePs(bucket));
  };
  const meanPs = sumPs.reduce((sum, hostPs) => sum + hostPs, 0) / count;
  return { count, mean: toUs(meanPs), p50: at(50), p95: at(95), p99: at(99), max: toUs(longestPs) };
}

/** Rows of one job's flows. */
export interface FlowGroup {
  readonly job: JobResults;
  readonly rows: Int32Array;
}

/** The flows that start in the measured period. One that a trigger never released counts, as unfinished. */
export function measuredFlows({ model }: Results, results: JobResults): FlowGroup {
  const { job, times } = results;
  const { fromPs, toPs } = model.measure;
  const rows = new Int32Array(job.flows.count);
  let count = 0;
  for (let row = 0; row < rows.length; row++) {
    const startPs = Number.isNaN(times.startPs[row]) ? job.startPs + job.flows.startPs[row] : times.startPs[row];
    if (!(startPs < fromPs || startPs >= toPs)) rows[count++] = row;
  }
  return { job: results, rows: rows.subarray(0, count) };
}

/** A value for each flow that finished. */
export function ofFinished(
  groups: readonly FlowGroup[],
  read: (fctPs: number, job: JobResults, row: number) => number,
): Float64Array {
  const values = new Float64Array(sumBy(groups, ({ rows }) => rows.length));
  let count = 0;
  for (const { job, rows } of groups) {
    for (let at = 0; at < rows.length; at++) {
      const fctPs = job.times.endPs[rows[at]] - job.times.startPs[rows[at]];
      if (!Number.isNaN(fctPs)) values[count++] = read(fctPs, job, rows[at]);
    }
  }
  return values.subarray(0, count);
}

export const completionsOf = (groups: readonly FlowGroup[]) => ({
  fctUs: ofFinished(groups, (fctPs) => fctPs / PS_PER_US),
  slowdown: ofFinished(groups, (fctPs, job, row) => slowdownOf(fctPs, job.idealPs[row])),
});

export function describeFlows(groups: readonly FlowGroup[]) {
  const { fctUs, slowdown } = completionsOf(groups);
  const unfinished = sumBy(groups, ({ rows }) => rows.length) - fctUs.length;
  return { unfinished, fctUs: describe(fctUs), slowdown: describe(slowdown) };
}

/** Links without delay and a coarse time step can make both times 0. */
export function slowdownOf(fctPs: number, idealPs: number): number {
  return Math.max(1, fctPs) / Math.max(1, idealPs);
}
