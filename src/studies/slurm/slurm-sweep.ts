import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { counted, listed } from "../../base/words.js";
import { finishedRun } from "../run-folder.js";
import { failRun, isOpen, type RunningOptions, type SweepRun } from "../sweep-run.js";
import { maxArrayTasks } from "./commands.js";
import type { ArrayTask, FolderJobs } from "./jobs.js";
import type { SlurmOptions } from "./options.js";
import { submit } from "./submission.js";

const POLL_MS = { least: 500, most: 30_000 };
/** By default, NFS may hide another machine's new file for this long. */
const FILE_LAG_MS = 60_000;
const MAX_TASKS_NAMED = 10;
/** States of a task that has no node. */
const QUEUED = /^(PENDING|REQUEUE_HOLD|RESV_DEL_HOLD|SPECIAL_EXIT)$/;
/** Reasons for which a task stays queued until someone acts. */
const STUCK = /^Partition|held|NeverSatisfied|^Invalid|BadConstraints|PerJob/i;
const ENDINGS: Readonly<Record<string, string>> = {
  TIMEOUT: "reached its time limit (--time)",
  OUT_OF_MEMORY: "ran out of memory (--mem)",
  CANCELLED: "was cancelled",
  PREEMPTED: "was preempted",
  NODE_FAIL: "lost its node",
  FAILED: "died",
};

/** Has Slurm do a sweep's runs. Files say what has been done; the queue says only what may yet be. */
export class SlurmSweep {
  constructor(
    private readonly jobs: FolderJobs,
    private readonly runs: readonly SweepRun[],
    private readonly slurm: SlurmOptions,
    private readonly options: RunningOptions,
  ) {}

  /** Collects what earlier jobs have done, and submits the runs that no task is going to do. */
  async submitMissing(): Promise<void> {
    const { jobs, slurm } = this;
    const tasks = jobs.tasksOf(this.runs.filter(isOpen));
    this.collect(tasks);
    const ended = [...tasks].filter(([task]) => !this.isLive(task));
    this.warnOfLosses(ended);
    const queued = new Set([...tasks].flatMap(([task, runs]) => (this.isLive(task) ? runs.filter(isOpen) : [])));
    if (queued.size > 0) slurm.tell(`Slurm already has ${counted(queued.size, "run")} queued or running.`);

    const missing = this.runs.filter((run) => isOpen(run) && !queued.has(run));
    if (missing.length === 0) return;
    const count = Math.min(Math.ceil(missing.length / slurm.runsPerTask), await maxArrayTasks(this.options.signal));
    // Round robin, since neighbours tend to cost the same.
    const byTask = Array.from({ length: count }, (): SweepRun[] => []);
    for (const [index, run] of missing.entries()) byTask[index % count].push(run);
    const submission = await submit(jobs.path, jobs.nextNumber, byTask, slurm);
    jobs.add(submission);
    const size = `${counted(missing.length, "run")} in ${counted(count, "task")}`;
    slurm.tell(`Submitted Slurm job ${submission.id}: ${size}. Logs go to ${submission.folder.path}`);
  }

  /** Returns when every task has ended, or on the signal, which leaves them to Slurm. */
  async wait(): Promise<void> {
    const { signal, warn } = this.options;
    const awaited = this.runs.filter(isOpen);
    const tasks = this.jobs.tasksOf(awaited);
    const startMs = performance.now();
    let lastLiveMs = startMs;
    while (tasks.size > 0) {
      // Short sweeps are noticed soon, and long ones put little load on the controller.
      const pauseMs = Math.min(Math.max((performance.now() - startMs) / 10, POLL_MS.least), POLL_MS.most);
      try {
        await sleep(pauseMs, undefined, { signal });
        await this.jobs.refresh(signal);
      } catch (error) {
        if (signal.aborted) return this.collect(tasks);
        warn(`${(error as Error).message}\nStill waiting. Ctrl-C leaves the jobs to Slurm.`);
        continue;
      }
      this.collect(new Map([...tasks].filter(([task]) => this.jobs.stateOf(task)?.state !== "PENDING")));
      this.showProgress([...tasks.keys()], awaited);
      if ([...tasks.keys()].some((task) => this.isLive(task))) lastLiveMs = performance.now();
      else if (!this.expectsFiles(tasks) || performance.now() - lastLiveMs > FILE_LAG_MS + pauseMs) break;
    }
    this.warnOfLosses([...tasks]);
    for (const [task, runs] of tasks) {
      const lost = runs.filter(isOpen);
      const error = lost.length > 0 ? this.endingOf(task) : undefined;
      for (const run of lost) run.error = error;
    }
  }

  private isLive(task: ArrayTask): boolean {
    return this.jobs.stateOf(task)?.isLive ?? false;
  }

  private collect(tasks: ReadonlyMap<ArrayTask, readonly SweepRun[]>): void {
    for (const [{ submission }, runs] of tasks) {
      for (const run of runs.filter(isOpen)) {
        run.results = finishedRun(run.task.folder, run.task.key);
        const failure = !run.results && submission.folder.readFailure(run.name);
        if (failure) failRun(run, failure, this.options.warn);
      }
    }
  }

  /** Whether a task that ended well has results that cannot be seen from here yet. */
  private expectsFiles(tasks: ReadonlyMap<ArrayTask, readonly SweepRun[]>): boolean {
    return [...tasks].some(([task, runs]) => this.jobs.stateOf(task)?.state === "COMPLETED" && runs.some(isOpen));
  }

  private showProgress(tasks: readonly ArrayTask[], awaited: readonly SweepRun[]): void {
    let running = 0;
    let queued = 0;
    for (const task of tasks.filter((one) => this.isLive(one))) {
      const { state = "", reason = "" } = this.jobs.stateOf(task) ?? {};
      if (QUEUED.test(state)) queued++;
      else running++;
      if (QUEUED.test(state) && STUCK.test(reason)) {
        const id = this.jobs.idOf(task.submission);
        this.options.warn(`Slurm job ${id} cannot start as things are: ${reason}. To drop it: scancel ${id}`);
      }
    }
    const ended = awaited.length - awaited.filter(isOpen).length;
    const detail = `${ended} of ${counted(awaited.length, "run")}, ${counted(running, "task")} running, ${queued} queued`;
    this.options.onProgress("running", ended / awaited.length, detail);
  }

  private warnOfLosses(ended: readonly (readonly [ArrayTask, readonly SweepRun[]])[]): void {
    const { warn } = this.options;
    const losses = ended.filter(([, runs]) => runs.some(isOpen));
    for (const [task, runs] of losses.slice(0, MAX_TASKS_NAMED)) {
      warn(`No results of ${listed(runs.filter(isOpen).map(({ name }) => name))}. ${this.endingOf(task)}`);
    }
    const more = losses.length - MAX_TASKS_NAMED;
    if (more > 0) warn(`${counted(more, "more task")} ended with results missing.`);
  }

  private endingOf(task: ArrayTask): string {
    const { submission, index } = task;
    const state = this.jobs.stateOf(task)?.state;
    const ending = state ? (ENDINGS[state] ?? `ended as ${state}`) : "has left the queue";
    const log = submission.folder.logOf(index);
    const cause = !state || state === "CANCELLED" ? "" : ", or its node cannot write to this folder";
    const where = existsSync(log) ? `Its log is ${log}` : `There is no ${log}: the task never started${cause}.`;
    return `Slurm task ${this.jobs.idOf(submission) ?? submission.name}_${index} ${ending}. ${where}`;
  }
}
