import type { PortCounters } from "../../network/counters.js";
import { BIT_PS } from "../../settings/units.js";
import type { Results } from "../../simulation/results.js";
import { type Met, replayLoads } from "./loads.js";
import { SLOW_FLOW } from "./slowness.js";
import type { Traffic } from "./traffic.js";

export const enum Reason {
  NotSlow,
  /** It competed for the link `port`. */
  Link,
  /** Its ACKs waited in the queue of `port`. */
  AckQueue,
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

/** When a port was last paused, or the end of the run if it still is. */
export function lastPausedPs({ ports, endPs }: Results, port: number): number {
  return ports.pausedSincePs[port] > 0 ? endPs : ports.lastResumedPs[port] - 1;
}

/** The time that a port's longest queue took to send. */
export function peakQueuePs({ ports, model }: Results, port: number): number {
  return (ports.peakQueueBytes[port] * BIT_PS) / model.routes.wiring.rateBps[port];
}

/** Gives each slow flow one reason, so that no cause is reported twice. Its columns are by flow. */
export class Blame {
  readonly reason: Uint8Array;
  readonly port: Int32Array;
  /** A port whose pauses could explain the flow, which no full link does; or -1. */
  readonly pausedAt: Int32Array;
  /** Whether its receiver had at least twice as many flows as its sender. */
  readonly fansIn: Uint8Array;
  private readonly counters: PortCounters;
  private readonly ackPath: Int32Array;
  private readonly pressure: Float64Array;
  private readonly anyDrops: boolean;

  constructor(private readonly traffic: Traffic) {
    const { count, results } = traffic;
    this.reason = new Uint8Array(count);
    this.port = new Int32Array(count);
    this.pausedAt = new Int32Array(count).fill(-1);
    this.fansIn = new Uint8Array(count);
    this.counters = results.ports;
    this.ackPath = new Int32Array(results.model.routes.longestPathSwitches + 1);
    this.pressure = new Float64Array(this.ackPath.length);
    this.anyDrops = results.ports.drops.some((drops) => drops > 0);
    replayLoads(traffic, (flow, met) => this.judge(flow, met));
  }

  flowsWith(reason: Reason): number[] {
    const flows: number[] = [];
    for (let flow = 0; flow < this.reason.length; flow++) if (this.reason[flow] === reason) flows.push(flow);
    return flows;
  }

  private judge(flow: number, met: Met): void {
    const { traffic, pressure } = this;
    const { hops, wiring } = traffic;
    const first = traffic.firstHop[flow];
    const last = traffic.firstHop[flow + 1] - 1 - first;
    let best = -1;
    for (let hop = 0; hop <= last; hop++) {
      const port = hops[first + hop];
      // The load if no flow were faster than this one. As in max-min fairness, its bottleneck is where that is highest.
      pressure[hop] = Math.min(1, met.load[hop], (met.flows[hop] * traffic.rateBps[flow]) / wiring.rateBps[port]);
      if ((best < 0 || pressure[hop] > 1.05 * pressure[best]) && this.couldDelay(flow, hop, met)) best = hop;
    }
    const bestPressure = best < 0 ? 0 : pressure[best];
    if (best >= 0) {
      // The queue may stand further up, but no other path would help flows that all end on one link.
      const atReceiver =
        pressure[last] >= 0.9 * bestPressure && met.flows[last] >= Math.max(SHARED, 0.75 * met.flows[best]);
      this.reason[flow] = Reason.Link;
      this.port[flow] = hops[first + (atReceiver && best > 0 ? last : best)];
      this.fansIn[flow] = met.flows[last] >= 2 * met.flows[0] ? 1 : 0;
      if (bestPressure >= FULL) return;
    }

    const { ackPriority } = traffic.results.model.transports[traffic.job[flow]];
    const ackHops = traffic.trace(flow, true, this.ackPath, 0);
    if (ackPriority !== "control") this.suspectAckQueues(flow, ackHops, bestPressure, met);
    this.suspectPauses(flow, ackPriority === "data" ? 0 : ackPriority === "nic" ? 1 : ackHops, ackHops);
    if (this.reason[flow] === Reason.NotSlow)
      this.reason[flow] = this.metLoss(flow, ackHops) ? Reason.Loss : Reason.Sender;
  }

  private couldDelay(flow: number, hop: number, met: Met): boolean {
    const { traffic, counters } = this;
    const port = traffic.hops[traffic.firstHop[flow] + hop];
    const isShared = met.flows[hop] >= SHARED;
    const reacts = this.reacts(flow);
    // An adapter serves its flows in turn and keeps no queue of data, so it delays only those that fill it together.
    if (hop === 0) return isShared && this.pressure[hop] >= (reacts ? BUSY : FULL);
    if (this.isSlowDetour(flow, port)) return true;
    if (!isShared) return false;
    const queuePs = peakQueuePs(traffic.results, port);
    if (queuePs === 0) return false;
    if (this.pressure[hop] >= FULL || 2 * queuePs >= traffic.lostPs[flow]) return true;
    if (counters.pausesCaused[port] > 0 || counters.drops[port] > counters.linkDrops[port]) return true;
    // A congestion control may stay slow long after the signal: a mark, or a queue as long as a round trip.
    return reacts && (counters.marks[port] > 0 || met.load[hop] >= BUSY || queuePs >= traffic.roundTripPs(flow));
  }

  /** Whether this is the slowest link of the flow's path, and so much slower than its best path that it had to be slow. */
  private isSlowDetour(flow: number, port: number): boolean {
    const { traffic } = this;
    const idealPs = traffic.lostPs[flow] / (traffic.slowdown(flow) - 1);
    return (
      traffic.alonePs[flow] >= SLOW_FLOW * idealPs && traffic.wiring.rateBps[port] <= 1.001 * traffic.pathBps(flow)
    );
  }

  private reacts(flow: number): boolean {
    return this.traffic.results.model.transports[this.traffic.job[flow]].names.congestion !== "none";
  }

  private suspectAckQueues(flow: number, ackHops: number, dataPressure: number, met: Met): void {
    const { traffic } = this;
    // A window turns a longer round trip into a lower rate, so a short queue can cost a long flow much.
    const byWindow = this.reason[flow] === Reason.NotSlow && this.reacts(flow);
    const lostPs = traffic.lostPs[flow];
    const neededPs = byWindow ? Math.min(lostPs, (traffic.slowdown(flow) - 1) * traffic.roundTripPs(flow)) : lostPs;
    let highest = dataPressure;
    for (let hop = 1; hop < ackHops; hop++) {
      const port = this.ackPath[hop];
      if (2 * peakQueuePs(traffic.results, port) < neededPs) continue;
      const flows = met.sending[port] || (met.updatedPs[port] > traffic.startPs[flow] ? 1 : 0);
      const pressure = (flows * traffic.rateBps[flow]) / traffic.wiring.rateBps[port];
      if (pressure <= highest) continue;
      highest = pressure;
      this.reason[flow] = Reason.AckQueue;
      this.port[flow] = port;
    }
  }

  private suspectPauses(flow: number, firstAckHop: number, ackHops: number): void {
    const { traffic } = this;
    const blamed = this.reason[flow] === Reason.NotSlow ? -1 : this.port[flow];
    let longestPs = PAUSED_SHARE * traffic.lostPs[flow];
    const dataHops = traffic.firstHop[flow + 1] - traffic.firstHop[flow];
    for (let hop = 0; hop < dataHops + ackHops - firstAckHop; hop++) {
      const isData = hop < dataHops;
      const port = isData ? traffic.hops[traffic.firstHop[flow] + hop] : this.ackPath[hop - dataHops + firstAckHop];
      if (this.counters.pausedPs[port] === 0) continue;
      const heldPs = this.heldPs(flow, port, isData);
      // Short pauses can build the queue whose marks then slow a flow for much longer.
      const builtQueue = port === blamed && this.pausedAt[flow] < 0 && 2 * heldPs > peakQueuePs(traffic.results, port);
      if (heldPs < longestPs && !builtQueue) continue;
      longestPs = Math.max(longestPs, heldPs);
      this.pausedAt[flow] = port;
    }
  }

  /** Only a port's total is known. It is taken to be spread over the period of its pauses, or over its flows. */
  private heldPs(flow: number, port: number, isData: boolean): number {
    const { traffic, counters } = this;
    const fromPs = counters.firstPausedPs[port] - 1;
    const toPs = lastPausedPs(traffic.results, port);
    const overlapPs = Math.min(toPs, traffic.endPs(flow)) - Math.max(fromPs, traffic.startPs[flow]);
    if (overlapPs <= 0) return 0;
    const share = Math.max(
      overlapPs / (toPs - fromPs),
      isData ? traffic.sendingPs[flow] / traffic.flowTimePs[port] : 0,
    );
    return Math.min(overlapPs, share * counters.pausedPs[port]);
  }

  private metLoss(flow: number, ackHops: number): boolean {
    const { traffic, counters } = this;
    if (traffic.results.jobs[traffic.job[flow]].counters.resent === 0) return false;
    const dropped = (port: number) => counters.drops[port] > 0;
    return !this.anyDrops || traffic.pathOf(flow).some(dropped) || this.ackPath.subarray(0, ackHops).some(dropped);
  }
}
