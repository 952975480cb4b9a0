import { SettingError, type SettingPath } from "../base/settings/errors.js";
import { LIMITS } from "../base/settings/limits.js";
import { formatBytes, formatCount, formatTime } from "../base/settings/units.js";
import { type Framing, packetCount } from "../fabric/framing.js";
import { type Routes, unreachable } from "../routing/routes.js";
import type { FlowList } from "./flow-list.js";
import { type Job, laneOf } from "./job.js";
import type { JobSettings } from "./job-settings.js";
import { ranksOf } from "./ranks/rank-traffic.js";
import { definitionOf } from "./registry.js";
import { countsOf, listedFlowsOf, modelOf, unlistedSendersOf } from "./traffic.js";

/** About how many data packets a job of ranks or loops sends. Its messages are not listed before the run. */
function unlistedPackets(job: Job, { mtuBytes }: Framing, path: SettingPath): number {
  const packets = Math.round(countsOf(job, mtuBytes).packets);
  if (packets <= LIMITS.packetsPerJob) return packets;
  const problem = `sends about ${formatCount(packets)} packets; the limit is ${formatCount(LIMITS.packetsPerJob)}.`;
  throw new SettingError(path, `${problem}${ranksOf(job) ? " Lower it with scale." : ""}`);
}

function flowProblem(job: Job, flows: FlowList, row: number, routes: Routes, framing: Framing): string | undefined {
  if (!routes.connects(flows.src[row], flows.dst[row])) return unreachable(routes, flows.src[row], flows.dst[row]);
  if (packetCount(flows.bytes[row], framing) > LIMITS.packetsPerFlow) {
    return `a flow of ${formatBytes(flows.bytes[row])} is too long; the limit is ${formatCount(LIMITS.packetsPerFlow)} packets.`;
  }
  const startPs = job.startPs + flows.startPs[row];
  // A flow that waits for a trigger has no start yet.
  if (Number.isNaN(startPs) || startPs <= LIMITS.timePs) return undefined;
  return `a flow starts at ${formatTime(startPs)}; the limit is ${formatTime(LIMITS.timePs)}.`;
}

/** Returns the lanes in use and the number of data packets. */
export function checkTraffic(jobs: readonly Job[], settings: readonly JobSettings[], routes: Routes, framing: Framing) {
  const lanes = new Set<number>();
  let packets = 0;
  for (const [index, job] of jobs.entries()) {
    const path = ["jobs", index, "workload"];
    if (unlistedSendersOf(job).length > 0) {
      packets += unlistedPackets(job, framing, path);
      lanes.add(job.lane);
    }
    const lost = modelOf(job).findUnreachable?.(job.traffic, routes);
    if (lost) throw new SettingError(["jobs", index, "hosts"], unreachable(routes, ...lost));
    const { workload } = settings[index];
    const { flowError } = definitionOf(workload);
    const flows = listedFlowsOf(job);
    const listed = { lane: job.lane, flows };
    for (let row = 0; row < flows.count; row++) {
      const problem = flowProblem(job, flows, row, routes, framing);
      if (problem) throw flowError?.(workload, path, flows, row, problem) ?? new SettingError(path, problem);
      packets += packetCount(flows.bytes[row], framing);
      if (row === 0 || flows.laneOffset) lanes.add(laneOf(listed, row));
    }
  }
  return { lanes: [...lanes].sort((a, b) => a - b), packets };
}
