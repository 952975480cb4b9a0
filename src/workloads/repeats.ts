import { InputError, quote } from "../base/settings/errors.js";

/** What makes a job repeat until the others finish. */
export interface Background {
  /** More would pass the limit on messages. */
  readonly mostIterations: number;
  /** Where it runs without the others. */
  readonly iterations?: number;
}

/** Counts one job's iterations on the local hosts, and tells them when to stop. */
export class Repeats {
  /** By the host that is furthest on. */
  begun = 0;
  limit: number;

  constructor(
    iterations: number,
    private readonly job: { readonly name: string; readonly background?: Background },
  ) {
    this.limit = job.background ? (job.background.iterations ?? Number.POSITIVE_INFINITY) : iterations;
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
