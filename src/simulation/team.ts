import { emptyJobCounters, type JobCounters } from "../network/counters.js";
import { BackgroundWatch } from "./background.js";
import type { Model } from "./model.js";
import type { Ending } from "./results.js";
import type { Mail, Shard } from "./shard.js";
import { endingIfUnfinished } from "./simulation.js";

/** The shards of one run, each in a thread of its own. */
export interface Team {
  readonly size: number;
  readonly index: number;
  /** Gives the figures and mail to the other members, and waits for theirs. `figures` of the answer are by member. */
  meet(
    figures: Float64Array,
    mail: Mail | undefined,
  ): { readonly figures: readonly Float64Array[]; readonly mail: readonly Mail[] };
}

/** What each member tells the others after a window. */
const enum Figure {
  /** The first window in which it has work, or for which it has sent some. */
  NextPs,
  Activity,
  WantsStop,
  /** Where there are background jobs, each job's counters and the iterations that it has begun follow. */
  Count,
}

const WATCHED = ["pendingTimers", "openMessages", "data", "deliveredBytes"] as const;

/** How many figures a member has. */
export function figureCount({ experiment: { jobs } }: Model): number {
  return Figure.Count + (jobs.some(({ background }) => background) ? jobs.length * (WATCHED.length + 1) : 0);
}

/** Steps one shard through the same windows as the rest of its team. It does what `Simulation` does for several. */
export class Member {
  reachedPs = 0;
  private nextPs = 0;
  private activity = 0;
  private readonly figures: Float64Array;
  /** By member: what is known of its jobs. */
  private readonly standings: Pick<Shard, "counters" | "repeats">[];

  constructor(
    private readonly shard: Shard,
    private readonly team: Team,
  ) {
    this.figures = new Float64Array(figureCount(shard.model));
    this.standings = Array.from({ length: team.size }, (_, member) =>
      member === team.index
        ? shard
        : { counters: shard.counters.map(emptyJobCounters), repeats: structuredClone(shard.repeats) },
    );
  }

  /** Runs to the end, or until `wantsStop` is true in any member. It is asked after each window. */
  run(wantsStop: () => boolean): Ending {
    const { shard } = this;
    const { model } = shard;
    const background = new BackgroundWatch(model, this.standings);
    let stops = this.meet(undefined, false);
    while (!stops && this.nextPs <= model.stopPs) {
      const startPs = this.nextPs;
      const before = this.activity;
      const mail = shard.runWindow(startPs);
      this.reachedPs = startPs + model.partitions.windowPs;
      stops = this.meet(mail, wantsStop());
      shard.endWindow(startPs, this.activity === before);
      background.afterWindow(this.reachedPs);
    }
    return endingIfUnfinished(model, this.reachedPs, this.nextPs);
  }

  private meet(own: Mail | undefined, wantsStop: boolean): boolean {
    const { shard, figures } = this;
    figures[Figure.NextPs] = Math.min(shard.nextWindowPs(), own?.records.firstWindowPs ?? Number.POSITIVE_INFINITY);
    figures[Figure.Activity] = shard.activity;
    figures[Figure.WantsStop] = Number(wantsStop);
    for (let at: number = Figure.Count, job = 0; at < figures.length; job++) {
      for (const key of WATCHED) figures[at++] = shard.counters[job][key];
      figures[at++] = shard.repeats[job].begun;
    }

    const met = this.team.meet(figures, own);
    let stops = false;
    this.nextPs = Number.POSITIVE_INFINITY;
    this.activity = 0;
    met.figures.forEach((theirs, member) => {
      this.nextPs = Math.min(this.nextPs, theirs[Figure.NextPs]);
      this.activity += theirs[Figure.Activity];
      stops ||= theirs[Figure.WantsStop] === 1;
      const { counters, repeats } = this.standings[member];
      for (let at: number = Figure.Count, job = 0; at < theirs.length; job++) {
        for (const key of WATCHED) (counters[job] as JobCounters)[key] = theirs[at++];
        repeats[job].begun = theirs[at++];
      }
    });
    const mail = own ? [own, ...met.mail] : met.mail;
    if (mail.length > 0) shard.deliver(mail);
    // Signals set timers, which the figures did not know of.
    return mail.some(({ signals }) => signals.length > 0) ? this.meet(undefined, stops) : stops;
  }
}
