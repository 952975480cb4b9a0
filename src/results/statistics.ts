import { PS_PER_US } from "../base/settings/units.js";
import { bucketMiddlePs, type DelayCounts } from "../fabric/delays.js";
import type { JobResults, Results } from "../simulation/results.js";

/** All but `count` are null when there are no values. */
export interface Distribution {
  readonly count: number;
  readonly mean: number | null;
  readonly p50: number | null;
  readonly p95: number | null;
  readonly p99: number | null;
  readonly max: number | null;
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

interface FlowStatistics {
  readonly unfinished: number;
  readonly fctUs: Distribution;
  readonly slowdown: Distribution;
}

export function describeFlows(groups: readonly FlowGroup[]): FlowStatistics {
  const total = groups.reduce((sum, group) => sum + group.rows.length, 0);
  const fctsUs = new Float64Array(total);
  const slowdowns = new Float64Array(total);
  let count = 0;
  for (const { job, rows } of groups) {
    for (const row of rows) {
      const fctPs = job.times.endPs[row] - job.times.startPs[row];
      if (Number.isNaN(fctPs)) continue;
      fctsUs[count] = fctPs / PS_PER_US;
      slowdowns[count++] = slowdownOf(fctPs, job.idealPs[row]);
    }
  }
  const fctUs = describe(fctsUs.subarray(0, count));
  return { unfinished: total - count, fctUs, slowdown: describe(slowdowns.subarray(0, count)) };
}

/** Links without delay and a coarse time step can make both times 0. */
export function slowdownOf(fctPs: number, idealPs: number): number {
  return Math.max(1, fctPs) / Math.max(1, idealPs);
}
