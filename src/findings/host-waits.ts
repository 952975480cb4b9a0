import { BIT_PS } from "../base/settings/units.js";
import type { Job } from "../workloads/job.js";
import { storageOf } from "../workloads/loops/loop-traffic.js";
import { NOTICE_BYTES } from "../workloads/loops/storage.js";
import type { Traffic } from "./traffic.js";

/** Whether the flow's job is paced so that it had to lose most of the time that it did. */
export function isHeldByThrottle(traffic: Traffic, flow: number): boolean {
  const { job } = traffic.results.jobs[traffic.job[flow]];
  const waitPs = pacedPs(job, job.flows.bytes[traffic.row[flow]]) - traffic.alonePs[flow];
  return 2 * waitPs > traffic.lostPs[flow];
}

/** The pieces of a request share the throttle. In a trace the request's size is not known, so this is a lower bound. */
function pacedPs(job: Job, bytes: number): number {
  const loop = storageOf(job);
  if (!loop || bytes <= NOTICE_BYTES) return 0;
  return (("ranks" in loop.requests ? bytes : loop.requests.bytes) * BIT_PS) / loop.throttleBps;
}

/** Those of `flows` that lost most of their time waiting for their host to start them, one each `fabric.host.gap`. */
export function heldByGap(traffic: Traffic, flows: readonly number[]): number[] {
  const { model, jobs } = traffic.results;
  if (flows.length === 0 || !model.framing.host) return [];
  const { gapPs } = model.framing.host;
  const waitPs = new Float64Array(traffic.count);
  const nextPs = jobs.map(() => new Map<number, number>());
  for (let flow = 0; flow < traffic.count; flow++) {
    const job = traffic.job[flow];
    if (!model.transports[job].framing.host || traffic.wiring.isNvLink(traffic.firstPort(flow))) continue;
    const src = jobs[job].job.flows.src[traffic.row[flow]];
    const startPs = Math.max(traffic.startPs[flow], nextPs[job].get(src) ?? 0);
    nextPs[job].set(src, startPs + gapPs);
    waitPs[flow] = startPs - traffic.startPs[flow];
  }
  return flows.filter((flow) => 2 * waitPs[flow] > traffic.lostPs[flow]);
}
