import type { PortCounters } from "../fabric/counters.js";
import { ackShare } from "../results/flow-load.js";
import { firstPausedPs, lastPausedPs, overflowDrops, peakQueuePs } from "../results/ports.js";
import { MAX_HOPS } from "../routing/router.js";
import { hasOwnLimit, isFlowEngine } from "../simulation/flow-limits.js";
import { FaultBlame } from "./fault-blame.js";
import { isHeldByThrottle } from "./host-waits.js";
import { replayLoads, type Usage } from "./loads.js";
import { SLOW_FLOW } from "./slowness.js";
import type { Traffic } from "./traffic.js";

export const enum Reason {
  NotSlow,
  /** It competed for `link`. */
  Link,
  /** Its ACKs waited in the queue of `link`. */
  AckQueue,
  /** The ACKs of other flows took what it left of `link`. */
  AckLoad,
  /** Only the fault at `faultAt` explains it. */
  Fault,
  /** It was the victim of a pause tree. */
  Pause,
  Loss,
  /** Nothing in the fabric explains it. */
  Sender,
}

/** A link with this much of its rate in use counts as full. HPCC, for one, aims at 95%. */
export const FULL = 0.85;
/** A congestion control may back off from a link that is this busy on average, since at times it was full. */
const BUSY = 0.7;
/** A mean number of flows above which a link counts as shared. */
const SHARED = 1.02;
/** Pauses are suspected once they would account for this share of a flow's lost time. */
const PAUSED_SHARE = 0.25;
/** Where loads are inexact, contention needs a congestion signal, and a queue of this share of a flow's lost time. */
const QUEUED_SHARE = 0.1;
/** ACKs slowed a flow if they took this much of a link that had no room left. */
const ACK_LOAD = 0.15;
const NO_ROOM = 0.93;

/** Gives each slow flow one reason, so that no cause is reported twice. Its columns are by flow. */
export class Blame {
  readonly reason: Uint8Array;
  readonly link: Int32Array;
  /** A port whose fault slowed the flow, alone or beside its `reason`; or -1. */
  readonly faultAt: Int32Array;
  /** A port whose pauses could explain the flow, which no full link does; or -1. */
  readonly pausedAt: Int32Array;
  /** Whether its receiver had at least twice as many flows as its sender. */
  readonly fansIn: Uint8Array;
  private readonly counters: PortCounters;
  private readonly ackPath: Int32Array;
  private readonly fairLoad: Float64Array;
  private readonly anyDrops: boolean;
  private readonly faults: FaultBlame | undefined;

  constructor(private readonly traffic: Traffic) {
    const { count, results } = traffic;
    this.reason = new Uint8Array(count);
    this.link = new Int32Array(count);
    this.faultAt = new Int32Array(count).fill(-1);
    this.pausedAt = new Int32Array(count).fill(-1);
    this.fansIn = new Uint8Array(count);
    this.counters = results.ports;
    this.ackPath = new Int32Array(MAX_HOPS);
    this.fairLoad = new Float64Array(this.ackPath.length);
    this.anyDrops = results.ports.drops.some((_, port) => this.lostAny(port));
    this.faults = traffic.links.faults.size > 0 ? new FaultBlame(traffic) : undefined;
    replayLoads(traffic, (flow, usage) => this.judge(flow, usage));
  }

  flowsWith(reason: Reason): number[] {
    const flows: number[] = [];
    for (let flow = 0; flow < this.reason.length; flow++) if (this.reason[flow] === reason) flows.push(flow);
    return flows;
  }

  private judge(flow: number, usage: Usage): void {
    const { traffic, fairLoad } = this;
    if (isHeldByThrottle(traffic, flow)) {
      this.reason[flow] = Reason.Sender;
      return;
    }
    const { hops } = traffic;
    const first = traffic.firstHop[flow];
    const last = traffic.firstHop[flow + 1] - 1 - first;
    let best = -1;
    for (let hop = 0; hop <= last; hop++) {
      const capacityBps = traffic.capacityBps(hops[first + hop], flow);
      // The load if no flow were faster than this one. As in max-min fairness, its bottleneck is where that is highest.
      fairLoad[hop] = Math.min(1, usage.load[hop], (usage.flows[hop] * traffic.rateBps[flow]) / capacityBps);
      if ((best < 0 || this.isLikelier(flow, hop, best)) && this.couldDelay(flow, hop, usage)) best = hop;
    }
    const bestLoad = best < 0 ? 0 : fairLoad[best];
    if (best >= 0) {
      // The queue may be upstream, but no other path would help flows that all end on one link.
      const atReceiver =
        fairLoad[last] >= 0.9 * bestLoad && usage.flows[last] >= Math.max(SHARED, 0.75 * usage.flows[best]);
      this.reason[flow] = Reason.Link;
      if (atReceiver && best > 0) best = last;
      this.link[flow] = hops[first + best];
      this.fansIn[flow] = usage.flows[last] >= 2 * usage.flows[0] ? 1 : 0;
    }
    if (this.faults) this.suspectFaults(flow, this.faults, best, usage, bestLoad >= FULL);
    if (bestLoad >= FULL || this.reason[flow] === Reason.Fault || this.suspectAckLoad(flow, last, usage)) return;

    const { ackPriority } = traffic.transportOf(flow);
    const ackHops = traffic.trace(flow, traffic.routersOf(flow)[0], "acks", this.ackPath, 0);
    if (ackPriority !== "control") this.suspectAckQueues(flow, ackHops, bestLoad, usage);
    this.suspectPauses(flow, ackPriority === "data" ? 0 : ackPriority === "nic" ? 1 : ackHops, ackHops);
    if (this.reason[flow] !== Reason.NotSlow) return;
    const formerLink = traffic.otherLinks.get(flow)?.find((link) => this.hadLongQueue(flow, link));
    if (formerLink !== undefined) {
      this.reason[flow] = Reason.Link;
      this.link[flow] = formerLink;
      return;
    }
    if (this.faultAt[flow] >= 0) this.reason[flow] = Reason.Fault;
    else this.reason[flow] = this.hadLoss(flow, ackHops) ? Reason.Loss : Reason.Sender;
  }

  /** A bundle's load is a mean over its ports, and an inexact load is too low, so those links are ranked by queue. */
  private isLikelier(flow: number, hop: number, best: number): boolean {
    const { traffic, fairLoad } = this;
    const link = traffic.hops[traffic.firstHop[flow] + hop];
    const bestLink = traffic.hops[traffic.firstHop[flow] + best];
    const hasQueues = !isFlowEngine(traffic.results.model);
    const byQueue =
      hasQueues && Math.max(fairLoad[hop], fairLoad[best]) < FULL && (this.isInexact(link) || this.isInexact(bestLink));
    return byQueue ? this.queuePs(link) > this.queuePs(bestLink) : fairLoad[hop] > 1.05 * fairLoad[best];
  }

  private isInexact(link: number): boolean {
    return this.traffic.links.isBundle(link) || !this.traffic.isExact(link);
  }

  private queuePs(link: number): number {
    return peakQueuePs(this.traffic.results, this.traffic.links.mostQueued(link));
  }

  private hadLongQueue(flow: number, link: number): boolean {
    const { traffic, counters } = this;
    const queuePs = this.queuePs(link);
    const lostPs = traffic.lostPs[flow];
    if (2 * queuePs >= lostPs) return true;
    const port = traffic.links.mostQueued(link);
    if (counters.pausesCaused[port] + counters.trims[port] + overflowDrops(counters, port) > 0) return true;
    if (!this.isReactive(flow) || queuePs < QUEUED_SHARE * lostPs) return false;
    const signals = Number(counters.marks[port] > 0) + Number(queuePs >= traffic.roundTripPs(flow));
    // Timeouts cost as much as a short queue does, so against them it takes both signals.
    return signals >= (traffic.results.jobs[traffic.job[flow]].counters.timeouts > 0 ? 2 : 1);
  }

  /** `best` is the hop of the link that was blamed, or -1. If it was full, faults elsewhere do not count. */
  private suspectFaults(flow: number, faults: FaultBlame, best: number, usage: Usage, isFull: boolean): void {
    const { traffic } = this;
    const link = this.link[flow];
    const links = isFull ? [link] : [...traffic.pathOf(flow), ...(traffic.otherLinks.get(flow) ?? [])];
    // A multi-path flow may have sent nothing by the faulty link, so a long queue elsewhere still counts.
    const isElsewhere = best >= 0 && !traffic.links.faults.has(traffic.links.mostQueued(link));
    // A faulty link that a flow fills alone has lost the rest of its rate to the fault.
    const isFullOfOthers = isFull && (usage.flows[best] >= SHARED || traffic.links.faultyPorts(link).length === 0);
    const hasOtherCause = isFullOfOthers || (isElsewhere && traffic.transportOf(flow).multiPath);
    const wasContended =
      best >= 0 && usage.flows[best] * traffic.pathBps(flow) >= SLOW_FLOW * traffic.links.rateBps(link);
    let port = faults.slowing(flow, links, "cost");
    if (port < 0 && !hasOtherCause) port = faults.outage(flow);
    let isSole = port >= 0 && !hasOtherCause;
    if (port < 0) {
      port = faults.slowing(flow, links, "signal");
      isSole = port >= 0 && !hasOtherCause && !wasContended;
    }
    if (port < 0) port = faults.missing(flow, best);
    if (isSole || (port >= 0 && best < 0)) this.reason[flow] = Reason.Fault;
    this.faultAt[flow] = port >= 0 || isFull ? port : faults.errors(flow);
  }

  private suspectAckLoad(flow: number, last: number, usage: Usage): boolean {
    const { traffic } = this;
    for (let side = 0; side < 2; side++) {
      const hop = side * last;
      const link = traffic.hops[traffic.firstHop[flow] + hop];
      const ackLoad = usage.returnLoad[side] * ackShare(traffic.transportOf(flow));
      if (
        ackLoad < ACK_LOAD ||
        usage.load[hop] + ackLoad < NO_ROOM ||
        usage.flows[hop] >= SHARED ||
        this.isInexact(link)
      )
        continue;
      this.reason[flow] = Reason.AckLoad;
      this.link[flow] = link;
      return true;
    }
    return false;
  }

  private couldDelay(flow: number, hop: number, usage: Usage): boolean {
    const { traffic, counters } = this;
    const link = traffic.hops[traffic.firstHop[flow] + hop];
    const isShared = usage.flows[hop] >= SHARED;
    const isReactive = this.isReactive(flow);
    if (isFlowEngine(traffic.results.model)) return this.couldShare(flow, hop, usage);
    // An adapter serves its flows in turn and keeps no queue of data, so it delays only those that fill it together.
    if (hop === 0) return isShared && this.fairLoad[hop] >= (isReactive ? BUSY : FULL);
    if (this.isSlowDetour(flow, link)) return true;
    if (this.isInexact(link)) {
      const isContended = usage.flows[hop] * traffic.pathBps(flow) >= SHARED * traffic.capacityBps(link, flow);
      return (isContended && this.fairLoad[hop] >= (isReactive ? BUSY : FULL)) || this.hadLongQueue(flow, link);
    }
    if (!isShared) return false;
    const queuePs = peakQueuePs(traffic.results, link);
    if (queuePs === 0) return false;
    if (this.fairLoad[hop] >= FULL || 2 * queuePs >= traffic.lostPs[flow]) return true;
    if (counters.pausesCaused[link] + counters.trims[link] + overflowDrops(counters, link) > 0) return true;
    // A congestion control may stay slow long after the signal: a mark, or a queue as long as a round trip.
    return isReactive && (counters.marks[link] > 0 || usage.load[hop] >= BUSY || queuePs >= traffic.roundTripPs(flow));
  }

  /** With no queues and no senders that back off, a flow that has no limit of its own was slowed by a link. */
  private couldShare(flow: number, hop: number, usage: Usage): boolean {
    const { traffic } = this;
    const link = traffic.hops[traffic.firstHop[flow] + hop];
    if (this.isSlowDetour(flow, link)) return true;
    const isContended = usage.flows[hop] * traffic.pathBps(flow) >= SHARED * traffic.capacityBps(link, flow);
    return isContended && (!hasOwnLimit(traffic.results.model, traffic.job[flow]) || this.fairLoad[hop] >= FULL);
  }

  /** Whether this is the slowest link of the flow's path, and so much slower than its best path that it had to be slow. */
  private isSlowDetour(flow: number, link: number): boolean {
    const { traffic } = this;
    const idealPs = traffic.lostPs[flow] / (traffic.slowdown(flow) - 1);
    return traffic.alonePs[flow] >= SLOW_FLOW * idealPs && traffic.links.rateBps(link) <= 1.001 * traffic.pathBps(flow);
  }

  private isReactive(flow: number): boolean {
    return this.traffic.transportOf(flow).names.congestion !== "none";
  }

  private suspectAckQueues(flow: number, ackHops: number, dataLoad: number, usage: Usage): void {
    const { traffic } = this;
    // A window turns a longer round trip into a lower rate, so a short queue can cost a long flow much. Loss is likelier.
    const byWindow = this.reason[flow] === Reason.NotSlow && this.isReactive(flow) && !this.hadLoss(flow, ackHops);
    const lostPs = traffic.lostPs[flow];
    const neededPs = byWindow ? Math.min(lostPs, (traffic.slowdown(flow) - 1) * traffic.roundTripPs(flow)) : lostPs;
    let highest = dataLoad;
    for (let hop = 1; hop < ackHops; hop++) {
      const link = this.ackPath[hop];
      // A bundle that only ACKs use was numbered after the loads were laid out.
      if (link >= usage.sending.length) continue;
      // ACKs may have missed one long queue of a bundle, but hardly most of its queues.
      if (2 * peakQueuePs(traffic.results, traffic.links.medianQueued(link)) < neededPs) continue;
      const flows = usage.sending[link] || (usage.updatedPs[link] > traffic.startPs[flow] ? 1 : 0);
      const fairLoad = (flows * traffic.rateBps[flow]) / traffic.capacityBps(link, flow);
      if (fairLoad <= highest) continue;
      highest = fairLoad;
      this.reason[flow] = Reason.AckQueue;
      this.link[flow] = link;
    }
  }

  private suspectPauses(flow: number, firstAckHop: number, ackHops: number): void {
    const { traffic } = this;
    const blamed = this.reason[flow] === Reason.NotSlow ? -1 : this.link[flow];
    let longestPs = PAUSED_SHARE * traffic.lostPs[flow];
    const dataHops = traffic.firstHop[flow + 1] - traffic.firstHop[flow];
    for (let hop = 0; hop < dataHops + ackHops - firstAckHop; hop++) {
      const isData = hop < dataHops;
      const link = isData ? traffic.hops[traffic.firstHop[flow] + hop] : this.ackPath[hop - dataHops + firstAckHop];
      const port = traffic.links.mostPaused(link);
      if (this.counters.pausedPs[port] === 0) continue;
      const heldPs = this.heldPs(flow, port, isData ? traffic.sendingPs[flow] / traffic.flowTimePs[link] : 0);
      // Short pauses can build the queue whose marks then slow a flow for much longer.
      const builtQueue = link === blamed && this.pausedAt[flow] < 0 && 2 * heldPs > peakQueuePs(traffic.results, port);
      if (heldPs < longestPs && !builtQueue) continue;
      longestPs = Math.max(longestPs, heldPs);
      this.pausedAt[flow] = port;
    }
  }

  /** Only a port's total is known. It is taken to be spread over the period of its pauses, or over its flows. */
  private heldPs(flow: number, port: number, shareOfFlows: number): number {
    const { traffic, counters } = this;
    const fromPs = firstPausedPs(traffic.results, port);
    const toPs = lastPausedPs(traffic.results, port);
    const overlapPs = Math.min(toPs, traffic.endPs(flow)) - Math.max(fromPs, traffic.startPs[flow]);
    if (overlapPs <= 0) return 0;
    const share = Math.max(overlapPs / (toPs - fromPs), shareOfFlows);
    return Math.min(overlapPs, share * counters.pausedPs[port]);
  }

  private hadLoss(flow: number, ackHops: number): boolean {
    const { traffic } = this;
    if (traffic.results.jobs[traffic.job[flow]].counters.resent === 0) return false;
    const dropped = (link: number) => traffic.links.portsOf(link).some((port) => this.lostAny(port));
    return !this.anyDrops || traffic.pathOf(flow).some(dropped) || this.ackPath.subarray(0, ackHops).some(dropped);
  }

  private lostAny(port: number): boolean {
    return this.counters.drops[port] + this.counters.trims[port] > 0;
  }
}
