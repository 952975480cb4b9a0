/** How much work a model holds, and how to share it among threads. All of it is estimated, and none changes a result. */

import { BIT_PS } from "../../base/settings/units.js";
import { tiersOf } from "../../routing/static/d-mod-k.js";
import type { Job } from "../../workloads/job.js";
import { listedFlowsOf, modelOf, unlistedSendersOf } from "../../workloads/traffic.js";
import type { Model } from "../model.js";

/** Threads meet after each round, so each needs about this many events in one. */
const EVENTS_PER_THREAD_AND_ROUND = 500;
/** A thread takes some tenths of a second to start and warm up, so each needs this many hops of data packets. */
const HOPS_PER_THREAD = 4e6;

/** By node: the payload that a host sends, and that it receives. */
function hostBytes({ experiment: { jobs, topology } }: Model) {
  const [sent, received] = [0, 0].map(() => new Float64Array(topology.nodes.length));
  for (const job of jobs) {
    const flows = listedFlowsOf(job);
    for (let row = 0; row < flows.count; row++) {
      sent[flows.src[row]] += flows.bytes[row] + 1;
      received[flows.dst[row]] += flows.bytes[row] + 1;
    }
    const senders = unlistedSendersOf(job);
    const receivers = modelOf(job).servers?.(job.traffic) ?? senders;
    const bytes = job.traffic.totalBytes + 1;
    for (const host of senders) sent[host] += bytes / senders.length;
    for (const host of receivers) received[host] += bytes / receivers.length;
  }
  return { sent, received };
}

/** How long a job's flows keep arriving: twice the span of the middle half, which a few stragglers do not stretch. */
function arrivalsPs(job: Job): number {
  const startsPs = listedFlowsOf(job).startPs.filter(Number.isFinite).sort();
  const quarter = startsPs.length >> 2;
  return quarter === 0 ? 0 : 2 * (startsPs[3 * quarter] - startsPs[quarter]);
}

export interface Work {
  /** The part of the traffic that the hosts' links can carry before the stop time. */
  readonly share: number;
  /** Links that its data packets cross, if each takes a longest path. */
  readonly hops: number;
  /** The most threads that are each worth their cost. */
  readonly usefulThreads: number;
}

export function workOf(model: Model): Work {
  const { experiment, packets, partitions, routes, stopPs } = model;
  const { wiring } = routes;
  const bytesPerPs = new Float64Array(experiment.topology.nodes.length);
  wiring.nodeOf.forEach((node, port) => {
    bytesPerPs[node] += wiring.rateBps[port] / BIT_PS;
  });
  let share = 1;
  let lastsPs = experiment.jobs.reduce((most, job) => Math.max(most, arrivalsPs(job)), partitions.lookaheadPs);
  for (const byHost of Object.values(hostBytes(model))) {
    let [total, inTime] = [0, 0];
    byHost.forEach((bytes, host) => {
      if (bytes === 0) return;
      total += bytes;
      inTime += Math.min(bytes, bytesPerPs[host] * stopPs);
      lastsPs = Math.max(lastsPs, bytes / bytesPerPs[host]);
    });
    if (inTime < total) share = Math.min(share, inTime / total);
  }
  const hops = share * packets * (routes.longestPathSwitches + 1);
  // Each hop has its ACK's.
  const eventsPerRound = (2 * hops * partitions.lookaheadPs) / Math.max(1, Math.min(lastsPs, stopPs));
  const threads = Math.min(eventsPerRound / EVENTS_PER_THREAD_AND_ROUND, hops / HOPS_PER_THREAD, partitions.count);
  return { share, hops, usefulThreads: Math.max(1, Math.floor(threads)) };
}

/**
 * By partition: its thread. Each tier is cut into runs of equal work, so that all threads have their share whichever tier is
 * busy, and a pod's packets mostly stay in one thread.
 */
export function shareOut(model: Model, threads: number): Int32Array {
  const { wiring } = model.routes;
  const { count, of } = model.partitions;
  const { sent, received } = hostBytes(model);
  const tierOf = tiersOf(wiring);
  // Each node passes its traffic evenly to the tier above.
  const bytes = sent.map((own, node) => own + received[node]);
  const work = new Float64Array(count);
  const tiers = new Int32Array(count).fill(2 ** 30);
  for (const node of [...tierOf.keys()].sort((a, b) => tierOf[a] - tierOf[b])) {
    const above = wiring.portsOf(node).filter((port) => tierOf[wiring.neighbourOf(port)] > tierOf[node]);
    for (const port of above) bytes[wiring.neighbourOf(port)] += bytes[node] / above.length;
    work[of[node]] += bytes[node] + 1e-9;
    tiers[of[node]] = Math.min(tiers[of[node]], tierOf[node]);
  }

  const owners = new Int32Array(count);
  for (const tier of new Set(tiers)) {
    const members = [...tiers.keys()].filter((partition) => tiers[partition] === tier);
    const total = members.reduce((sum, partition) => sum + work[partition], 0);
    let before = 0;
    for (const partition of members) {
      owners[partition] = Math.min(threads - 1, Math.floor((threads * (before + work[partition] / 2)) / total));
      before += work[partition];
    }
  }
  return owners;
}
