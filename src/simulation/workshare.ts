/** How much work a model holds, and how to share it among threads. All of it is estimated, and none changes a result. */
import { dataWireBytes } from "../network/framing.js";
import { BIT_PS } from "../settings/units.js";
import { tiersOf } from "../topology/d-mod-k.js";
import { listedFlowsOf, payloadBytesOf } from "../workloads/flow-program.js";
import type { Model } from "./model.js";

/** Threads meet after each window, so each needs about this many events in one. */
const EVENTS_PER_THREAD_AND_WINDOW = 500;
/** A thread takes some tenths of a second to start and warm up, so each needs this many hops of data packets. */
const HOPS_PER_THREAD = 4e6;
const MOST_AUTOMATIC_THREADS = 16;

/** By node: the payload that a host sends, and that it receives. */
function hostBytes({ experiment: { jobs, topology } }: Model) {
  const [sent, received] = [0, 0].map(() => new Float64Array(topology.nodes.length));
  for (const job of jobs) {
    const { ranks, loop } = job;
    const flows = listedFlowsOf(job);
    for (let row = 0; row < flows.count; row++) {
      sent[flows.src[row]] += flows.bytes[row] + 1;
      received[flows.dst[row]] += flows.bytes[row] + 1;
    }
    const senders = (ranks ?? loop)?.hosts ?? [];
    const receivers = loop?.kind === "storage" ? loop.servers : senders;
    const bytes = senders.length > 0 ? payloadBytesOf([job]) + 1 : 0;
    for (const host of senders) sent[host] += bytes / senders.length;
    for (const host of receivers) received[host] += bytes / receivers.length;
  }
  return { sent, received };
}

/** Links that data packets cross, if each takes a longest path. */
export function hopsOf({ packets, routes }: Model): number {
  return packets * (routes.longestPathSwitches + 1);
}

/** The most threads that are each worth their cost. */
export function usefulThreads(model: Model): number {
  const { framing, partitions, routes } = model;
  const { sent, received } = hostBytes(model);
  // As many links are busy as there would be if each carried what the busiest does.
  const totalBytes = sent.reduce((sum, bytes) => sum + bytes, 0);
  const mostBytes = sent.reduce((most, bytes, host) => Math.max(most, bytes, received[host]), 1);
  const packetPs = (dataWireBytes(framing.mtuBytes, framing) * BIT_PS) / routes.wiring.rateBps[0];
  const eventsPerWindow =
    (totalBytes / mostBytes) * (partitions.windowPs / packetPs) * 2 * (routes.longestPathSwitches + 1);
  const threads = Math.min(eventsPerWindow / EVENTS_PER_THREAD_AND_WINDOW, hopsOf(model) / HOPS_PER_THREAD);
  return Math.max(1, Math.min(Math.floor(threads), partitions.count, MOST_AUTOMATIC_THREADS));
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
