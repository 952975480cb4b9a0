import { LIMITS } from "../base/settings/limits.js";
import type { ExchangeJob } from "./exchange/exchange.js";
import type { FlowList } from "./flow-list.js";
import type { LoopPlan } from "./loops/loop-plan.js";
import type { RankPlan } from "./ranks/rank-plan.js";
import type { Background } from "./repeats.js";

/** A workload, placed on hosts. It is plain data. */
export interface Job {
  readonly name: string;
  readonly startPs: number;
  readonly lane: number;
  /** Empty, before the run, in a job of ranks or loops. */
  readonly flows: FlowList;
  readonly ranks?: RankPlan;
  readonly exchange?: ExchangeJob;
  readonly loop?: LoopPlan;
  readonly background?: Background;
}

export function iterationsOf({ ranks, exchange, loop }: Job): number {
  return ranks?.iterations ?? exchange?.frames ?? loop?.iterations ?? 1;
}

export function messagesOf({ flows, ranks, loop }: Job): number {
  return ranks?.messages ?? (loop ? loop.messages * loop.iterations : flows.count);
}

/** The flows known before the run; of a job that repeats a list, one iteration's. */
export function listedFlowsOf({ flows, loop }: Job): FlowList {
  return loop?.kind === "flows" ? loop.flows : flows;
}

export function plainFlowCountOf({ flows, ranks, loop, exchange }: Job): number | undefined {
  return (ranks ?? loop ?? exchange) ? undefined : flows.count;
}

export function probedJobOf({ name, startPs, flows, ranks, loop, exchange }: Job) {
  let afterPs = ranks || loop ? 0 : Number.POSITIVE_INFINITY;
  for (const ownPs of flows.startPs) if (ownPs < afterPs) afterPs = ownPs;
  return { name, firstStartPs: startPs + afterPs, flows: (ranks ?? loop ?? exchange?.plan) ? undefined : flows };
}

/** The hosts that may send or receive for it. */
export function activeHostsOf(job: Job): number[] {
  const { ranks, loop } = job;
  const server = ranks?.inNetwork?.server;
  if (ranks) return server === undefined ? [...ranks.nicHosts] : [...ranks.nicHosts, server];
  if (loop && loop.kind !== "flows") return [...loop.hosts, ...(loop.kind === "storage" ? loop.servers : [])];
  const { src, dst } = listedFlowsOf(job);
  const hosts = new Set(src);
  for (const host of dst) hosts.add(host);
  return [...hosts];
}

/** What the jobs send if all of them finish. */
export function payloadBytesOf(jobs: readonly Job[]): number {
  let totalBytes = 0;
  for (const { flows, ranks, loop } of jobs) {
    totalBytes += ranks?.bytes ?? (loop ? loop.bytes * loop.iterations : 0);
    for (const bytes of flows.bytes) totalBytes += bytes;
  }
  return totalBytes;
}

export function laneOf({ lane, flows }: Pick<Job, "lane" | "flows">, row: number): number {
  return flows.laneOffset ? (lane + flows.laneOffset[row]) % LIMITS.lanes : lane;
}
