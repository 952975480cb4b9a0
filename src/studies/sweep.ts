import { setMaxListeners } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import { groupBy } from "../collections/maps.js";
import type { Override } from "../formats/overrides.js";
import type { ScenarioSource } from "../formats/scenario-file.js";
import type { SweepRecord, SweepRunRecord } from "../report/sweep-record.js";
import { counted } from "../report/words.js";
import { WriteError } from "../runtime/output-folder.js";
import type { Warn } from "../settings/errors.js";
import { type Axes, labelsOf } from "./axes.js";
import { digest } from "./fingerprint.js";
import { inParallel } from "./in-parallel.js";
import { type PlannedRun, planSweep, titleOf } from "./plan.js";
import { finishedRun } from "./run-folder.js";
import { checkWorkers, type RunTask, runInThread } from "./run-thread.js";
import { FolderJobs } from "./slurm/jobs.js";
import type { SlurmOptions } from "./slurm/options.js";
import { SlurmSweep } from "./slurm/slurm-sweep.js";
import { RUNS, SweepFolder } from "./sweep-folder.js";
import { discardEarlier, failRun, isOpen, type RunningOptions, type SweepRun } from "./sweep-run.js";

interface SweepOptions extends RunningOptions {
  readonly folder: string;
  readonly workers: number;
  readonly report: boolean;
  /** Gives the runs to a cluster, in place of this machine's workers. */
  readonly slurm?: SlurmOptions;
}

interface SweepOutcome {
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
  if (!options.slurm) checkWorkers(options.workers);
  const unlessAborted = (error: unknown) => (signal.aborted ? undefined : Promise.reject(error));
  const plan = await planSweep(source, fixed, axes, {
    signal,
    warn,
    runsHere: !options.slurm,
    onProgress: (checked, all) => options.onProgress("checking", checked / all, `checking ${all} combinations`),
  }).catch(unlessAborted);
  if (!plan) return undefined;
  const folder = new SweepFolder(options.folder, plan, report);
  // Before any results are read: a task that ends in between has then left them.
  const jobs = await FolderJobs.of(options.folder, signal).catch(unlessAborted);
  if (!jobs) return undefined;
  const runs = plan.runs.map((run): SweepRun => {
    const task = taskOf(source, axes, run, folder.runPath(run.name), report);
    const results = run.refusal ? undefined : finishedRun(task.folder, task.key);
    return { ...run, task, results, error: run.refusal?.message };
  });
  const reused = runs.filter(({ results }) => results).length;
  // Only while no task is at work, since tasks keep their scratch folders here too.
  const tidy = () => jobs.isQuiet() && folder.tidy();
  tidy();
  if (options.slurm) jobs.refuseOtherVersions(runs);
  else jobs.refuseLive();
  const cluster = options.slurm && new SlurmSweep(jobs, runs, options.slurm, options);
  await cluster?.submitMissing().catch(unlessAborted);

  const refused = runs.filter(({ refusal }) => refusal);
  warnOfRefusals(refused, warn);
  if (cluster && reused < runs.length) folder.removeTables();
  try {
    if (!cluster) await runAll(runs.filter(isOpen), folder, options);
    else if (!options.slurm?.detach) await cluster.wait();
  } finally {
    tidy();
  }
  for (const run of refused) discardEarlier(run, warn);

  const sweep = { title: titleOf(source), axes: labelsOf(axes), runs: runs.map((run) => recordOf(run, report)) };
  folder.write(sweep);
  const left = runs.filter(isOpen).length;
  if (left === 0) jobs.closeEnded();
  const ids = jobs.liveIds();
  return { sweep, reused, queued: left > 0 && ids.length > 0 ? { runs: left, jobs: ids } : undefined };
}

function taskOf(source: ScenarioSource, { axes }: Axes, run: PlannedRun, folder: string, report: boolean): RunTask {
  const { file = "scenario", data } = source;
  const { overrides, seed, fingerprint } = run;
  const labels = axes.map(({ name }, axis) => `${name} ${run.labels[axis]}`);
  const title = `${titleOf(source)}: ${[...labels, `seed ${seed}`].join(", ")}`;
  const key = digest(JSON.stringify([fingerprint, seed, report && title]));
  return { kind: "folder", file, data, overrides, seed, fingerprint, folder, key, title, report };
}

function warnOfRefusals(refused: readonly SweepRun[], warn: Warn): void {
  for (const [error, [first, ...others]] of groupBy(refused, ({ error }) => error)) {
    warn(`${first.name}${others.length > 0 ? ` and ${counted(others.length, "other")}` : ""} cannot run: ${error}`);
  }
}

/** The first run that cannot be written ends them all, since the others would be lost in the same way. */
async function runAll(runs: readonly SweepRun[], folder: SweepFolder, options: SweepOptions): Promise<void> {
  const { warn } = options;
  const ending = new AbortController();
  const { signal } = ending;
  if (options.signal.aborted) return;
  options.signal.addEventListener("abort", () => ending.abort());
  const shares = new Map<SweepRun, number>();
  let ended = 0;
  const showProgress = () => {
    const underWay = [...shares.values()].reduce((sum, share) => sum + share, 0);
    options.onProgress("running", (ended + underWay) / runs.length, `${ended} of ${counted(runs.length, "run")}`);
  };

  setMaxListeners(0, signal);
  await inParallel(runs, options.workers, async (run) => {
    await nextTurn();
    if (signal.aborted) return;
    const onProgress = (done: number) => {
      shares.set(run, done);
      showProgress();
    };
    const failure = await runInThread(run.task, { signal, warn, onProgress });
    run.results = finishedRun(run.task.folder, run.task.key);
    if (failure?.isWrite) return ending.abort(new WriteError(failure.message, { file: folder.path }));
    if (!signal.aborted || run.results) folder.removeTables();
    // Ctrl-C also reaches the compiler of plug-ins, whose end is no fault of the run.
    if (failure && !run.results && !signal.aborted) failRun(run, failure, warn);
    shares.delete(run);
    ended++;
    showProgress();
  });
  if (signal.reason instanceof WriteError) throw signal.reason;
}

function recordOf({ name, labels, seed, settings, results, error }: SweepRun, report: boolean): SweepRunRecord {
  const run = { folder: `${RUNS}/${name}`, labels, seed, settings, stats: [], hasReport: false };
  if (results) return { ...run, ...results, status: results.summary.status, hasReport: report };
  if (error !== undefined) return { ...run, status: "failed", error };
  return { ...run, status: "incomplete", error: "The sweep ended before this run did." };
}
