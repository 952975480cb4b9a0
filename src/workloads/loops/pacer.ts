import { RandomStream } from "../../base/random.js";
import type { Pauses } from "./loop-traffic.js";

/** One rank's pauses. They depend only on the seed, the job's name and the rank. */
export class Pacer {
  private readonly random: RandomStream;

  constructor(
    private readonly pauses: Pauses,
    job: string,
    rank: number,
  ) {
    this.random = new RandomStream(pauses.seed, "pauses", job, rank);
  }

  firstPs(): number {
    return this.pauses.stagger ? Math.floor(this.random.uniform() * this.pauses.intervalPs) : 0;
  }

  nextPs(): number {
    const { intervalPs, jitter } = this.pauses;
    return intervalPs === 0 ? 0 : Math.round(intervalPs * (1 + jitter * (2 * this.random.uniform() - 1)));
  }
}
