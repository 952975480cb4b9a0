import type { Balancer } from "./balancer.js";
import type { CongestionControl, FlowPath, NetworkSupport } from "./congestion-control.js";
import type { Framing } from "./framing.js";

export interface EcnThresholds {
  readonly kminBytes: number;
  readonly kmaxBytes: number;
  readonly pmax: number;
}

/** What the flows of one job have in common when their paths are alike. */
export interface PathPlan {
  readonly timeoutPs: number;
  createControl(): CongestionControl;
}

/** How one job's packets are framed, routed, marked, acknowledged and paced. */
export interface Transport {
  readonly jobName: string;
  readonly congestionName: string;
  /** With the congestion control's header. */
  readonly framing: Framing;
  readonly support: NetworkSupport;
  readonly balancer: Balancer;
  /** ACKs wait with data everywhere; or ignore pauses at their own NIC; or take the control queue everywhere. */
  readonly ackPriority: "data" | "nic" | "control";
  readonly pacing: boolean;
  /** Replaces each path's own round trip. */
  readonly baseRttPs: number | undefined;
  /** Replaces the timeout that follows from the path and the buffers. */
  readonly timeoutPs: number | undefined;
  readonly retries: number;
  readonly nackIntervalPs: number;
  ecnAt(rateBps: number): EcnThresholds | undefined;
  /** Returns what makes the congestion control of each flow on such a path. */
  controlFor(path: FlowPath): () => CongestionControl;
}
