import { setMaxListeners } from "node:events";
import { parse } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Override, ScenarioSource } from "../formats/scenario-file.js";
import type { SweepRecord, SweepRunRecord } from "../report/sweep-record.js";
import { counted } from "../report/words.js";
import type { Warn } from "../settings/errors.js";
import type { Axes } from "./axes.js";
import { digest } from "./fingerprint.js";
import { planSweep } from "./plan.js";
import { finishedRun } from "./run-folder.js";
import { type RunTask, runInThread } from "./run-thread.js";
import { FolderJobs } from "./slurm/jobs.js";
import type { SlurmOptions } from "./slurm/options.js";
import { SlurmSweep } from "./slurm/slurm-sweep.js";
import { RUNS, SweepFolder } from "./sweep-folder.js";
import { discardEarlier, failRun, isOpen, type RunningOptions, type SweepRun } from "./sweep-run.js";

export interface SweepOptions extends RunningOptions {
  readonly folder: string;
  readonly workers: number;
  readonly report: boolean;
  /** Gives the runs to a cluster, in place of this machine's workers. */
  readonly slurm?: SlurmOptions;
}

export interface SweepOutcome {
  readonly sweep: SweepRecord;
  readonly reused: number;
  /** The runs that are left with Slurm, and the numbers of its jobs. */
  readonly queued?: { readonly runs: number; readonly jobs: readonly string[] };
}

/** Runs what the folder does not hold yet, and writes the tables. If aborted while checking, it does nothing. */
export async function runSweep(
  source: ScenarioSource,
  fixed: readonly Override[],
  axes: Axes,
  options: SweepOptions,
): Promise<SweepOutcome | undefined> {
  const { signal, warn, report } = options;
  const unlessAborted = (error: unknown) => (signal.aborted ? undefined : Promise.reject(error));
  const plan = await planSweep(source, fixed, axes, {
    signal,
    warn,
    onProgress: (checked, all) => options.onProgress("checking", checked / all, `checking ${all} combinations`),
  }).catch(unlessAborted);
  if (!plan) return undefined;
  const folder = new SweepFolder(options.folder, plan, report);
  // Before any results are read: a task that ends in between has then left them.
  const jobs = await FolderJobs.of(options.folder, signal).catch(unlessAborted);
  if (!jobs) return undefined;
  const { file = "scenario", data } = source;
  const title = parse(file).name;

  const runs = plan.runs.map((run): SweepRun => {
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
  // Only while no task is at work, since tasks keep their scratch folders here too.
  const tidy = () => jobs.isQuiet() && folder.tidy();
  tidy();
  if (options.slurm) jobs.refuseOtherVersions(runs);
  else jobs.refuseLive();
  const cluster = options.slurm && new SlurmSweep(jobs, runs, options.slurm, options);
  await cluster?.submitMissing().catch(unlessAborted);

  if (reused < runs.length) folder.removeTables();
  const refused = runs.filter(({ refusal }) => refusal);
  for (const run of refused) discardEarlier(run, warn);
  warnOfRefusals(refused, warn);
  if (!cluster) await runAll(runs.filter(isOpen), options);
  else if (!options.slurm?.detach) await cluster.wait();
  tidy();

  const sweep = {
    title,
    axes: axes.axes.map(({ name, choices }) => ({ name, labels: choices.map(({ label }) => label) })),
    runs: runs.map((run) => recordOf(run, report)),
  };
  folder.write(sweep);
  const left = runs.filter(isOpen).length;
  if (left === 0) jobs.closeEnded();
  const ids = jobs.liveIds();
  return { sweep, reused, queued: left > 0 && ids.length > 0 ? { runs: left, jobs: ids } : undefined };
}

function warnOfRefusals(refused: readonly SweepRun[], warn: Warn): void {
  const byError = new Map<string | undefined, { first: string; count: number }>();
  for (const { name, error } of refused) {
    const { first = name, count = 0 } = byError.get(error) ?? {};
    byError.set(error, { first, count: count + 1 });
  }
  for (const [error, { first, count }] of byError) {
    warn(`${first}${count > 1 ? ` and ${counted(count - 1, "other")}` : ""} cannot run: ${error}`);
  }
}

async function runAll(runs: readonly SweepRun[], options: SweepOptions): Promise<void> {
  const { signal, warn } = options;
  const shares = new Map<SweepRun, number>();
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
      if (failure && !run.results && !signal.aborted) failRun(run, failure, warn);
      shares.delete(run);
      ended++;
      showProgress();
    }
  };
  setMaxListeners(0, signal);
  await Promise.all(Array.from({ length: Math.min(options.workers, runs.length) }, work));
}

function recordOf({ name, labels, seed, settings, results, error }: SweepRun, report: boolean): SweepRunRecord {
  const run = { folder: `${RUNS}/${name}`, labels, seed, settings, stats: [], hasReport: false };
  if (results) return { ...run, ...results, status: results.summary.status, hasReport: report };
  if (error !== undefined) return { ...run, status: "failed", error };
  return { ...run, status: "incomplete", error: "The sweep ended before this run did." };
}
