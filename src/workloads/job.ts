import { LIMITS } from "../base/settings/limits.js";
import type { FlowList } from "./flow-list.js";

/** What makes a job repeat until the others finish. */
export interface Background {
  /** More would pass the limit on messages. */
  readonly mostIterations: number;
  /** Where it runs without the others. */
  readonly iterations?: number;
}

/** What a workload has prepared for its program. Each traffic model adds its own fields, all plain data. */
export interface JobTraffic {
  /** Names its traffic model. */
  readonly kind: string;
  /** By rank. Empty for a list of flows. */
  readonly hosts: readonly number[];
  readonly iterations: number;
  /** In all iterations. */
  readonly messages: number;
  readonly totalBytes: number;
}

/** A workload, placed on hosts. It is plain data. */
export interface Job<Own extends JobTraffic = JobTraffic> {
  readonly name: string;
  readonly startPs: number;
  readonly lane: number;
  /** Empty, before the run, unless its traffic model lists its messages. */
  readonly flows: FlowList;
  readonly traffic: Own;
  readonly background?: Background;
}

/** Makes a function that gives a job's traffic if it is of that kind. */
export function narrowTo<Own extends JobTraffic>(kind: Own["kind"]) {
  return ({ traffic }: Job) => (traffic.kind === kind ? (traffic as Own) : undefined);
}

/** What the jobs send if all of them finish. */
export const payloadBytesOf = (jobs: readonly Job[]) => jobs.reduce((sum, { traffic }) => sum + traffic.totalBytes, 0);

export function laneOf({ lane, flows }: Pick<Job, "lane" | "flows">, row: number): number {
  return flows.laneOffset ? (lane + flows.laneOffset[row]) % LIMITS.lanes : lane;
}
