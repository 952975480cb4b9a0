import { aboutBytes, aboutRate, counted, listed, percent } from "../base/words.js";
import { ackShare } from "../results/flow-load.js";
import { isFlowEngine } from "../simulation/flow-limits.js";
import type { Results } from "../simulation/results.js";
import { FULL } from "./blame.js";
import type { Contention } from "./contention.js";
import { cableName, flowDelay } from "./names.js";
import type { Traffic } from "./traffic.js";

/** Where ACKs are this large beside data, a link is much busier than its data shows. */
const LARGE_ACKS = 0.05;

/** "a queue of up to 2 MB and 40 marks", or nothing if no data ever queued there. */
export function queueOf({ ports, model }: Results, port: number): string {
  const { wiring } = model.routes;
  if (ports.peakQueueBytes[port] === 0 || !wiring.isSwitch(wiring.nodeOf[port])) return "";
  return listed([
    `a queue of up to ${aboutBytes(ports.peakQueueBytes[port])}`,
    ...(ports.marks[port] > 0 ? [counted(ports.marks[port], "mark")] : []),
    ...(ports.trims[port] > 0 ? [counted(ports.trims[port], "trim")] : []),
  ]);
}

/** "100 Gb/s", with what faults left of that while the worst flow was sending. */
export function rateOf(traffic: Traffic, { link, worstFlow }: Contention): string {
  const [full, left] = [traffic.links.rateBps(link), traffic.capacityBps(link, worstFlow)].map(aboutRate);
  const together = traffic.links.isBundle(link) ? " together" : "";
  return `${full}${together}${left === full ? "" : `, of which faults left ${left} on average`}`;
}

/** A sentence on how a contended link's worst flow fared, and how the link did meanwhile. */
export function effectOf(traffic: Traffic, contention: Contention): string {
  const { results, links } = traffic;
  const port = links.mostQueued(contention.link);
  const queue = queueOf(results, port);
  const isBundle = links.isBundle(contention.link);
  const facts = [
    traffic.isExact(contention.link) &&
      `meanwhile the ${isBundle ? "links" : "link"} ${describeLoad(traffic, contention)}`,
    queue &&
      `over the run ${isBundle ? cableName(results, port) : traffic.isExact(port) ? "it" : "the link"} had ${queue}`,
  ].filter(Boolean);
  return `${[flowDelay(traffic, contention.worstFlow), facts.join(", and ")].filter(Boolean).join("; ")}.`;
}

/** "was 98% busy", or less, with the congestion control where neither resends nor pauses can be why. */
function describeLoad(traffic: Traffic, { link, worstFlow, load }: Contention): string {
  const { links, results } = traffic;
  const [was, its] = links.isBundle(link) ? ["were", "their"] : ["was", "its"];
  const transport = traffic.transportOf(worstFlow);
  if (ackShare(transport) >= LARGE_ACKS && transport.selective)
    return `carried new data at ${percent(load)} of ${its} rate`;
  if (load >= FULL) return `${was} ${percent(load)} busy`;
  if (results.jobs[traffic.job[worstFlow]].counters.resent > 0) {
    return `delivered new data at only ${percent(load)} of ${its} rate`;
  }
  const { congestion } = transport.names;
  // Pauses from a full link do not idle it, but those that it receives do.
  const isControlled =
    !isFlowEngine(results.model) && congestion !== "none" && !traffic.wiring.isNvLink(links.mostQueued(link));
  const heldBack = isControlled && results.ports.pausedPs[links.mostPaused(link)] === 0;
  return `${was} only ${percent(load)} busy${heldBack ? ` under ${congestion}` : ""}`;
}
