import type { StatsRecord, Summary } from "../../results/records.js";

export interface SweepAxis {
  /** A scenario path, or the name of a group of variants. */
  readonly name: string;
  /** As sweep.csv shows them. */
  readonly labels: readonly string[];
}

export interface SweepRunRecord {
  /** From the sweep's folder, with forward slashes. */
  readonly folder: string;
  /** By axis. */
  readonly labels: readonly string[];
  readonly seed: number;
  readonly status: "complete" | "incomplete" | "failed";
  /** Why it failed. */
  readonly error?: string;
  readonly summary?: Summary;
  /** The build of fabricsim that made its results. */
  readonly build?: string;
  readonly stats: readonly StatsRecord[];
  /** Every setting in force, by dotted path, but the seed. Empty if the run's scenario was refused. */
  readonly settings: Readonly<Record<string, string>>;
  readonly hasReport: boolean;
}

/** All that a sweep's tables and page are made from. */
export interface SweepRecord {
  readonly title: string;
  readonly axes: readonly SweepAxis[];
  readonly runs: readonly SweepRunRecord[];
}
