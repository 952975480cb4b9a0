import type { Warn } from "../settings/errors.js";
import type { PlannedRun } from "./plan.js";
import { type RunResults, removeRun } from "./run-folder.js";
import type { RunFailure, RunTask } from "./run-thread.js";

/** A run of a sweep, and what has become of it so far. */
export interface SweepRun extends PlannedRun {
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

/** The folder of a failed run must not show what an earlier version of it gave. */
export function discardEarlier({ task }: SweepRun, warn: Warn): void {
  try {
    removeRun(task.folder);
  } catch (error) {
    warn(`${task.folder} holds stale results, which cannot be removed: ${(error as Error).message}`);
  }
}

export function failRun(run: SweepRun, { message, stack, isWrite }: RunFailure, warn: Warn): void {
  run.error = message;
  if (!isWrite) discardEarlier(run, warn);
  warn(`${run.name} failed: ${stack ? `This is a fault in fabricsim. Please report it.\n${stack}` : message}`);
}
