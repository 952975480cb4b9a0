import { aboutRate } from "../words.js";
import { type Cause, ranked, sentences } from "./cause.js";
import { queueOf } from "./link-state.js";
import { peakQueuePs } from "./link-table.js";
import { cableName, flowDelay, flowsByJob } from "./names.js";
import type { Traffic } from "./traffic.js";

const NO_LIMIT = { rate: "100%", window: "unlimited" };

/** `flows` were slow, and neither a link, nor pauses, nor loss explains that. */
export function explainThrottling(traffic: Traffic, flows: readonly number[]): Cause[] {
  if (flows.length === 0) return [];
  const { results } = traffic;
  const worst = traffic.worstOf(flows);
  const job = traffic.job[worst];

  const { scenario } = results.model.experiment;
  const { congestion } = { ...scenario.transport, ...scenario.jobs[job].transport };
  const limits = Object.entries(NO_LIMIT).flatMap(([key, none]) =>
    (congestion[key] ?? none) === none ? [] : [`${key} ${congestion[key]}`],
  );
  const [longest] = ranked(
    traffic.pathOf(worst).map((link) => traffic.links.mostQueued(link)),
    (port) => peakQueuePs(results, port),
  );
  const hadQueue = peakQueuePs(results, longest) >= traffic.roundTripPs(worst) && queueOf(results, longest);
  const text = sentences(
    `${flowsByJob(traffic, flows)} ran slowly, and no crowded link, pause or loss explains it.`,
    `${flowDelay(traffic, worst)}, sending at ${aboutRate(traffic.rateBps[worst])} on a path of ${aboutRate(traffic.pathBps(worst))}.`,
    traffic.wiring.isNvLink(traffic.firstPort(worst))
      ? "It ran over NVLink, with a fixed window and no congestion control."
      : `That points to the sender: its congestion control is ${congestion.kind}${limits.length > 0 ? ` with ${limits.join(" and ")}` : ""}${hadQueue ? `, and ${cableName(results, longest)} had ${hadQueue}` : ""}.`,
  );
  return [{ kind: "throttled", text, flows }];
}
