import { ranked, sumBy } from "../base/collections/lists.js";
import { aboutBytes, counted, listed, sentences } from "../base/words.js";
import { type Blame, Reason } from "./blame.js";
import { type Cause, flowsOf } from "./cause.js";
import { contentionAt } from "./contention.js";
import { effectOf, rateOf } from "./link-state.js";
import { jobName, linkLabel, moment, nodeName } from "./names.js";
import type { Traffic } from "./traffic.js";

const MIN_SENDERS = 3;
/** A few flows of a stream meet at one host by chance. */
const MIN_STREAM_SENDERS = 8;

interface Incast {
  readonly members: readonly number[];
  readonly senders: number;
  readonly endPs: number;
  /** The slow flows that it explains: members, and others to the same host while it lasted. */
  readonly flows: number[];
}

/** `flows` are those that a link slowed, in order of their start. */
export function explainIncast(traffic: Traffic, blame: Blame, flows: readonly number[]): Cause[] {
  const atReceiver = flows.filter(
    (flow) => blame.reason[flow] === Reason.Link && blame.link[flow] === traffic.lastLink(flow),
  );
  if (atReceiver.length === 0) return [];
  const bursts = findBursts(traffic);
  const byBurst = new Map<number, Incast | undefined>();
  const latestByPort = new Map<number, Incast>();
  for (const flow of atReceiver) {
    const leader = bursts.leader[flow];
    const needed = traffic.slowness[traffic.job[flow]].isStream ? MIN_STREAM_SENDERS : MIN_SENDERS;
    if (blame.fansIn[flow] && bursts.size[leader] >= needed && !byBurst.has(leader)) {
      byBurst.set(leader, incastOf(traffic, leader, bursts.next));
    }
    const incast = byBurst.get(leader) ?? latestByPort.get(blame.link[flow]);
    if (!incast || traffic.startPs[flow] >= incast.endPs) continue;
    latestByPort.set(blame.link[flow], incast);
    incast.flows.push(flow);
  }
  const found = [...byBurst.values()].flatMap((incast) => (incast?.flows.length ? [incast] : []));
  if (found.length === 0) return [];
  const [worst, ...others] = ranked(found, (incast) => traffic.lostBy(incast.flows));
  const hosts = new Set(others.map(({ members }) => traffic.dst(members[0])));
  const more = flowsOf(others);
  const text = sentences(
    describe(traffic, worst),
    others.length > 0 &&
      `${counted(others.length, "more incast")}, to ${listed([...hosts].map((host) => nodeName(traffic.results, host)))}, slowed ${counted(more.length, "other flow")}.`,
  );
  return [{ kind: "incast", text, flows: worst.flows.concat(more) }];
}

/** A burst is the flows into one link to a host that would all be sending at once even if nothing held them up. */
function findBursts(traffic: Traffic) {
  const { count, startPs, alonePs, links } = traffic;
  const [leader, next, size] = [0, 0, 0].map(() => new Int32Array(count));
  const latest = new Int32Array(links.count);
  const closesPs = new Float64Array(links.count).fill(-1);
  for (let flow = 0; flow < count; flow++) {
    const port = traffic.lastLink(flow);
    const joins = startPs[flow] <= closesPs[port];
    if (joins) next[latest[port]] = flow;
    leader[flow] = joins ? leader[latest[port]] : flow;
    size[leader[flow]]++;
    latest[port] = flow;
    closesPs[port] = Math.min(startPs[flow] + alonePs[flow], joins ? closesPs[port] : Number.POSITIVE_INFINITY);
  }
  return { leader, next, size };
}

function incastOf(traffic: Traffic, leader: number, next: Int32Array): Incast | undefined {
  const burst = [leader];
  for (let flow = next[leader]; flow !== 0; flow = next[flow]) burst.push(flow);
  const sendersOf = (flows: readonly number[]) =>
    new Set(flows.map((flow) => traffic.wiring.nodeOf[traffic.firstPort(flow)])).size;
  const batch = burst.filter((flow) => !traffic.slowness[traffic.job[flow]].isStream);
  if (batch.length < MIN_SENDERS && burst.length < MIN_STREAM_SENDERS) return undefined;
  const members = sendersOf(batch) >= MIN_SENDERS ? batch : burst;
  const senders = sendersOf(members);
  if (members === burst && senders < MIN_STREAM_SENDERS) return undefined;
  return { members, senders, endPs: members.reduce((last, flow) => Math.max(last, traffic.endPs(flow)), 0), flows: [] };
}

function describe(traffic: Traffic, { members, senders, flows }: Incast): string {
  const { results } = traffic;
  const link = traffic.lastLink(members[0]);
  const jobs = listed([...new Set(members.map((flow) => traffic.job[flow]))].map((job) => jobName(results, job)));
  const bytes = sumBy(members, (flow) => results.jobs[traffic.job[flow]].job.flows.bytes[traffic.row[flow]]);
  const own = new Set(members);
  const slowMembers = flows.filter((flow) => own.has(flow));
  const worstFlow = traffic.worstOf(slowMembers.length > 0 ? slowMembers : flows);
  const host = nodeName(results, traffic.dst(members[0]));
  const contention = contentionAt(traffic, link, worstFlow);
  const when = moment(results, traffic.startPs[members[members.length - 1]]);
  return sentences(
    `Incast ${when}: ${counted(senders, "sender")} of ${jobs} had ${aboutBytes(bytes)} to send to ${host} at once, all through ${linkLabel(traffic, link)} (${rateOf(traffic, contention)}).`,
    effectOf(traffic, contention),
  );
}
