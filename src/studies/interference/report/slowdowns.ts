import { ranked } from "../../../base/collections/lists.js";
import { toUs } from "../../../results/statistics.js";
import type { Model } from "../../../simulation/model.js";
import {
  compare,
  compareInOverlap,
  countOf,
  type MeasuredPeriod,
  NO_FIGURES,
  NOTABLE_SLOWDOWN,
  NOTABLE_TAIL,
  overlapping,
  startingIn,
} from "./compare.js";
import { linksOf } from "./links.js";
import { FLOW, jobIn, type Observation } from "./observation.js";
import type { Comparison, Culprit, JobInterference } from "./records.js";

/** The runs of one scenario. An interruption leaves some out. */
export interface Runs {
  readonly model: Model;
  readonly together: Observation | undefined;
  /** By job. */
  readonly alone: readonly (Observation | undefined)[];
  /** The run of just these two; `apart` if they need none, since they never meet. */
  pair(a: number, b: number): Observation | "apart" | undefined;
}

const UNKNOWN: Comparison = { operations: 0, slowdown: NO_FIGURES, togetherUs: NO_FIGURES, aloneUs: NO_FIGURES };

export function periodOf({ measure }: Model): MeasuredPeriod {
  return { fromUs: toUs(measure.fromPs), toUs: toUs(measure.toPs) };
}

function culpritOf({ model, together, alone, pair }: Runs, victim: number, other: number): Culprit | undefined {
  const [name, job] = [victim, other].map((index) => model.experiment.jobs[index].name);
  const [own, theirs, both] = [alone[victim], alone[other], pair(victim, other)];
  const run = both === "apart" ? together : both;
  if (!own || !theirs || !run) return undefined;
  const found = compareInOverlap(jobIn(run, name), jobIn(own, name), [jobIn(run, job)], periodOf(model));
  const { mean, p99 } = both === "apart" ? { mean: 1, p99: 1 } : found.slowdown;
  if (mean === null || p99 === null || found.overlapShare === null) return undefined;
  const counters = { victim: own.ports, culprit: theirs.ports, both: run.ports };
  const links = mean > 1 || p99 >= NOTABLE_TAIL ? linksOf(model.routes.wiring, counters, model.framing.mtuBytes) : [];
  return { job, slowdown: mean, p99, overlapShare: found.overlapShare, links };
}

/** The jobs whose traffic decides which of a victim's operations count. A harmless job that overlaps more of them would hide a rare culprit. */
export function competitorsOf({ by, untested }: Pick<JobInterference, "by" | "untested">): string[] {
  const culprits = by.filter(({ slowdown }) => slowdown >= NOTABLE_SLOWDOWN).map(({ job }) => job);
  return culprits.length > 0 ? culprits : [...by.map(({ job }) => job), ...untested];
}

export function slowdownsOf(runs: Runs): JobInterference[] {
  const { model, together } = runs;
  const period = periodOf(model);
  const names = model.experiment.jobs.map(({ name }) => name);
  return names.map((name, victim): JobInterference => {
    const culprits = names.flatMap((_, other) => (other === victim ? [] : (culpritOf(runs, victim, other) ?? [])));
    const by = ranked(culprits, ({ slowdown }) => slowdown);
    const untested = names.filter((other) => other !== name && !by.some(({ job }) => job === other));
    const ownRun = runs.alone[victim];
    if (!together || !ownRun) {
      const nothing = { overlapShare: null, unfinished: 0, wholeRun: UNKNOWN, kinds: [] };
      return { name, timed: "operations", ...UNKNOWN, ...nothing, by, untested };
    }
    const [shared, alone] = [jobIn(together, name), jobIn(ownRun, name)];
    const competitors = competitorsOf({ by, untested }).map((competitor) => jobIn(together, competitor));
    const inOverlap = overlapping(period, competitors);
    const wholeRun = compare(shared, alone, startingIn(period));
    const kinds = [...new Set(Array.from(shared.series.values(), ({ kind }) => kind))];
    return {
      name,
      timed: kinds.includes(FLOW) ? "flows" : "operations",
      ...compareInOverlap(shared, alone, competitors, period),
      unfinished: countOf(shared, startingIn(period)) - wholeRun.operations,
      wholeRun,
      kinds: (kinds.length > 1 ? kinds : []).map((kind) => ({
        kind,
        ...compare(shared, alone, (series, at) => series.kind === kind && inOverlap(series, at)),
      })),
      by,
      untested,
    };
  });
}

/** The job that is slowed most, if any is. */
export function victimOf(jobs: readonly JobInterference[]): JobInterference | undefined {
  const [worst] = ranked(jobs, ({ slowdown }) => slowdown.mean ?? 0);
  return (worst.slowdown.mean ?? 0) >= NOTABLE_SLOWDOWN ? worst : undefined;
}
