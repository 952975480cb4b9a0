import { getOrCreate } from "../base/collections/maps.js";
import { emptyJobCounters } from "../fabric/counters.js";
import { Preparation } from "../fabric/framing.js";
import type { Program } from "../fabric/messaging.js";
import type { FastestPaths } from "../routing/paths.js";
import type { FlowPath } from "../transport/congestion-control.js";
import type { Transport } from "../transport/transport.js";
import type { PathRules } from "./connection-paths.js";
import { type Limits, PathTiming } from "./timing.js";

/** What stands in for a job's balancer and congestion control. */
export interface FlowRules extends PathRules {
  /** The most that a flow's rate and window can be. */
  limitsOn(path: FlowPath): Limits;
}

/** What the streams of one job have in common. */
export class JobFlows {
  readonly counters = emptyJobCounters();
  program!: Program;
  /** By the ids of the paths there and back. */
  private readonly timings = new Map<number, Map<number, PathTiming>>();
  private readonly preparation: Preparation | undefined;
  /** The payload that had left its senders at `sincePs`, and the rate of the streams that are moving. */
  private bytes = 0;
  private sincePs = 0;
  private rate = 0;
  private moving = 0;

  constructor(
    readonly index: number,
    readonly transport: Transport,
    readonly rules: FlowRules,
  ) {
    const { host } = transport.framing;
    this.preparation = host && new Preparation(host);
  }

  timingOn(there: FastestPaths, back: FastestPaths): PathTiming {
    const byBack = getOrCreate(this.timings, there.id, () => new Map<number, PathTiming>());
    return getOrCreate(byBack, back.id, () => new PathTiming(this.transport, this.rules.limitsOn, there, back));
  }

  /** Returns when a message for the network that is posted now may leave. */
  prepare(src: number, bytes: number, nowPs: number): number {
    return this.preparation?.add(src, bytes, nowPs) ?? nowPs;
  }

  /** For progress and charts. The counters hold the exact totals. */
  movedBytes(atPs: number): number {
    return this.bytes + this.rate * (atPs - this.sincePs);
  }

  /** One stream's rate of payload has changed. */
  changeRate(atPs: number, from: number, to: number): void {
    this.bytes += this.rate * Math.max(0, atPs - this.sincePs) + (to - from) * Math.max(0, this.sincePs - atPs);
    this.sincePs = Math.max(this.sincePs, atPs);
    this.moving += Math.sign(to) - Math.sign(from);
    this.rate = this.moving === 0 ? 0 : this.rate + to - from;
  }
}
