import { setMaxListeners } from "node:events";
import { parse } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Override, ScenarioSource } from "../formats/scenario-file.js";
import type { SweepRecord, SweepRunRecord } from "../report/sweep-record.js";
import { counted } from "../report/words.js";
import type { Warn } from "../settings/errors.js";
import type { Axes } from "./axes.js";
import { digest } from "./fingerprint.js";
import { type PlannedRun, planSweep } from "./plan.js";
import { finishedRun, type RunResults, removeRun } from "./run-folder.js";
import { type RunTask, runInThread } from "./run-thread.js";
import { RUNS, SweepFolder } from "./sweep-folder.js";

export interface SweepOptions {
  readonly folder: string;
  readonly workers: number;
  readonly report: boolean;
  /** Ends the sweep early, with the runs that have finished. */
  readonly signal: AbortSignal;
  /** It is given the same text again for each run that has cause for it. */
  readonly warn: Warn;
  /** `done` is the share of a stage's work. */
  onProgress(stage: "checking" | "running", done: number, detail: string): void;
}

interface Run extends PlannedRun {
  readonly task: RunTask;
  results?: RunResults;
  error?: string;
}

/** Runs what the folder does not hold yet, and writes the tables. If aborted while checking, it does nothing. */
export async function runSweep(
  source: ScenarioSource,
  fixed: readonly Override[],
  axes: Axes,
  options: SweepOptions,
): Promise<{ sweep: SweepRecord; reused: number } | undefined> {
  const { signal, warn, report } = options;
  const plan = await planSweep(source, fixed, axes, {
    signal,
    warn,
    onProgress: (checked, all) => options.onProgress("checking", checked / all, `checking ${all} combinations`),
  }).catch((error) => (signal.aborted ? undefined : Promise.reject(error)));
  if (!plan) return undefined;
  const folder = new SweepFolder(options.folder, plan, report);
  const { file = "scenario", data } = source;
  const title = parse(file).name;

  const runs = plan.runs.map((run): Run => {
    const { overrides, seed, fingerprint, refusal } = run;
    const path = folder.runPath(run.name);
    const labels = axes.axes.map(({ name }, axis) => `${name} ${run.labels[axis]}`);
    const own = `${title}: ${[...labels, `seed ${seed}`].join(", ")}`;
    const key = digest(JSON.stringify([fingerprint, seed, report && own]));
    const task: RunTask = {
      kind: "folder",
      file,
      data,
      overrides,
      seed,
      fingerprint,
      folder: path,
      key,
      title: own,
      report,
    };
    return { ...run, task, results: refusal ? undefined : finishedRun(path, key), error: refusal?.message };
  });
  const reused = runs.filter(({ results }) => results).length;
  if (reused < runs.length) folder.removeTables();
  const refused = runs.filter(({ refusal }) => refusal);
  for (const run of refused) discardEarlier(run, warn);
  warnOfRefusals(refused, warn);
  await runAll(
    runs.filter(({ results, refusal }) => !results && !refusal),
    options,
  );

  const sweep = {
    title,
    axes: axes.axes.map(({ name, choices }) => ({ name, labels: choices.map(({ label }) => label) })),
    runs: runs.map((run) => recordOf(run, report)),
  };
  folder.write(sweep);
  return { sweep, reused };
}

/** The folder of a failed run must not show what an earlier version of it gave. */
function discardEarlier({ task }: Run, warn: Warn): void {
  try {
    removeRun(task.folder);
  } catch (error) {
    warn(`${task.folder} holds stale results, which cannot be removed: ${(error as Error).message}`);
  }
}

function warnOfRefusals(refused: readonly Run[], warn: Warn): void {
  const byError = new Map<string | undefined, { first: string; count: number }>();
  for (const { name, error } of refused) {
    const { first = name, count = 0 } = byError.get(error) ?? {};
    byError.set(error, { first, count: count + 1 });
  }
  for (const [error, { first, count }] of byError) {
    warn(`${first}${count > 1 ? ` and ${counted(count - 1, "other")}` : ""} cannot run: ${error}`);
  }
}

async function runAll(runs: readonly Run[], options: SweepOptions): Promise<void> {
  const { signal, warn } = options;
  const shares = new Map<Run, number>();
  let ended = 0;
  const showProgress = () => {
    const underWay = [...shares.values()].reduce((sum, share) => sum + share, 0);
    options.onProgress("running", (ended + underWay) / runs.length, `${ended} of ${counted(runs.length, "run")}`);
  };

  const waiting = runs.values();
  const work = async () => {
    for (const run of waiting) {
      await nextTurn();
      if (signal.aborted) return;
      const onProgress = (done: number) => {
        shares.set(run, done);
        showProgress();
      };
      const failure = await runInThread(run.task, { signal, warn, onProgress });
      run.results = finishedRun(run.task.folder, run.task.key);
      // Ctrl-C also reaches the compiler of plug-ins, whose end is no fault of the run.
      if (failure && !run.results && !signal.aborted) {
        run.error = failure.message;
        discardEarlier(run, warn);
        const fault = failure.stack && `This is a fault in fabricsim. Please report it.\n${failure.stack}`;
        warn(`${run.name} failed: ${fault ?? failure.message}`);
      }
      shares.delete(run);
      ended++;
      showProgress();
    }
  };
  setMaxListeners(0, signal);
  await Promise.all(Array.from({ length: Math.min(options.workers, runs.length) }, work));
}

function recordOf({ name, labels, seed, settings, results, error }: Run, report: boolean): SweepRunRecord {
  const run = { folder: `${RUNS}/${name}`, labels, seed, settings, stats: [], hasReport: false };
  if (results) return { ...run, ...results, status: results.summary.status, hasReport: report };
  if (error !== undefined) return { ...run, status: "failed", error };
  return { ...run, status: "incomplete", error: "The sweep ended before this run did." };
}
