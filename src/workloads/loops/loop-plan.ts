/** Jobs whose hosts each repeat an operation and a pause, and whose messages are known only as they run. It is plain data. */
import type { FlowList } from "../flow-list.js";
import type { IoTrace } from "./io-trace.js";

export interface Pauses {
  readonly seed: number;
  readonly intervalPs: number;
  /** Each pause varies by up to this share, either way. */
  readonly jitter: number;
  /** Whether each rank starts at a random time within one interval. */
  readonly stagger: boolean;
}

interface Common {
  /** By rank. */
  readonly hosts: readonly number[];
  readonly iterations: number;
  /** In one iteration. */
  readonly messages: number;
  readonly bytes: number;
}

export interface NeighboursPlan extends Common {
  readonly kind: "pairs" | "stencil";
  /** By rank: the ranks to each of which it sends a message. They send as many back. */
  readonly neighbours: readonly (readonly number[])[];
  readonly messageBytes: number;
  readonly pauses: Pauses;
}

export interface StoragePlan extends Common {
  readonly kind: "storage";
  readonly servers: readonly number[];
  readonly requests: IoTrace | { readonly bytes: number; readonly isWrite: boolean; readonly burst: number };
  /** The servers of one request, where no layout says. */
  readonly stripes: number;
  readonly pauses: Pauses;
  /** Each is Infinity where there is no limit. */
  readonly drainBps: number;
  readonly throttleBps: number;
}

export interface RepeatedFlowsPlan extends Common {
  readonly kind: "flows";
  readonly flows: FlowList;
  /** From a flow's start to its next. */
  readonly periodPs: number;
  /** Whether it also waits for its own end. */
  readonly isClosed: boolean;
}

export type LoopPlan = NeighboursPlan | StoragePlan | RepeatedFlowsPlan;
