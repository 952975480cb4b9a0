import { payloadBytesOf } from "../workloads/job.js";
import type { Model } from "./model.js";
import { collectResults, type Ending, mergeSeries, type Results } from "./results.js";
import { Member } from "./running/team.js";
import type { Mail, Shard } from "./shard.js";

export interface Progress {
  /** Simulated time. */
  readonly nowPs: number;
  /** The share of all payload that has been delivered, but for background jobs'. */
  readonly done: number;
}

export function foregroundBytesOf({ experiment }: Model): number {
  return payloadBytesOf(experiment.jobs.filter((job) => !job.background));
}

export function endingIfUnfinished({ stopPs }: Model, reachedPs: number, nextPs: number): Ending {
  if (nextPs <= stopPs) return { cause: "interrupted", atPs: reachedPs };
  if (nextPs !== Number.POSITIVE_INFINITY || reachedPs > stopPs) return { cause: "stopped", atPs: stopPs };
  return { cause: "stuck", atPs: reachedPs };
}

const NO_MAIL: readonly Mail[] = [];

/** One run in one thread. Several shards take turns here as they would run side by side on threads. */
export class Simulation {
  readonly model: Model;
  private readonly members: readonly Member[];
  private readonly figures: readonly Float64Array[];
  private readonly totalBytes: number;

  constructor(private readonly shards: readonly Shard[]) {
    this.model = shards[0].model;
    this.members = shards.map((shard, index) => new Member(shard, index, shards.length));
    this.figures = this.members.map(({ figures }) => figures);
    this.totalBytes = foregroundBytesOf(this.model);
  }

  /** Handles about `budget` events, in whole windows. Returns false once the run is over. */
  advance(budget: number): boolean {
    const { members, figures } = this;
    const [first] = members;
    const limit = this.events() + budget;
    do {
      if (first.isOver) return false;
      let mail = NO_MAIL;
      for (const member of members) {
        const sent = member.work(false);
        if (sent) mail = [...mail, sent];
      }
      for (const member of members) member.hear(figures, mail);
    } while (!first.isLevel || this.events() < limit);
    return true;
  }

  progress(): Progress {
    const deliveredBytes = this.shards.reduce((sum, shard) => sum + shard.deliveredBytes, 0);
    return { nowPs: this.members[0].reachedPs, done: deliveredBytes / Math.max(1, this.totalBytes) };
  }

  /** Ends the run where it stands. Call it once. */
  finish(): Results {
    const [{ reachedPs, nextPs }] = this.members;
    const results = collectResults(
      this.model,
      this.shards.map((shard) => shard.results()),
      endingIfUnfinished(this.model, reachedPs, nextPs),
    );
    return { ...results, ...mergeSeries(this.shards.map((shard) => shard.series(results.endPs))) };
  }

  private events(): number {
    let events = 0;
    for (const shard of this.shards) events += shard.events;
    return events;
  }
}
