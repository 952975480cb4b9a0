import { buildAggregation } from "../aggregation/build.js";
import { packetWords } from "../aggregation/fragment.js";
import type { AggregationSetup } from "../aggregation/setup.js";
import { SettingError } from "../base/settings/errors.js";
import { LIMITS } from "../base/settings/limits.js";
import { toBytes, toPs, toPsOrNever } from "../base/settings/schema.js";
import { dataWireBytes } from "../fabric/framing.js";
import { fabricScale, networkRatesBps } from "../fabric/scale.js";
import { framingOf } from "../fabric/settings.js";
import { leastCreditShare } from "../packet/buffers/credit-sizes.js";
import { longestQueuePs, planBuffers } from "../packet/buffers/sizes.js";
import type { NetworkPlan } from "../packet/network.js";
import { partition } from "../packet/partitions.js";
import { type ConvergencePlan, planConvergence } from "../packet/recorders/convergence.js";
import { planProbes } from "../packet/recorders/probe-targets.js";
import { routesOf } from "../routing/healthy-routes.js";
import { PathFinder } from "../routing/paths.js";
import { usableFaults } from "../routing/usable-faults.js";
import type { Fault } from "../topology/faults/faults.js";
import { planFaults, withFailures } from "../topology/faults/resolve.js";
import { planTransports } from "../transport/build.js";
import type { Transport } from "../transport/transport.js";
import { type SlotTiming, slotTimings } from "../workloads/exchange/slot-timing.js";
import { reductionGroupsOf } from "../workloads/ranks/in-network.js";
import { linkedHosts, ranksOf } from "../workloads/ranks/rank-traffic.js";
import { activeHostsOf } from "../workloads/traffic.js";
import { checkTraffic } from "../workloads/traffic-checks.js";
import { BUILT_IN } from "./algorithms.js";
import type { Experiment } from "./experiment.js";
import { transportOf } from "./scenario.js";

/** An experiment with all that follows from it and never changes in a run. Building it makes the last input checks. */
export interface Model extends NetworkPlan {
  readonly experiment: Experiment;
  readonly progress: ConvergencePlan | undefined;
  readonly bufferBytes: Float64Array;
  /** By job. */
  readonly slots: readonly (SlotTiming | undefined)[];
  readonly aggregation: AggregationSetup | undefined;
  readonly stopPs: number;
  /** With those that `faults` leaves out, since no job can meet them. */
  readonly allFaults: readonly Fault[];
}

export function buildModel(experiment: Experiment, algorithms = BUILT_IN): Model {
  const { scenario, topology, jobs } = experiment;
  const { fabric, measure } = scenario;
  const framing = framingOf(fabric);
  if (framing.minPayloadBytes > framing.mtuBytes) {
    const problem = `${fabric.framing.minPayload} is not allowed. Expected at most the MTU, ${fabric.mtu}.`;
    throw new SettingError(["fabric", "framing", "minPayload"], problem);
  }
  const routes = routesOf(topology);
  const { wiring } = routes;
  const { lanes, packets } = checkTraffic(jobs, scenario.jobs, routes, framing);

  const allFaults = withFailures(planFaults(scenario.faults ?? [], wiring), experiment.failedPorts, wiring);
  const faults = allFaults.length === 0 ? [] : usableFaults(routes, allFaults, experiment.jobs.map(activeHostsOf));
  const ratesBps = networkRatesBps(wiring, faults);
  const scale = fabricScale(routes, framing);
  const context = { scenario, algorithms, scale, longestPathSwitches: routes.longestPathSwitches, ratesBps };
  const transports = planTransports({ ...context, wiring, lanes });
  const paths = new PathFinder(routes, framing.cutThrough);
  const frameBytes = largestFrameBytes(experiment, transports);
  const buffers = planBuffers(fabric, { wiring, lanes, frameBytes, ratesBps, longestRttPs: scale.baseRttPs });
  const share = buffers.plan.kind === "credits" ? leastCreditShare(buffers.plan, wiring, framing) : 1;
  const queuePs = Math.ceil(longestQueuePs(buffers, wiring) / share);
  const isShallow = buffers.plan.kind === "queues" || buffers.plan.kind === "credits";
  const pathQueuesPs = isShallow ? routes.longestPathSwitches * queuePs : undefined;
  const aggregation = buildAggregation(scenario.aggregation, jobs.flatMap(reductionGroupsOf), {
    routes,
    paths,
    transports,
    framing,
    isLossless: buffers.lossless,
    ranks: jobs.map((job) => ranksOf(job)?.hosts.length ?? 0),
    isMarked: (job) => Boolean((transportOf(scenario, job).ecn ?? fabric.ecn).enabled),
  });
  const period = {
    fromPs: toPs(measure.from),
    toPs: measure.to === undefined ? Number.POSITIVE_INFINITY : toPs(measure.to),
  };
  return {
    experiment,
    seed: scenario.seed,
    routes,
    paths,
    partitions: partition(wiring, jobs.flatMap(linkedHosts)),
    framing,
    buffer: buffers.plan,
    faults,
    allFaults,
    convergencePs: toPsOrNever(fabric.convergence),
    ratesBps,
    timeoutBudget: {
      isLossless: buffers.lossless,
      fixedPs: pathQueuesPs ?? queuePs,
      // A shared buffer can hold milliseconds, too long to wait for every loss.
      adaptivePs: pathQueuesPs ?? 0,
    },
    shuffleTies: fabric.tieBreak === "rotate",
    bufferBytes: buffers.totalBytes,
    lanes,
    packets,
    transports,
    slots: slotTimings(jobs, routes, transports),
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

function largestFrameBytes({ scenario, jobs }: Experiment, transports: readonly Transport[]): number {
  const fragmentBytes = jobs
    .map(ranksOf)
    .map((ranks) =>
      ranks?.inNetwork ? ranks.inNetwork.fragmentBytes + toBytes(scenario.aggregation?.header ?? 0) : 0,
    );
  return Math.max(
    ...fragmentBytes,
    ...transports.map(({ framing: own }) => Math.max(dataWireBytes(own.mtuBytes, own), own.ackBytes, own.cnpBytes)),
  );
}
