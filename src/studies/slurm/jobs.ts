import { InputError } from "../../base/settings/errors.js";
import type { SweepRun } from "../sweep-run.js";
import { isInstalled, type QueuedJob, squeue, type TaskState } from "./commands.js";
import { ageMs, readSubmissions, type Submission } from "./submission.js";

/** How long sbatch may take to answer. */
const SUBMITTING_MS = 60_000;

/** One task of a job array. */
export interface ArrayTask {
  readonly submission: Submission;
  readonly index: number;
}

/** The job arrays of a sweep's folder, and what Slurm last said of them. */
export class FolderJobs {
  private queue = new Map<string, QueuedJob>();

  private constructor(
    readonly path: string,
    readonly submissions: Submission[],
    public nextNumber: number,
  ) {}

  /** Slurm is asked only if the folder has open submissions. Without Slurm, the folder is taken for a copy. */
  static async of(path: string, signal: AbortSignal): Promise<FolderJobs> {
    const { open, next } = readSubmissions(path);
    const jobs = new FolderJobs(path, open, next);
    if (open.length === 0 || !isInstalled("squeue")) return jobs;
    await jobs.refresh(signal).catch((error: Error) => {
      throw new InputError(`Slurm cannot say whether this folder's jobs have ended. ${error.message}`, { file: path });
    });
    if (open.some((one) => !jobs.idOf(one) && ageMs(one) < SUBMITTING_MS)) {
      throw new InputError("Another sweep is submitting a job here. Try again in a minute.", { file: path });
    }
    return jobs;
  }

  async refresh(signal: AbortSignal): Promise<void> {
    const names = this.submissions.map(({ name }) => name);
    this.queue = await squeue(names, signal);
  }

  add(submission: Submission): void {
    const pending = { state: "PENDING", reason: "None", isLive: true };
    const tasks = new Map(submission.tasks.map((_, index) => [index, pending]));
    this.submissions.push(submission);
    this.nextNumber++;
    this.queue.set(submission.name, { id: submission.id ?? "", tasks });
  }

  idOf({ id, name }: Submission): string | undefined {
    return id ?? this.queue.get(name)?.id;
  }

  stateOf({ submission, index }: ArrayTask): TaskState | undefined {
    return this.queue.get(submission.name)?.tasks.get(index);
  }

  /** The numbers of the jobs that have a task queued or running. */
  liveIds(): string[] {
    return this.submissions.filter((one) => this.isLive(one)).flatMap((one) => this.idOf(one) ?? []);
  }

  /** Whether no task can be at work here, not even of a job that another command has submitted since. */
  isQuiet(): boolean {
    return this.liveIds().length === 0 && readSubmissions(this.path).next === this.nextNumber;
  }

  /** The tasks that were the last to be given these runs, as they are now set. */
  tasksOf(runs: readonly SweepRun[]): Map<ArrayTask, SweepRun[]> {
    const unseen = new Map(runs.map((run) => [`${run.name} ${run.task.key}`, run]));
    const tasks = new Map<ArrayTask, SweepRun[]>();
    for (const task of this.allTasks().reverse()) {
      const own = task.submission.tasks[task.index].flatMap(({ name, key }) => unseen.get(`${name} ${key}`) ?? []);
      for (const run of own) unseen.delete(`${run.name} ${run.task.key}`);
      if (own.length > 0) tasks.set(task, own);
    }
    return new Map([...tasks].reverse());
  }

  /** For a sweep on this machine, which would do the same runs in the same folders. */
  refuseLive(): void {
    const ids = this.liveIds().join(" ");
    if (!ids) return;
    const problem = `Slurm is still working in this folder. Add --slurm to follow it, or stop it with: scancel ${ids}`;
    throw new InputError(problem, { file: this.path });
  }

  /** A task with an earlier version of a run could replace the new version's results. */
  refuseOtherVersions(runs: readonly SweepRun[]): void {
    const keys = new Map(runs.map(({ name, task }) => [name, task.key]));
    for (const task of this.allTasks().filter((one) => this.stateOf(one)?.isLive)) {
      const other = task.submission.tasks[task.index].find(({ name, key }) => (keys.get(name) ?? key) !== key);
      if (!other) continue;
      const id = this.idOf(task.submission);
      throw new InputError(
        `Slurm job ${id} has ${other.name} with other settings, inputs or another build of fabricsim. ` +
          `Wait for it, choose another folder with --out, or stop it with: scancel ${id}`,
        { file: this.path },
      );
    }
  }

  /** Forgets the jobs that have ended, and with them their failures, which the next sweep then tries again. */
  closeEnded(): void {
    for (const submission of this.submissions) if (!this.isLive(submission)) submission.folder.close();
  }

  private isLive(submission: Submission): boolean {
    return submission.tasks.some((_, index) => this.stateOf({ submission, index })?.isLive);
  }

  private allTasks(): ArrayTask[] {
    return this.submissions.flatMap((submission) => submission.tasks.map((_, index) => ({ submission, index })));
  }
}
