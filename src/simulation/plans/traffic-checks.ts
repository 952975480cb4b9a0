import { type Framing, packetCount } from "../../network/framing.js";
import { unreachable } from "../../network/network.js";
import { SettingError } from "../../settings/errors.js";
import { LIMITS } from "../../settings/limits.js";
import { formatBytes, formatCount, formatTime } from "../../settings/units.js";
import type { Routes } from "../../topology/routes.js";
import { laneOf, listedFlowsOf } from "../../workloads/job.js";
import type { NeighboursPlan, StoragePlan } from "../../workloads/loops/loop-plan.js";
import type { RankPlan } from "../../workloads/ranks/rank-plan.js";
import { isCollective } from "../../workloads/ranks/schedule.js";
import type { Experiment } from "../experiment.js";
import { flowError } from "../traffic/traffic-planner.js";

/** Refuses a group that lies in several parts of the fabric. Other missing paths show when a message needs one. */
function checkGroups({ schedule, hosts }: RankPlan, routes: Routes, job: number): void {
  const { wiring } = routes;
  const partOf = new Int32Array(wiring.topology.nodes.length).fill(-1);
  for (const first of hosts) {
    const reached = partOf[first] < 0 ? [first] : [];
    if (reached.length > 0) partOf[first] = first;
    for (const node of reached) {
      for (let port = wiring.firstPort[node]; port < wiring.firstPort[node + 1]; port++) {
        if (partOf[wiring.neighbourOf(port)] >= 0) continue;
        partOf[wiring.neighbourOf(port)] = first;
        reached.push(wiring.neighbourOf(port));
      }
    }
  }
  const used = new Set(
    [...new Set(schedule.works)].flatMap(({ unit, kind }) => [...unit.filter((_, row) => isCollective(kind[row]))]),
  );
  for (const { ranks } of [...used].flatMap((communicator) => schedule.communicators[communicator])) {
    const lost = ranks.find((rank) => partOf[hosts[rank]] !== partOf[hosts[ranks[0]]]);
    if (lost !== undefined)
      throw new SettingError(["jobs", job, "hosts"], unreachable(routes, hosts[ranks[0]], hosts[lost]));
  }
}

function checkLoop(loop: NeighboursPlan | StoragePlan, routes: Routes, job: number): void {
  loop.hosts.forEach((host, rank) => {
    const peers = loop.kind === "storage" ? loop.servers : loop.neighbours[rank].map((peer) => loop.hosts[peer]);
    const lost = peers.find((peer) => !routes.connects(host, peer));
    if (lost !== undefined) throw new SettingError(["jobs", job, "hosts"], unreachable(routes, host, lost));
  });
}

/** Returns the lanes in use and the number of data packets. */
export function checkTraffic({ scenario, jobs }: Experiment, routes: Routes, framing: Framing) {
  const lanes = new Set<number>();
  let packets = 0;
  jobs.forEach((job, index) => {
    const { ranks, loop } = job;
    const flows = listedFlowsOf(job);
    if (loop && loop.kind !== "flows") {
      checkLoop(loop, routes, index);
      const own = loop.iterations * (loop.messages + Math.floor(loop.bytes / framing.mtuBytes));
      if (own > LIMITS.packetsPerRankJob) {
        throw new SettingError(
          ["jobs", index, "workload"],
          `sends about ${formatCount(own)} packets; the limit is ${formatCount(LIMITS.packetsPerRankJob)}.`,
        );
      }
      packets += own;
      lanes.add(job.lane);
    }
    if (ranks) {
      const own = ranks.messages + Math.floor(ranks.bytes / framing.mtuBytes);
      if (own > LIMITS.packetsPerRankJob) {
        const problem = `sends about ${formatCount(own)} packets; the limit is ${formatCount(LIMITS.packetsPerRankJob)}. Lower it with scale.`;
        throw new SettingError(["jobs", index, "workload"], problem);
      }
      checkGroups(ranks, routes, index);
      packets += own;
      lanes.add(job.lane);
    }
    for (let row = 0; row < flows.count; row++) {
      let problem: string | undefined;
      if (!routes.connects(flows.src[row], flows.dst[row])) {
        problem = unreachable(routes, flows.src[row], flows.dst[row]);
      } else if (packetCount(flows.bytes[row], framing) > LIMITS.packetsPerFlow) {
        problem = `a flow of ${formatBytes(flows.bytes[row])} is too long; the limit is ${formatCount(LIMITS.packetsPerFlow)} packets.`;
      } else if (job.startPs + flows.startPs[row] > LIMITS.timePs) {
        problem = `a flow starts at ${formatTime(job.startPs + flows.startPs[row])}; the limit is ${formatTime(LIMITS.timePs)}.`;
      }
      if (problem) throw flowError(scenario, index, flows, row, problem);
      packets += packetCount(flows.bytes[row], framing);
      if (row === 0 || flows.laneOffset) lanes.add(laneOf({ ...job, flows }, row));
    }
  });
  return { lanes: [...lanes].sort((a, b) => a - b), packets };
}
