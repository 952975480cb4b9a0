import { countUpTo } from "../../../base/collections/sorted.js";
import { rounded } from "../../../results/statistics.js";
import { figuresOf } from "./figures.js";
import type { JobObservation, Periods, Series } from "./observation.js";
import type { Comparison, Figures } from "./records.js";

/** A slowdown below this is within what a shift in timing alone can cause. */
export const NOTABLE_SLOWDOWN = 1.02;

/** Likewise at the 99th percentile, which rests on few operations. */
export const NOTABLE_TAIL = 1.25;

export const NO_FIGURES: Figures = { mean: null, p99: null, max: null };
const UNSLOWED: Figures = { mean: 1, p99: 1, max: 1 };

export type Selection = (series: Series, at: number) => boolean;

export interface MeasuredPeriod {
  readonly fromUs: number;
  readonly toUs: number;
}

function meets({ fromUs, toUs }: Periods, startUs: number, endUs: number): boolean {
  const next = countUpTo(toUs, startUs);
  return next < toUs.length && fromUs[next] < endUs;
}

export function startingIn({ fromUs, toUs }: MeasuredPeriod): Selection {
  return ({ startUs }, at) => startUs[at] >= fromUs && startUs[at] < toUs;
}

/** The measured operations that were under way at some time when a message of one of the others was. */
export function overlapping(period: MeasuredPeriod, others: readonly JobObservation[]): Selection {
  const isMeasured = startingIn(period);
  return (series, at) => {
    if (!isMeasured(series, at)) return false;
    const [startUs, durationUs] = [series.startUs[at], series.durationUs[at]];
    const endUs = Number.isNaN(durationUs) ? Number.POSITIVE_INFINITY : startUs + durationUs;
    return others.some(({ traffic }) => meets(traffic, startUs, endUs));
  };
}

export function countOf({ series }: JobObservation, isSelected: Selection): number {
  let count = 0;
  for (const own of series.values()) for (let at = 0; at < own.startUs.length; at++) if (isSelected(own, at)) count++;
  return count;
}

/** An operation may take no time, so both count as at least a picosecond. */
export function ratio(timeUs: number | null, baseUs: number | null): number | null {
  return timeUs === null || baseUs === null ? null : rounded(Math.max(timeUs, 1e-6) / Math.max(baseUs, 1e-6));
}

/**
 * Selects operations by their times together, and compares them. One that a run left unfinished may be the slowest, so
 * then there are no figures.
 */
export function compare(together: JobObservation, alone: JobObservation, isSelected: Selection): Comparison {
  const timesUs = { together: [] as number[][], alone: [] as number[][] };
  let operations = 0;
  let isCutShort = false;
  for (const [key, own] of together.series) {
    const aloneUs = alone.series.get(key)?.durationUs ?? [];
    const isCompared = (_: number, at: number) =>
      isSelected(own, at) && !Number.isNaN(own.durationUs[at] + aloneUs[at]);
    const chosenUs = own.durationUs.filter(isCompared);
    timesUs.together.push(chosenUs);
    timesUs.alone.push(aloneUs.filter(isCompared));
    operations += chosenUs.length;
    isCutShort ||= own.durationUs.some(
      (timeUs, at) => (Number.isNaN(timeUs) || Number.isNaN(aloneUs[at])) && isSelected(own, at),
    );
  }
  if (isCutShort) return { operations, slowdown: NO_FIGURES, togetherUs: NO_FIGURES, aloneUs: NO_FIGURES };
  const [togetherUs, aloneUs] = [figuresOf(together, timesUs.together), figuresOf(together, timesUs.alone)];
  const slowdown = {
    mean: ratio(togetherUs.mean, aloneUs.mean),
    p99: ratio(togetherUs.p99, aloneUs.p99),
    max: ratio(togetherUs.max, aloneUs.max),
  };
  return { operations, slowdown, togetherUs, aloneUs };
}

/** A job that never overlaps the others is not slowed by them. One with nothing in the period has no figure. */
export function compareInOverlap(
  together: JobObservation,
  alone: JobObservation,
  others: readonly JobObservation[],
  period: MeasuredPeriod,
): Comparison & { readonly overlapShare: number | null } {
  const inOverlap = overlapping(period, others);
  const [measured, overlapped] = [countOf(together, startingIn(period)), countOf(together, inOverlap)];
  const comparison = compare(together, alone, inOverlap);
  if (measured === 0) return { ...comparison, overlapShare: null };
  if (overlapped === 0) return { ...comparison, slowdown: UNSLOWED, overlapShare: 0 };
  return { ...comparison, overlapShare: Math.max(1e-6, rounded(overlapped / measured)) };
}
