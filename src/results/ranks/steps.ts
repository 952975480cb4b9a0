import type { Results } from "../../simulation/results.js";
import type { RankLog } from "../../workloads/ranks/rank-log.js";
import { ranksOf } from "../../workloads/ranks/rank-traffic.js";
import type { StepSummary } from "../records.js";
import { toUs } from "../statistics.js";
import { criticalPathOf } from "./critical-path.js";

/** Null unless the job has ranks, and all have finished. */
export function stepSummaryOf(results: Results, index: number): StepSummary | null {
  const { job, logs, startPs, endPs } = results.jobs[index];
  const traffic = ranksOf(job);
  if (!traffic || !logs || logs.some((log) => Number.isNaN(log.endPs))) return null;
  const { iterations } = traffic;
  const meanUs = (timePs: (log: RankLog) => number) =>
    toUs(logs.reduce((sum, log) => sum + timePs(log), 0) / logs.length / iterations);
  return {
    ranks: logs.length,
    iterations,
    durationUs: toUs((endPs - startPs) / iterations),
    computeUs: meanUs((log) => log.computePs - log.overlappedPs),
    overlappedUs: meanUs((log) => log.overlappedPs),
    exposedUs: meanUs((log) => log.endPs - log.startPs - log.computePs),
    idleUs: meanUs((log) => endPs - startPs - (log.endPs - log.startPs)),
    criticalPath: criticalPathOf(results, index, traffic, logs),
  };
}
