import type { OpenFlow } from "../fabric/messaging.js";
import type { ShardResults } from "../simulation/shard.js";
import { framesOf } from "./exchange/exchange.js";
import { emptyTimes, type FlowTimes } from "./flow-list.js";
import type { Job } from "./job.js";
import { flowsOfHosts, type HostLog } from "./loops/loop-program.js";
import type { RankLog } from "./ranks/rank-log.js";
import { flowsOfRanks } from "./ranks/rank-program.js";

interface JobRecords {
  /** With the flows and iterations that it had. */
  readonly job: Job;
  readonly times: FlowTimes;
  readonly logs?: readonly RankLog[];
  readonly hostLogs?: readonly HostLog[];
  rowOf(flow: OpenFlow): number;
}

/** Puts together what the shards recorded of one job. */
export function mergeJob(job: Job, index: number, parts: readonly ShardResults[]) {
  const iterations = Math.max(1, ...parts.map(({ repeats }) => repeats[index].begun));
  const records = mergeRecords(
    job,
    parts.map((part) => part.records[index]),
    iterations,
  );
  const { times, logs = [] } = records;
  let startPs = Number.POSITIVE_INFINITY;
  let endPs = 0;
  let finished = 0;
  for (let row = 0; row < times.startPs.length; row++) {
    if (times.startPs[row] < startPs) startPs = times.startPs[row];
    if (Number.isNaN(times.endPs[row])) continue;
    endPs = Math.max(endPs, times.endPs[row]);
    finished++;
  }
  for (const log of logs) {
    if (log.startPs < startPs) startPs = log.startPs;
    if (log.endPs > endPs) endPs = log.endPs;
  }
  // A loop that is pausing has more to do, unless it has been told to stop.
  const isPausing = parts.some(({ jobs, repeats }) => jobs[index].pendingTimers > 0 && repeats[index].limit > 0);
  const isDone =
    finished === times.endPs.length && logs.every((log) => !Number.isNaN(log.endPs)) && !(job.loop && isPausing);
  return { ...records, iterations, startPs, endPs, finished, isDone };
}

function mergeRecords(given: Job, parts: ShardResults["records"], iterations: number): JobRecords {
  const job = given.background ? withIterations(given, iterations) : given;
  const { ranks, loop } = job;
  if (loop) {
    const hostLogs = (parts as HostLog[][]).flat().sort((a, b) => a.host - b.host);
    const { flows, times, firstRows } = flowsOfHosts(hostLogs, job.startPs);
    return { job: { ...job, flows }, times, hostLogs, rowOf: ({ src, tag }) => (firstRows.get(src) as number) + tag };
  }
  if (!ranks) return { job, times: mergeTimes(parts as FlowTimes[], job.flows.count), rowOf: ({ tag }) => tag };
  const logs = ranks.hosts.map((_, rank) => (parts as RankLog[][]).flatMap((part) => part[rank] ?? [])[0]);
  const { flows, times, firstRows } = flowsOfRanks(ranks, logs, job.startPs);
  return { job: { ...job, flows }, times, logs, rowOf: ({ src, tag }) => (firstRows.get(src) as number) + tag };
}

function withIterations(job: Job, iterations: number): Job {
  const { ranks, exchange, flows } = job;
  if (ranks) return { ...job, ranks: { ...ranks, iterations } };
  if (!exchange) return job;
  return {
    ...job,
    exchange: { ...exchange, frames: iterations },
    flows: framesOf(flows, flows.count / exchange.frames, iterations),
  };
}

function mergeTimes(parts: readonly FlowTimes[], count: number): FlowTimes {
  if (parts.length === 1 && parts[0].startPs.length === count) return parts[0];
  const merged = { ...emptyTimes(count), ackedBytes: parts[0].ackedBytes && new Float64Array(count) };
  for (const { startPs, endPs, ackedBytes } of parts) {
    startPs.forEach((atPs, row) => {
      if (Number.isNaN(atPs)) return;
      merged.startPs[row] = atPs;
      merged.endPs[row] = endPs[row];
      if (merged.ackedBytes && ackedBytes) merged.ackedBytes[row] = ackedBytes[row];
    });
  }
  return merged;
}
