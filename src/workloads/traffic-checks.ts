import { SettingError } from "../base/settings/errors.js";
import { LIMITS } from "../base/settings/limits.js";
import { formatBytes, formatCount, formatTime } from "../base/settings/units.js";
import { type Framing, packetCount } from "../fabric/framing.js";
import { type Routes, unreachable } from "../routing/routes.js";
import type { Experiment } from "../simulation/experiment.js";
import { NONE, type Wiring } from "../topology/wiring.js";
import { censusOf } from "./census.js";
import type { FlowList } from "./flow-list.js";
import { flowError } from "./flows/prepare.js";
import { type Job, laneOf, listedFlowsOf } from "./job.js";
import type { NeighboursPlan, StoragePlan } from "./loops/loop-plan.js";
import type { RankPlan } from "./ranks/rank-plan.js";
import { isCollective } from "./ranks/schedule.js";

/** By node: the lowest node that cables join it to. */
function partsOf(wiring: Wiring): Int32Array {
  const partOf = new Int32Array(wiring.topology.nodes.length).fill(NONE);
  for (const first of partOf.keys()) {
    if (partOf[first] !== NONE) continue;
    partOf[first] = first;
    const reached = [first];
    for (const node of reached) {
      for (let port = wiring.firstPort[node]; port < wiring.firstPort[node + 1]; port++) {
        if (partOf[wiring.neighbourOf(port)] !== NONE) continue;
        partOf[wiring.neighbourOf(port)] = first;
        reached.push(wiring.neighbourOf(port));
      }
    }
  }
  return partOf;
}

/** Refuses a group that lies in several parts of the fabric. Other missing paths show when a message needs one. */
function checkGroups({ schedule, hosts }: RankPlan, partOf: Int32Array, routes: Routes, job: number): void {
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
  const { wiring } = routes;
  const leaves = new Set<number>();
  for (const [rank, host] of loop.hosts.entries()) {
    // Clients whose one cable leads to the same switch reach the same servers.
    if (loop.kind === "storage" && wiring.onlyNicOf[host] !== NONE && wiring.serverOf[host] === NONE) {
      if (leaves.has(wiring.leafOf(host))) continue;
      if (wiring.isSwitch(wiring.leafOf(host))) leaves.add(wiring.leafOf(host));
    }
    const peers = loop.kind === "storage" ? loop.servers : loop.neighbours[rank].map((peer) => loop.hosts[peer]);
    const lost = peers.find((peer) => !routes.connects(host, peer));
    if (lost !== undefined) throw new SettingError(["jobs", job, "hosts"], unreachable(routes, host, lost));
  }
}

/** About how many data packets a job of ranks or loops sends. Its messages are not listed before the run. */
function unlistedPackets(job: Job, { mtuBytes }: Framing, index: number): number {
  const packets = Math.round(censusOf(job, mtuBytes).packets);
  if (packets <= LIMITS.packetsPerJob) return packets;
  const problem = `sends about ${formatCount(packets)} packets; the limit is ${formatCount(LIMITS.packetsPerJob)}.`;
  throw new SettingError(["jobs", index, "workload"], `${problem}${job.ranks ? " Lower it with scale." : ""}`);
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
export function checkTraffic({ scenario, jobs }: Experiment, routes: Routes, framing: Framing) {
  const lanes = new Set<number>();
  let packets = 0;
  let parts: Int32Array | undefined;
  for (const [index, job] of jobs.entries()) {
    const { ranks, loop } = job;
    const hasLoop = loop !== undefined && loop.kind !== "flows";
    if (ranks || hasLoop) {
      packets += unlistedPackets(job, framing, index);
      lanes.add(job.lane);
    }
    if (hasLoop) checkLoop(loop, routes, index);
    if (ranks) {
      parts ??= partsOf(routes.wiring);
      checkGroups(ranks, parts, routes, index);
    }
    const flows = listedFlowsOf(job);
    const listed = { lane: job.lane, flows };
    for (let row = 0; row < flows.count; row++) {
      const problem = flowProblem(job, flows, row, routes, framing);
      if (problem) throw flowError(scenario, index, flows, row, problem);
      packets += packetCount(flows.bytes[row], framing);
      if (row === 0 || flows.laneOffset) lanes.add(laneOf(listed, row));
    }
  }
  return { lanes: [...lanes].sort((a, b) => a - b), packets };
}
