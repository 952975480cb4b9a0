import { aboutRate, counted, percent } from "../words.js";
import type { Blame } from "./blame.js";
import { type Cause, flowsOf, groupBy, ranked, sentences } from "./cause.js";
import { type Crowd, crowdAt } from "./crowd.js";
import { effectOf, queueOf } from "./link-state.js";
import { cableName, flowDelay, flowsByJob, nodeName } from "./names.js";
import type { Traffic } from "./traffic.js";

/** Links between switches that are examined one by one. The others are counted with the commonest verdict. */
const EXAMINED = 8;
/** An alternative has room if its load is at most this share of the crowded link's. */
const ROOM = 0.75;
/** Demand above this multiple of capacity is more than any choice of paths could serve. */
const OVERSUBSCRIBED = 1.1;

type Verdict = "collision" | "slow-link" | "oversubscribed" | "shared";

interface Blamed {
  readonly port: number;
  readonly flows: readonly number[];
}

interface Examined extends Blamed {
  readonly crowd: Crowd;
  readonly verdict: Verdict;
}

/** Findings about the links that slowed `flows`: one for host links, and one per verdict on links between switches. */
export function explainLinks(traffic: Traffic, blame: Blame, flows: readonly number[]): Cause[] {
  const { wiring } = traffic;
  const links = blamedLinks(traffic, blame, flows);
  const isInner = ({ port }: Blamed) =>
    wiring.isSwitch(wiring.nodeOf[port]) && wiring.isSwitch(wiring.neighbourOf(port));
  const examine = (link: Blamed): Examined => {
    const crowd = crowdAt(traffic, link.port, traffic.worstOf(link.flows));
    return { ...link, crowd, verdict: verdictOn(traffic, crowd) };
  };
  const inner = links.filter(isInner);
  const groups = groupBy(inner.slice(0, EXAMINED).map(examine), ({ verdict }) => verdict);
  const causes = ranked(groups.values(), (group) => group.length).map(([worst, ...alike], index) =>
    causeOf(traffic, worst, [...alike, ...(index === 0 ? inner.slice(EXAMINED) : [])], "switch-to-switch link"),
  );
  const [worstEdge, ...edges] = links.filter((link) => !isInner(link));
  return worstEdge ? [...causes, causeOf(traffic, examine(worstEdge), edges, "host link")] : causes;
}

/** `flows` were slowed by queues on the way back. */
export function explainAckQueues(traffic: Traffic, blame: Blame, flows: readonly number[]): Cause[] {
  const [worst, ...others] = blamedLinks(traffic, blame, flows);
  if (!worst) return [];
  const { results } = traffic;
  const text = sentences(
    `ACKs of ${flowsByJob(traffic, worst.flows)} waited behind data at ${cableName(results, worst.port)}, which had ${queueOf(results, worst.port)}; transport.ackPriority: control would let them pass.`,
    `${flowDelay(traffic, traffic.worstOf(worst.flows))}.`,
    others.length > 0 &&
      `The same slowed ${counted(flows.length - worst.flows.length, "other flow")} at ${counted(others.length, "more link")}.`,
  );
  return [{ kind: "ack-delay", text, flows }];
}

/** The link of the flow that lost most comes first: it is the one that a batch waited for. */
function blamedLinks(traffic: Traffic, blame: Blame, flows: readonly number[]): Blamed[] {
  const links = Array.from(
    groupBy(flows, (flow) => blame.port[flow]),
    ([port, own]) => ({ port, flows: own }),
  );
  return ranked(links, (link) => traffic.lostPs[traffic.worstOf(link.flows)]);
}

function causeOf(
  traffic: Traffic,
  { flows, crowd, verdict }: Examined,
  others: readonly Blamed[],
  noun: string,
): Cause {
  const more = flowsOf(others);
  const text = sentences(
    `${describe(traffic, crowd, verdict)}.`,
    effectOf(traffic, crowd),
    others.length > 0 &&
      `Contention on ${counted(others.length, `more ${noun}`)} slowed ${counted(more.length, "other flow")}.`,
  );
  return { kind: verdict === "collision" ? "ecmp-collision" : "bottleneck", text, flows: flows.concat(more) };
}

function verdictOn({ wiring }: Traffic, { port, flows, load, alternatives, demandBps, capacityBps }: Crowd): Verdict {
  const faster = alternatives.filter((other) => wiring.rateBps[other.port] > wiring.rateBps[port]).length;
  if (faster > 0 && (flows.length === 1 || 2 * faster >= alternatives.length)) return "slow-link";
  if (flows.length === 1) return "shared";
  // Demand counts a host's link once, so it never exceeds that link.
  if (demandBps > OVERSUBSCRIBED * capacityBps) return "oversubscribed";
  return alternatives.length > 0 && alternatives[0].load <= ROOM * load ? "collision" : "shared";
}

function describe(traffic: Traffic, crowd: Crowd, verdict: Verdict): string {
  const { results, wiring } = traffic;
  const { port, alternatives } = crowd;
  const link = cableName(results, port);
  const flows = `${flowsByJob(traffic, crowd.flows)}${crowd.flows.length > 1 ? " at once" : ""}`;
  const rate = aboutRate(wiring.rateBps[port]);
  const others =
    alternatives.length === 1
      ? "its equally short alternative"
      : `its ${counted(alternatives.length, "equally short alternative")}`;
  if (verdict === "collision") {
    const [{ port: spare, load }] = alternatives;
    const which = alternatives.length === 1 ? others : `the least used of ${others}`;
    return `An ECMP collision put ${flows} on ${link}, while ${cableName(results, spare)}, ${which}, was ${load === 0 ? "idle" : `${percent(load)} busy`}`;
  }
  if (verdict === "slow-link") {
    const fastestBps = alternatives.reduce((most, other) => Math.max(most, wiring.rateBps[other.port]), 0);
    return `${link} was a bottleneck: it runs at ${rate}, against ${aboutRate(fastestBps)} on equally short paths, and carried ${flows}`;
  }
  const from = wiring.nodeOf[port];
  const shared = `${link} (${rate}) was a bottleneck: ${wiring.isSwitch(from) ? "it carried" : `${nodeName(results, from)} sent`} ${flows}`;
  if (verdict === "shared") return shared;
  const capacity = `${alternatives.length > 0 ? `it and ${others} have` : "it has"} ${aboutRate(crowd.capacityBps)}`;
  return `${shared}, and the fabric is oversubscribed there, since ${capacity} for hosts that could send ${aboutRate(crowd.demandBps)}`;
}
