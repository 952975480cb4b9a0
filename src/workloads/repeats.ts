import { InputError, quote } from "../base/settings/errors.js";
import type { Job } from "./job.js";

/** Counts one job's iterations on the local hosts, and tells them when to stop. */
export class Repeats {
  /** By the host that is furthest on. */
  begun = 0;
  limit: number;

  constructor(private readonly job: Job) {
    this.limit = job.background ? (job.background.iterations ?? Number.POSITIVE_INFINITY) : job.traffic.iterations;
  }

  /** Returns whether a host may begin this iteration, counted from 0. */
  begin(iteration: number): boolean {
    if (iteration >= this.limit) return false;
    const { name, background } = this.job;
    if (background && iteration >= background.mostIterations) {
      throw new InputError(
        `The background job ${quote(name)} passed the limit on messages after ${iteration} iterations. Give it larger messages or a longer interval, or shorten the other jobs.`,
      );
    }
    if (iteration >= this.begun) this.begun = iteration + 1;
    return true;
  }
}
