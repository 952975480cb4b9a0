import { emptyJobCounters, type JobCounters } from "../../fabric/counters.js";
import type { Model } from "../model.js";
import type { Mail, Shard } from "../shard.js";
import { BackgroundWatch } from "./background.js";

/** What each member tells the others in a round. */
const enum Figure {
  /** The first window in which it has work, or for which it has sent some. */
  NextPs,
  Activity,
  WantsStop,
  /** Where there are background jobs and other members, each job's counters and the iterations that it has begun follow. */
  Count,
}

const WATCHED = ["pendingTimers", "openMessages", "data", "deliveredBytes"] as const;

/** How many figures each member of a team has. */
export function figureCount({ experiment: { jobs } }: Model, teamSize: number): number {
  const isWatched = teamSize > 1 && jobs.some(({ background }) => background);
  return Figure.Count + (isWatched ? jobs.length * (WATCHED.length + 1) : 0);
}

/**
 * Steps one shard through the same windows as the rest of its team, which may be in other threads. In each round all members
 * `work`, and then each must `hear` the figures and mail of all. So all take the same decisions.
 */
export class Member {
  readonly figures: Float64Array;
  reachedPs = 0;
  nextPs = 0;
  /** False at first and after signals, whose timers the figures did not know of. The next round then runs no window. */
  isAgreed = false;
  private stops = false;
  /** Of the last window; negative before the first. */
  private startPs = -1;
  private activity = 0;
  /** By member: what is known of its jobs. */
  private readonly standings: Pick<Shard, "counters" | "repeats">[];
  private readonly background: BackgroundWatch;

  constructor(
    private readonly shard: Shard,
    index: number,
    teamSize: number,
  ) {
    this.figures = new Float64Array(figureCount(shard.model, teamSize));
    this.standings = Array.from({ length: teamSize }, (_, member) =>
      member === index
        ? shard
        : { counters: shard.counters.map(emptyJobCounters), repeats: structuredClone(shard.repeats) },
    );
    this.background = new BackgroundWatch(shard.model, this.standings);
  }

  /** Whether the run could be ended here, with all partitions at one time. */
  get isLevel(): boolean {
    return this.isAgreed && !this.shard.isAhead;
  }

  get isOver(): boolean {
    return (this.stops && this.isLevel) || (this.isAgreed && this.nextPs > this.shard.model.stopPs);
  }

  /** Runs the next window, and sets `figures`. With `wantsStop`, the run ends as soon as it is level. */
  work(wantsStop: boolean): Mail | undefined {
    const { shard, figures } = this;
    let mail: Mail | undefined;
    if (this.isAgreed) {
      this.startPs = this.nextPs;
      mail = shard.runWindow(this.startPs);
    }
    figures[Figure.NextPs] = shard.nextWindowPs();
    if (mail) figures[Figure.NextPs] = Math.min(figures[Figure.NextPs], mail.records.firstWindowPs);
    figures[Figure.Activity] = shard.activity;
    figures[Figure.WantsStop] = wantsStop ? 1 : 0;
    for (let at: number = Figure.Count, job = 0; at < figures.length; job++) {
      for (const key of WATCHED) figures[at++] = shard.counters[job][key];
      figures[at++] = shard.repeats[job].begun;
    }
    return mail;
  }

  /** `figures` are by member. They and `mail` include this member's own. */
  hear(figures: readonly Float64Array[], mail: readonly Mail[]): void {
    const { shard } = this;
    let nextPs = Number.POSITIVE_INFINITY;
    let activity = 0;
    for (let member = 0; member < figures.length; member++) {
      const theirs = figures[member];
      nextPs = Math.min(nextPs, theirs[Figure.NextPs]);
      activity += theirs[Figure.Activity];
      this.stops ||= theirs[Figure.WantsStop] === 1;
      const { counters, repeats } = this.standings[member];
      for (let at: number = Figure.Count, job = 0; at < theirs.length; job++) {
        for (const key of WATCHED) (counters[job] as JobCounters)[key] = theirs[at++];
        repeats[job].begun = theirs[at++];
      }
    }
    this.nextPs = nextPs;
    if (mail.length > 0) shard.deliver(mail);
    this.isAgreed = !mail.some(hasSignals);
    if (!this.isAgreed || this.startPs < 0) return;

    shard.endWindow(this.startPs, activity === this.activity);
    this.activity = activity;
    this.reachedPs = this.startPs + shard.model.partitions.windowPs;
    this.background.afterWindow(this.reachedPs);
  }
}

const hasSignals = ({ signals }: Mail) => signals.length > 0;
