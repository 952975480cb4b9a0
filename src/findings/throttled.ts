import { ranked } from "../base/collections/lists.js";
import { formatTime } from "../base/settings/units.js";
import { aboutRate, sentences } from "../base/words.js";
import { peakQueuePs } from "../results/ports.js";
import { hasOwnLimit, isFlowEngine } from "../simulation/flow-limits.js";
import type { StorageTraffic } from "../workloads/loops/loop-traffic.js";
import type { Cause } from "./cause.js";
import { heldByGap, isHeldByThrottle } from "./host-waits.js";
import { queueOf } from "./link-state.js";
import { cableName, flowDelay, flowsByJob } from "./names.js";
import type { Traffic } from "./traffic.js";

const NO_LIMIT = { rate: "100%", window: "unlimited" };

/** `flows` were slow, and neither a link, nor pauses, nor loss explains that. */
export function explainThrottling(traffic: Traffic, flows: readonly number[]): Cause[] {
  const paced = new Set(flows.filter((flow) => isHeldByThrottle(traffic, flow)));
  const unpaced = flows.filter((flow) => !paced.has(flow));
  const queued = new Set(heldByGap(traffic, unpaced));
  const cause = (own: number[], explain: typeof byThrottle): Cause[] =>
    own.length === 0 ? [] : [{ kind: "throttled", text: explain(traffic, own, traffic.worstOf(own)), flows: own }];
  const others = unpaced.filter((flow) => !queued.has(flow));
  return [...cause([...paced], byThrottle), ...cause([...queued], byGap), ...cause(others, byTransport)];
}

function byThrottle(traffic: Traffic, flows: readonly number[], worst: number): string {
  const { throttleBps } = traffic.results.jobs[traffic.job[worst]].job.traffic as StorageTraffic;
  return sentences(
    `${flowsByJob(traffic, flows)} kept to the workload's throttle.`,
    `${flowDelay(traffic, worst)}, with ${aboutRate(throttleBps)} for each client on a path of ${aboutRate(traffic.pathBps(worst))}.`,
  );
}

function byGap(traffic: Traffic, flows: readonly number[], worst: number): string {
  const gapPs = traffic.transportOf(worst).framing.host?.gapPs ?? 0;
  return sentences(
    `${flowsByJob(traffic, flows)} waited at the sender, which starts one message every ${formatTime(gapPs)} (fabric.host.gap).`,
    `${flowDelay(traffic, worst)}.`,
  );
}

function byTransport(traffic: Traffic, flows: readonly number[], worst: number): string {
  const { results } = traffic;
  const job = traffic.job[worst];
  const { scenario } = results.model.experiment;
  const { congestion } = { ...scenario.transport, ...scenario.jobs[job].transport };
  const limits = Object.entries(NO_LIMIT).flatMap(([key, none]) =>
    (congestion[key] ?? none) === none ? [] : [`${key} ${congestion[key]}`],
  );
  if (isFlowEngine(results.model) && !hasOwnLimit(results.model, job)) {
    return `${flowsByJob(traffic, flows)} ran slowly, and no one link was crowded for long enough to explain it. ${flowDelay(traffic, worst)}.`;
  }
  const ports = traffic.pathOf(worst).map((link) => traffic.links.mostQueued(link));
  const [longest] = ranked(ports, (port) => peakQueuePs(results, port));
  const hadQueue = peakQueuePs(results, longest) >= traffic.roundTripPs(worst) && queueOf(results, longest);
  return sentences(
    `${flowsByJob(traffic, flows)} ran slowly, and no crowded link, pause or loss explains it.`,
    `${flowDelay(traffic, worst)}, sending at ${aboutRate(traffic.rateBps[worst])} on a path of ${aboutRate(traffic.pathBps(worst))}.`,
    traffic.wiring.isNvLink(traffic.firstPort(worst))
      ? "It ran over NVLink, with a fixed window and no congestion control."
      : `That points to the sender: its congestion control is ${congestion.kind}${limits.length > 0 ? ` with ${limits.join(" and ")}` : ""}${hadQueue ? `, and ${cableName(results, longest)} had ${hadQueue}` : ""}.`,
  );
}
