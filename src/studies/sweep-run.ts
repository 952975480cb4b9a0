import type { Warn } from "../base/settings/errors.js";
import type { RunSpec } from "./expand.js";
import type { RunResults } from "./run-folder.js";
import type { RunFailure, RunTask } from "./run-thread.js";

/** A run of a sweep, and what has become of it so far. */
export interface SweepRun extends RunSpec {
  readonly task: RunTask;
  results?: RunResults;
  error?: string;
}

export interface RunningOptions {
  /** Ends the sweep early, with the runs that have finished. */
  readonly signal: AbortSignal;
  /** It is given the same text again for each run that has cause for it. */
  readonly warn: Warn;
  /** `done` is the share of a stage's work. */
  onProgress(stage: "checking" | "running", done: number, detail: string): void;
}

export const isOpen = ({ results, error }: SweepRun): boolean => !results && error === undefined;

export function failRun(run: SweepRun, { message, stack }: RunFailure, warn: Warn): void {
  run.error = message;
  warn(`${run.name} failed: ${stack ? `This is a fault in fabricsim. Please report it.\n${stack}` : message}`);
}
