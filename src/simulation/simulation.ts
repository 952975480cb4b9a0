import { payloadBytesOf } from "../workloads/flow-program.js";
import { BackgroundWatch } from "./background.js";
import type { Model } from "./model.js";
import { collectResults, type Ending, mergeSeries, type Results } from "./results.js";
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

/** One run in one thread: steps its shards through the same windows. */
export class Simulation {
  readonly model: Model;
  private reachedPs = 0;
  private activity = 0;
  private readonly totalBytes: number;
  private readonly background: BackgroundWatch;

  constructor(private readonly shards: readonly Shard[]) {
    this.model = shards[0].model;
    this.totalBytes = foregroundBytesOf(this.model);
    this.background = new BackgroundWatch(this.model, shards);
  }

  /** Handles about `budget` events, in whole windows. Returns false once the run is over. */
  advance(budget: number): boolean {
    const { shards, model } = this;
    const limit = this.events() + budget;
    do {
      const startPs = this.nextWindowPs();
      if (startPs > model.stopPs) return false;
      let mail: Mail[] | undefined;
      for (const shard of shards) {
        const sent = shard.runWindow(startPs);
        if (sent) mail = [...(mail ?? []), sent];
      }
      if (mail) for (const shard of shards) shard.deliver(mail);
      const before = this.activity;
      this.activity = 0;
      for (const shard of shards) this.activity += shard.activity;
      for (const shard of shards) shard.endWindow(startPs, this.activity === before);
      this.reachedPs = startPs + model.partitions.windowPs;
      this.background.afterWindow(this.reachedPs);
    } while (this.events() < limit);
    return true;
  }

  progress(): Progress {
    const deliveredBytes = this.shards.reduce((sum, shard) => sum + shard.deliveredBytes, 0);
    return { nowPs: this.reachedPs, done: deliveredBytes / Math.max(1, this.totalBytes) };
  }

  /** Ends the run where it stands. Call it once. */
  finish(): Results {
    const results = collectResults(
      this.model,
      this.shards.map((shard) => shard.results()),
      endingIfUnfinished(this.model, this.reachedPs, this.nextWindowPs()),
    );
    return { ...results, ...mergeSeries(this.shards.map((shard) => shard.series(results.endPs))) };
  }

  private nextWindowPs(): number {
    let nextPs = Number.POSITIVE_INFINITY;
    for (const shard of this.shards) nextPs = Math.min(nextPs, shard.nextWindowPs());
    return nextPs;
  }

  private events(): number {
    let events = 0;
    for (const shard of this.shards) events += shard.events;
    return events;
  }
}
