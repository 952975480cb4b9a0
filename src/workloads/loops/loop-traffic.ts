/** Jobs whose hosts each repeat an operation and a pause, and whose messages are known only as they run. It is plain data. */

import { flag, share, time, toPs, withDefault } from "../../base/settings/schema.js";
import type { FlowList } from "../flow-list.js";
import { type JobTraffic, narrowTo } from "../job.js";
import { iterationsField, type SettingsOf } from "../workload.js";
import type { IoTrace } from "./io-trace.js";

export const loopFields = () => ({
  interval: withDefault(time(), "0us", "The pause after an operation ends"),
  ...iterationsField(),
  jitter: withDefault(share(), 0.05, "Each pause varies by up to this share, either way"),
  stagger: withDefault(flag(), true, "Each rank starts at a random time within one interval"),
});

export type LoopSettings = SettingsOf<ReturnType<typeof loopFields>>;

export interface Pauses {
  readonly seed: number;
  readonly intervalPs: number;
  /** Each pause varies by up to this share, either way. */
  readonly jitter: number;
  /** Whether each rank starts at a random time within one interval. */
  readonly stagger: boolean;
}

export function pausesOf(settings: LoopSettings, seed: number): Pauses {
  return { seed, intervalPs: toPs(settings.interval), jitter: settings.jitter, stagger: settings.stagger };
}

export interface NeighboursTraffic extends JobTraffic {
  readonly kind: "neighbours";
  readonly pattern: "pairs" | "stencil";
  /** By rank: the ranks to each of which it sends a message. They send as many back. */
  readonly neighbours: readonly (readonly number[])[];
  readonly messageBytes: number;
  readonly pauses: Pauses;
}

export interface StorageTraffic extends JobTraffic {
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

export const storageOf = narrowTo<StorageTraffic>("storage");

export interface RepeatedFlowsTraffic extends JobTraffic {
  readonly kind: "repeated-flows";
  readonly flows: FlowList;
  /** From a flow's start to its next. */
  readonly periodPs: number;
  /** Whether it also waits for its own end. */
  readonly isClosed: boolean;
}
