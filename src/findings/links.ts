import { ranked } from "../base/collections/lists.js";
import { groupBy } from "../base/collections/maps.js";
import { aboutBytes, aboutRate, counted, percent, sentences } from "../base/words.js";
import { utilizationOf } from "../results/ports.js";
import { isFlowEngine } from "../simulation/flow-limits.js";
import { type Blame, FULL } from "./blame.js";
import { type Cause, flowsOf } from "./cause.js";
import { type Contention, contentionAt } from "./contention.js";
import { effectOf, queueOf, rateOf } from "./link-state.js";
import { cableName, flowDelay, flowsByJob, linkLabel, nodeName } from "./names.js";
import type { Traffic } from "./traffic.js";

/** Links between switches that are examined one by one. The others are counted with the commonest verdict. */
const EXAMINED = 8;
/** An alternative has room if its load is at most this share of the contended link's. */
const ROOM = 0.75;
/** Demand above this multiple of capacity is more than any choice of paths could serve. */
const OVERSUBSCRIBED = 1.1;

/** `queued` is for a link of which only counters are known. */
type Verdict = "collision" | "slow-link" | "oversubscribed" | "shared" | "uneven" | "queued";

const KINDS: Partial<Record<Verdict, string>> = { collision: "ecmp-collision", uneven: "imbalance" };

interface Blamed {
  readonly link: number;
  readonly flows: readonly number[];
}

interface Examined extends Blamed {
  readonly contention: Contention;
  readonly verdict: Verdict;
}

/** Findings about the links that slowed `flows`: one for host links, and one per verdict on links between switches. */
export function explainLinks(traffic: Traffic, blame: Blame, flows: readonly number[]): Cause[] {
  const links = blamedLinks(traffic, blame, flows);
  const joinsSwitches = ({ link }: Blamed) => traffic.links.joinsSwitches(link);
  const examine = (blamed: Blamed): Examined => {
    const contention = contentionAt(traffic, blamed.link, traffic.worstOf(blamed.flows));
    return { ...blamed, contention, verdict: verdictOn(traffic, contention) };
  };
  const inner = links.filter(joinsSwitches);
  const groups = groupBy(inner.slice(0, EXAMINED).map(examine), ({ verdict }) => verdict);
  const causes = ranked(groups.values(), (group) => group.length).map(([worst, ...alike], index) =>
    causeOf(traffic, worst, [...alike, ...(index === 0 ? inner.slice(EXAMINED) : [])], "switch-to-switch link"),
  );
  const [worstEdge, ...edges] = links.filter((link) => !joinsSwitches(link));
  return worstEdge ? [...causes, causeOf(traffic, examine(worstEdge), edges, "host link")] : causes;
}

/** `flows` were slowed by queues on the way back. */
export function explainAckQueues(traffic: Traffic, blame: Blame, flows: readonly number[]): Cause[] {
  const [worst, ...others] = blamedLinks(traffic, blame, flows);
  if (!worst) return [];
  const { results, links } = traffic;
  const port = links.mostQueued(worst.link);
  const place = links.isBundle(worst.link)
    ? `on ${linkLabel(traffic, worst.link)}, of which ${cableName(results, port)}`
    : `at ${cableName(results, port)}, which`;
  const cause = `ACKs of ${flowsByJob(traffic, worst.flows)} waited behind data ${place} had ${queueOf(results, port)}; transport.ackPriority: control would let them pass.`;
  return [{ kind: "ack-delay", text: withEffects(traffic, cause, worst, others), flows }];
}

/** `flows` had a host's link to themselves, but for the ACKs of flows in the other direction. */
export function explainAckLoad(traffic: Traffic, blame: Blame, flows: readonly number[]): Cause[] {
  const [worst, ...others] = blamedLinks(traffic, blame, flows);
  if (!worst) return [];
  const { payloadBytes, wireBytes } = traffic.results.ports;
  const cause = `${linkLabel(traffic, worst.link)} was a bottleneck: ${flowsByJob(traffic, worst.flows)} shared it with the ACKs of data going the other way, and over the run only ${percent(payloadBytes[worst.link] / wireBytes[worst.link])} of its bytes were payload.`;
  return [{ kind: "bottleneck", text: withEffects(traffic, cause, worst, others), flows }];
}

function withEffects(traffic: Traffic, cause: string, worst: Blamed, others: readonly Blamed[]): string {
  return sentences(
    cause,
    `${flowDelay(traffic, traffic.worstOf(worst.flows))}.`,
    others.length > 0 &&
      `The same slowed ${counted(flowsOf(others).length, "other flow")} at ${countMore(traffic, others, "link")}.`,
  );
}

/** Not every port of a bundle need have been contended, so those are not counted. */
function countMore({ links }: Traffic, blamed: readonly Blamed[], noun: string): string {
  return blamed.some(({ link }) => links.isBundle(link)) ? `other ${noun}s` : counted(blamed.length, `more ${noun}`);
}

/** The link of the flow that lost most comes first: it is the one that a batch waited for. */
function blamedLinks(traffic: Traffic, blame: Blame, flows: readonly number[]): Blamed[] {
  const byLink = groupBy(flows, (flow) => blame.link[flow]);
  const links = Array.from(byLink, ([link, own]) => ({ link, flows: own }));
  return ranked(links, (link) => traffic.lostPs[traffic.worstOf(link.flows)]);
}

function causeOf(
  traffic: Traffic,
  { flows, contention, verdict }: Examined,
  others: readonly Blamed[],
  noun: string,
): Cause {
  const more = flowsOf(others);
  const text = sentences(
    `${describe(traffic, contention, verdict, flows)}.`,
    effectOf(traffic, contention),
    others.length > 0 &&
      `Contention on ${countMore(traffic, others, noun)} slowed ${counted(more.length, "other flow")}.`,
  );
  return { kind: KINDS[verdict] ?? "bottleneck", text, flows: flows.concat(more) };
}

function verdictOn(traffic: Traffic, contention: Contention): Verdict {
  const { wiring, links } = traffic;
  const { link, flows, load, alternatives, demandBps, capacityBps } = contention;
  const isOversubscribed = demandBps > OVERSUBSCRIBED * capacityBps;
  if (links.isBundle(link)) {
    if (isOversubscribed) return "oversubscribed";
    if (load < FULL && leastUsed(traffic, link) !== undefined) return "uneven";
    return traffic.isExact(link) && load >= FULL ? "shared" : "queued";
  }
  if (!traffic.isExact(link)) return "queued";
  const faster = alternatives.filter((other) => wiring.rateBps[other.port] > wiring.rateBps[link]).length;
  if (faster > 0 && (flows.length === 1 || 2 * faster >= alternatives.length)) return "slow-link";
  if (flows.length === 1) return "shared";
  // Demand counts a host's link once, so it never exceeds that link.
  if (isOversubscribed) return "oversubscribed";
  return spareOf(traffic, contention) ? "collision" : "shared";
}

/** The least used alternative, if it had room. One that is faulty, or whose load is not known, has none. */
function spareOf(traffic: Traffic, { alternatives, load }: Contention): Contention["alternatives"][number] | undefined {
  const spare = alternatives.find(({ port }) => traffic.isExact(port) && !traffic.links.faults.has(port));
  return spare && spare.load <= ROOM * load ? spare : undefined;
}

/** The least used healthy port of a bundle, if it had room beside the one with the longest queue. */
function leastUsed({ results, links }: Traffic, bundle: number): number | undefined {
  const sound = links.portsOf(bundle).filter((port) => !links.faults.has(port));
  const most = ROOM * utilizationOf(results, links.mostQueued(bundle));
  return ranked(sound, (port) => -utilizationOf(results, port)).find((port) => utilizationOf(results, port) <= most);
}

/** These use only port counters. `slowed` are the flows whose delay is attributed to the link. */
function describeByCounters(
  traffic: Traffic,
  contention: Contention,
  verdict: Verdict,
  slowed: readonly number[],
): string {
  const { results, links, wiring } = traffic;
  const link = linkLabel(traffic, contention.link);
  const flows = flowsByJob(traffic, slowed);
  const hot = links.mostQueued(contention.link);
  const carried = (port: number) => aboutBytes(results.ports.payloadBytes[port]);
  const cold = verdict === "uneven" ? leastUsed(traffic, contention.link) : undefined;
  if (cold !== undefined) {
    const name = (port: number) =>
      cableName(results, port) +
      (wiring.rateBps[hot] === wiring.rateBps[cold] ? "" : ` (${aboutRate(wiring.rateBps[port])})`);
    return `Load was uneven on ${link}, crossed by ${flows} that ran slowly: over the run ${name(hot)} carried ${carried(hot)}, and ${name(cold)} ${carried(cold)}`;
  }
  if (links.isBundle(contention.link))
    return `${isFlowEngine(results.model) ? "Flows competed" : "Queues built up"} on ${link} (${rateOf(traffic, contention)}), crossed by ${flows} that ran slowly`;
  return `${link} (${rateOf(traffic, contention)}) was a bottleneck for ${flows}: over the run it carried ${carried(hot)}`;
}

function describeBundle(traffic: Traffic, contention: Contention, verdict: Verdict): string {
  const links = linkLabel(traffic, contention.link).replace("the", "The");
  const flows = `${flowsByJob(traffic, contention.flows)}${contention.flows.length > 1 ? " at once" : ""}`;
  const shared = `${links} (${rateOf(traffic, contention)}) were a bottleneck for ${flows}`;
  if (verdict === "shared") return shared;
  return `${shared}: the fabric is oversubscribed there, since their hosts could send ${aboutRate(contention.demandBps)}`;
}

function describe(traffic: Traffic, contention: Contention, verdict: Verdict, slowed: readonly number[]): string {
  if (verdict === "uneven" || verdict === "queued") return describeByCounters(traffic, contention, verdict, slowed);
  if (traffic.links.isBundle(contention.link)) return describeBundle(traffic, contention, verdict);
  const { results, wiring } = traffic;
  const { link: port, alternatives } = contention;
  const link = cableName(results, port);
  const flows = `${flowsByJob(traffic, contention.flows)}${contention.flows.length > 1 ? " at once" : ""}`;
  const rate = rateOf(traffic, contention);
  const others =
    alternatives.length === 1
      ? "its equally short alternative"
      : `its ${counted(alternatives.length, "equally short alternative")}`;
  const room = verdict === "collision" && spareOf(traffic, contention);
  if (room) {
    const { port: spare, load } = room;
    const which =
      alternatives.length === 1 ? others : `${room === alternatives[0] ? "the least used" : "one"} of ${others}`;
    const isStatic = traffic.transportOf(contention.worstFlow).balancing.byDestination;
    return `${isStatic ? "Static routes" : "An ECMP collision"} put ${flows} on ${link}, while ${cableName(results, spare)}, ${which}, was ${load === 0 ? "idle" : `${percent(load)} busy`}`;
  }
  if (verdict === "slow-link") {
    const fastestBps = alternatives.reduce((most, other) => Math.max(most, wiring.rateBps[other.port]), 0);
    return `${link} was a bottleneck: it runs at ${rate}, against ${aboutRate(fastestBps)} on equally short paths, and carried ${flows}`;
  }
  const from = wiring.nodeOf[port];
  const shared = `${link} (${rate}) was a bottleneck: ${wiring.isSwitch(from) ? "it carried" : `${nodeName(results, from)} sent`} ${flows}`;
  if (verdict === "shared") return shared;
  const capacity = `${alternatives.length > 0 ? `it and ${others} have` : "it has"} ${aboutRate(contention.capacityBps)}`;
  return `${shared}, and the fabric is oversubscribed there, since ${capacity} for hosts that could send ${aboutRate(contention.demandBps)}`;
}
