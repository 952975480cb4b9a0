import { Samples, type Timeline } from "../fabric/samples.js";
import type { JobFlows } from "./job-flows.js";

const MOST_BINS = 256;

/** Each job's payload over time. There are no queues or pauses to record. */
export class ThroughputRecorder {
  private samples: Samples | undefined = undefined;
  private readonly row: Float64Array;

  constructor(
    private readonly jobs: readonly JobFlows[],
    private readonly firstBinPs: number,
  ) {
    this.row = new Float64Array(jobs.length);
  }

  /** Call it before anything happens at that time. */
  reach(atPs: number): void {
    this.samples ??= new Samples(atPs, Number.POSITIVE_INFINITY, this.firstBinPs, this.jobs.length, MOST_BINS);
    const { samples, jobs, row } = this;
    while (samples.nextPs <= atPs) {
      for (let job = 0; job < jobs.length; job++) row[job] = jobs[job].movedBytes(samples.nextPs);
      samples.append(row);
    }
  }

  /** The counters must be final. */
  finish(endPs: number, ports: number): Timeline {
    const { jobs } = this;
    this.reach(endPs);
    const { fromPs, intervalPs, count: bins, values } = (this.samples as Samples).until(endPs);
    const deliveredBytes = new Float64Array(values.length);
    jobs.forEach(({ counters }, job) => {
      for (let at = job, before = 0; at < values.length; at += jobs.length) {
        const sample = Math.round(values[at + jobs.length] ?? counters.deliveredBytes);
        const total = Math.max(before, Math.min(sample, counters.deliveredBytes));
        deliveredBytes[at] = total - before;
        before = total;
      }
    });
    const none = new Float32Array(bins * ports);
    return { startPs: fromPs, binPs: intervalPs, bins, peakQueueBytes: none, pausedPs: none, deliveredBytes };
  }
}
