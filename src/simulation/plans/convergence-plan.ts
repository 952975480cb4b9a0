import type { ProgressPlan } from "../../network/recorders/progress.js";
import { toPs } from "../../settings/schema.js";
import type { Fault } from "../../topology/faults.js";
import type { Job } from "../../workloads/job.js";
import type { ConvergenceSettings } from "../schema/convergence-settings.js";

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
