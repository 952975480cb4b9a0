import { toPs } from "../../base/settings/schema.js";
import type { Fault } from "../../topology/faults/faults.js";
import type { Job } from "../../workloads/job.js";
import type { ConvergenceSettings } from "./convergence-settings.js";
import type { ProgressPlan } from "./progress.js";

export interface ConvergencePlan extends ProgressPlan {
  readonly windowPs: number;
  /** When a fault first changes the fair shares. A run that lasts longer is not judged. */
  readonly firstFaultPs: number;
}

const WINDOW_RTTS = 10;
const SAMPLES_PER_WINDOW = 32;

/** Undefined for a run with too many flows or a job that is no plain list of them, or one that begins with a slow or dead link. */
export function planConvergence(
  { maxFlows, window }: ConvergenceSettings,
  jobs: readonly Job[],
  faults: readonly Fault[],
  period: { readonly fromPs: number; readonly toPs: number },
  longestRttPs: number,
): ConvergencePlan | undefined {
  const count = jobs.reduce((sum, { flows }) => sum + flows.count, 0);
  const firstFaultPs = faults.reduce(
    (first, { rateBps, down, atPs }) => (rateBps || down ? Math.min(first, atPs) : first),
    Number.POSITIVE_INFINITY,
  );
  if (count === 0 || count > maxFlows || jobs.some(({ traffic }) => traffic.kind !== "flows") || firstFaultPs === 0)
    return undefined;
  const windowPs = window === undefined ? WINDOW_RTTS * longestRttPs : toPs(window);
  const flows = jobs.flatMap((own, job) => Array.from({ length: own.flows.count }, (_, tag) => ({ job, tag })));
  return { flows, ...period, windowPs, firstFaultPs, intervalPs: windowPs / SAMPLES_PER_WINDOW };
}
