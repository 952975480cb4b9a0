import type * as z from "zod/mini";
import type { ProgressPlan } from "../../network/progress.js";
import { LIMITS } from "../../settings/limits.js";
import { integer, number, optional, section, time, toPs, withDefault } from "../../settings/schema.js";
import type { Fault } from "../../topology/faults.js";
import type { Job } from "../../workloads/job.js";

export const convergenceSchema = section({
  maxFlows: withDefault(integer(0, LIMITS.convergenceFlows), 512, "Runs with more flows are not measured"),
  window: optional(time(1), "Rates are averaged over at least this; ten of the longest base round trips by default"),
  jain: withDefault(number(0, 1), 0.95, "Rates have settled when Jain's index stays at or above this"),
  utilization: withDefault(number(0, 1), 0.9, "... and utilisation stays at or above this"),
  share: withDefault(number(0, 1), 0.5, "... and every flow has at least this share of its fair rate"),
});

export type ConvergenceSettings = z.output<typeof convergenceSchema>;

export interface ConvergencePlan extends ProgressPlan {
  readonly windowPs: number;
}

const WINDOW_RTTS = 10;
const SAMPLES_PER_WINDOW = 32;

/** Undefined for a run with too many flows or a job that is no plain list of them, or one in which faults change the fair shares. */
export function planConvergence(
  { maxFlows, window }: ConvergenceSettings,
  jobs: readonly Job[],
  faults: readonly Fault[],
  period: { readonly fromPs: number; readonly toPs: number },
  longestRttPs: number,
): ConvergencePlan | undefined {
  const count = jobs.reduce((sum, { flows }) => sum + flows.count, 0);
  if (
    count === 0 ||
    count > maxFlows ||
    jobs.some(({ ranks, loop, exchange }) => ranks ?? loop ?? exchange) ||
    faults.some(({ rateBps, down }) => rateBps || down)
  )
    return undefined;
  const windowPs = window === undefined ? WINDOW_RTTS * longestRttPs : toPs(window);
  const flows = jobs.flatMap((own, job) => Array.from({ length: own.flows.count }, (_, tag) => ({ job, tag })));
  return { flows, ...period, windowPs, intervalPs: windowPs / SAMPLES_PER_WINDOW };
}
