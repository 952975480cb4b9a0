import { packetWords } from "../aggregation/fragment.js";
import type { AggregationPlan } from "../aggregation/plan.js";
import { dataWireBytes, type Framing, packetCount } from "../network/framing.js";
import { firstLossPs } from "../network/links.js";
import { type NetworkPlan, unreachable } from "../network/network.js";
import { SettingError } from "../settings/errors.js";
import { LIMITS } from "../settings/limits.js";
import { toBytes, toPs, toPsOrNever } from "../settings/schema.js";
import { formatBytes, formatCount, formatTime } from "../settings/units.js";
import { partition } from "../topology/partitions.js";
import { PathFinder } from "../topology/paths.js";
import { Routes } from "../topology/routes.js";
import { Wiring } from "../topology/wiring.js";
import { laneOf } from "../workloads/flow-program.js";
import type { NeighboursPlan, StoragePlan } from "../workloads/loops/loop-plan.js";
import { planAggregation } from "./aggregation-plan.js";
import { BUILT_IN } from "./algorithms.js";
import { longestQueuePs, planBuffers } from "./buffer-plan.js";
import { type ConvergencePlan, planConvergence } from "./convergence-settings.js";
import { leastCreditShare } from "./credit-plan.js";
import type { Experiment } from "./experiment.js";
import { fabricScale, networkRatesBps } from "./fabric-scale.js";
import { framingOf } from "./fabric-settings.js";
import { planFaults } from "./fault-settings.js";
import { planProbes } from "./probe-settings.js";
import { planSlots, type SlotTiming } from "./slot-timing.js";
import { flowError } from "./traffic.js";
import { planTransports } from "./transport-plan.js";

/** An experiment with all that follows from it and never changes in a run. Building it makes the last input checks. */
export interface Model extends NetworkPlan {
  readonly experiment: Experiment;
  readonly progress: ConvergencePlan | undefined;
  readonly bufferBytes: Float64Array;
  /** By job. */
  readonly slots: readonly (SlotTiming | undefined)[];
  readonly aggregation: AggregationPlan | undefined;
  readonly stopPs: number;
}

export function buildModel(experiment: Experiment, algorithms = BUILT_IN): Model {
  const { scenario, topology } = experiment;
  const { fabric, measure } = scenario;
  const framing = framingOf(fabric);
  if (framing.minPayloadBytes > framing.mtuBytes) {
    const problem = `${fabric.framing.minPayload} is not allowed. Expected at most the MTU, ${fabric.mtu}.`;
    throw new SettingError(["fabric", "framing", "minPayload"], problem);
  }
  const wiring = new Wiring(topology);
  const routes = new Routes(wiring);
  const { lanes, packets } = checkFlows(experiment, routes, framing);

  const faults = planFaults(scenario.faults ?? [], wiring);
  const ratesBps = networkRatesBps(wiring, faults);
  const scale = fabricScale(routes, framing);
  const context = { scenario, algorithms, scale, longestPathSwitches: routes.longestPathSwitches, ratesBps };
  const transports = planTransports(context);
  const paths = new PathFinder(routes);
  const fragmentBytes = experiment.jobs.map(({ ranks }) =>
    ranks?.inNetwork ? ranks.inNetwork.fragmentBytes + toBytes(scenario.aggregation?.header ?? 0) : 0,
  );
  const frameBytes = Math.max(
    ...fragmentBytes,
    ...transports.map(({ framing: own }) => Math.max(dataWireBytes(own.mtuBytes, own), own.ackBytes, own.cnpBytes)),
  );
  const buffers = planBuffers(fabric, {
    wiring,
    lanes,
    frameBytes,
    ratesBps,
    longestRttPs: scale.baseRttPs,
  });
  const share = buffers.plan.kind === "credits" ? leastCreditShare(buffers.plan, wiring, framing) : 1;
  const queuePs = Math.ceil(longestQueuePs(buffers, wiring) / share);
  const isShallow = buffers.plan.kind === "queues" || buffers.plan.kind === "credits";
  const pathQueuesPs = isShallow ? routes.longestPathSwitches * queuePs : undefined;
  const lossPs = buffers.lossless ? firstLossPs(wiring, faults) : 0;
  const mayLose = Number.isFinite(Math.min(lossPs, firstLossPs(wiring, faults, "nvlink")));
  const aggregation = planAggregation(experiment, { routes, paths, framing, mayLose });
  const period = {
    fromPs: toPs(measure.from),
    toPs: measure.to === undefined ? Number.POSITIVE_INFINITY : toPs(measure.to),
  };
  return {
    experiment,
    seed: scenario.seed,
    routes,
    paths,
    partitions: partition(wiring),
    framing,
    buffer: buffers.plan,
    faults,
    convergencePs: toPsOrNever(fabric.convergence),
    ratesBps,
    patience: {
      firstLossPs: lossPs,
      goBackPs: pathQueuesPs ?? queuePs,
      // A shared buffer can hold milliseconds, too long to wait for every loss.
      selectivePs: pathQueuesPs ?? 0,
    },
    shuffleTies: fabric.tieBreak === "rotate",
    bufferBytes: buffers.totalBytes,
    lanes,
    packets,
    transports,
    slots: planSlots(experiment, routes, transports),
    aggregation,
    datagrams: aggregation && {
      words: aggregation.tenants.reduce((most, tenant) => Math.max(most, packetWords(tenant)), 0),
      lowestMarkBytes: aggregation.scheme.markAboveBytes(false),
    },
    measure: period,
    progress: planConvergence(measure.convergence, experiment.jobs, faults, period, scale.baseRttPs),
    probes: scenario.probes && planProbes(scenario.probes, wiring, experiment.jobs),
    stopPs: scenario.stop === undefined ? LIMITS.timePs : toPs(scenario.stop),
  };
}

function checkLoop(loop: NeighboursPlan | StoragePlan, routes: Routes, job: number): void {
  loop.hosts.forEach((host, rank) => {
    const peers = loop.kind === "storage" ? loop.servers : loop.neighbours[rank].map((peer) => loop.hosts[peer]);
    const lost = peers.find((peer) => !routes.connects(host, peer));
    if (lost !== undefined) throw new SettingError(["jobs", job, "hosts"], unreachable(routes, host, lost));
  });
}

/** Returns the lanes in use and the number of data packets. */
function checkFlows({ scenario, jobs }: Experiment, routes: Routes, framing: Framing) {
  const lanes = new Set<number>();
  let packets = 0;
  jobs.forEach((job, index) => {
    const { ranks, loop } = job;
    const flows = loop?.kind === "flows" ? loop.flows : job.flows;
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
