import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { deserialize, serialize } from "node:v8";
import { InputError } from "../../base/settings/errors.js";
import { refuseLaterFormat, type Stored } from "../../runtime/folder-claim.js";
import { writeFileWhole } from "../../runtime/output-folder.js";
import { FORMAT_VERSION } from "../../simulation/scenario.js";
import type { RunFailure, RunTask } from "../run-thread.js";
import { sbatch } from "./commands.js";
import type { SlurmOptions } from "./options.js";

const SLURM = "slurm";
/** All of a submission but its script and logs. It goes once the outcome has been reported. */
const STATE = "state";
const RECORD = "job.json";
const SCRIPT = "job.sh";
/** Paths arrive as arguments, so no text of the user's is ever read by a shell. */
const SCRIPT_TEXT = '#!/bin/sh\n# A task of a fabricsim sweep. The command comes from sbatch.\nexec "$@"\n';

interface NamedTask {
  readonly name: string;
  readonly task: RunTask;
}

/** What one task of the array does. */
interface TaskWork {
  /** Where the sweep was started. */
  readonly cwd: string;
  readonly runs: readonly NamedTask[];
}

interface JobRecord extends Stored {
  /** Recorded before the job exists, so that the job is found even if the command ends before it has the number. */
  readonly name: string;
  readonly id?: string;
  readonly tasks: readonly (readonly { readonly name: string; readonly key: string }[])[];
}

/** The folder of one job array: slurm/1 for a sweep's first, slurm/2 for the next. */
export class SubmissionFolder {
  constructor(readonly path: string) {}

  /** Slurm fills in no %a in a path that has a backslash, so there the tasks share a log. */
  logOf(index: number | "%a"): string {
    return join(this.path, resolve(this.path).includes("\\") ? "tasks.log" : `task-${index}.log`);
  }

  /** The logs as sbatch's file pattern. It is absolute, since Slurm would expand the folder of a relative one too. */
  logPattern(): string {
    const path = resolve(this.path);
    const escaped = path.replaceAll(path.includes("\\") ? "\\" : "%", "$&$&");
    return join(escaped, basename(this.logOf("%a")));
  }

  /** Not JSON, which would change values that YAML can hold. */
  writeWork(index: number, work: TaskWork): void {
    writeFileSync(this.stateFile(`task-${index}`), serialize(work));
  }

  readWork(index: number): TaskWork {
    const file = this.stateFile(`task-${index}`);
    if (!existsSync(file)) throw new InputError("This task's work is gone. Run the sweep again.", { file });
    return deserialize(readFileSync(file));
  }

  writeFailure(run: string, failure: RunFailure): void {
    writeFileWhole(this.stateFile(`${run}.failed`), JSON.stringify(failure));
  }

  readFailure(run: string): RunFailure | undefined {
    return readJson(this.stateFile(`${run}.failed`));
  }

  close(): void {
    rmSync(join(this.path, STATE), { recursive: true, force: true });
  }

  stateFile(name: string): string {
    return join(this.path, STATE, name);
  }
}

export interface Submission extends JobRecord {
  readonly folder: SubmissionFolder;
}

function readJson<Value>(file: string): Value | undefined {
  try {
    return JSON.parse(readFileSync(file, "utf8"));
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw new InputError(`This cannot be read: ${(error as Error).message}. Delete it once its job has ended.`, {
      file,
    });
  }
}

/** The submissions that have not been closed, oldest first, and the number of the next. */
export function readSubmissions(sweepFolder: string): { open: Submission[]; next: number } {
  const root = join(sweepFolder, SLURM);
  const names = statSync(root, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(root) : [];
  const numbers = names.filter((name) => /^[1-9]\d{0,8}$/.test(name)).map(Number);
  numbers.sort((a, b) => a - b);
  const open = numbers.flatMap((number) => {
    const folder = new SubmissionFolder(join(root, String(number)));
    const record = readJson<JobRecord>(folder.stateFile(RECORD));
    refuseLaterFormat(record, folder.stateFile(RECORD));
    return record ? [{ ...record, folder }] : [];
  });
  return { open, next: (numbers.at(-1) ?? 0) + 1 };
}

export function ageMs({ folder }: Submission): number {
  return Date.now() - (statSync(folder.stateFile(RECORD), { throwIfNoEntry: false })?.mtimeMs ?? 0);
}

/** Submits an array with a task for each list of runs. If sbatch refuses it, nothing is left behind. */
export async function submit(
  sweepFolder: string,
  number: number,
  tasks: readonly (readonly NamedTask[])[],
  { sbatchOptions, tasksAtOnce }: SlurmOptions,
): Promise<Submission> {
  const record: JobRecord = {
    formatVersion: FORMAT_VERSION,
    name: `fabricsim-${randomBytes(6).toString("hex")}`,
    tasks: tasks.map((runs) => runs.map(({ name, task }) => ({ name, key: task.key }))),
  };
  const folder = new SubmissionFolder(join(sweepFolder, SLURM, String(number)));
  prepare(folder, record, tasks);

  const path = resolve(folder.path);
  const log = folder.logPattern();
  const id = await sbatch(record.name, [
    "--cpus-per-task=1",
    ...sbatchOptions,
    "--ntasks=1",
    `--array=0-${tasks.length - 1}${tasksAtOnce ? `%${Math.min(tasksAtOnce, tasks.length)}` : ""}`,
    `--chdir=${path}`,
    `--output=${log}`,
    `--error=${log}`,
    "--open-mode=append",
    join(path, SCRIPT),
    ...[process.execPath, fileURLToPath(new URL("./cli.js", import.meta.url)), "slurm-task", path],
  ]).catch((error) => {
    rmSync(path, { recursive: true, force: true });
    throw error;
  });
  writeFileWhole(folder.stateFile(RECORD), JSON.stringify({ ...record, id }));
  return { ...record, id, folder };
}

/** The folder appears in one step, so of two sweeps that start together only one gets its number. */
function prepare({ path }: SubmissionFolder, record: JobRecord, tasks: readonly (readonly NamedTask[])[]): void {
  const draft = new SubmissionFolder(`${path}.${record.name}`);
  writeFileWhole(join(draft.path, SCRIPT), SCRIPT_TEXT);
  try {
    mkdirSync(join(draft.path, STATE));
    for (const [index, runs] of tasks.entries()) {
      draft.writeWork(index, { cwd: process.cwd(), runs: runs.map(({ name, task }) => ({ name, task })) });
    }
    writeFileSync(draft.stateFile(RECORD), JSON.stringify(record));
    renameSync(draft.path, path);
  } catch (error) {
    rmSync(draft.path, { recursive: true, force: true });
    const problem = existsSync(path)
      ? "Another sweep has just submitted a job here. Run the command again to follow it."
      : `This cannot be written: ${(error as Error).message}.`;
    throw new InputError(problem, { file: path });
  }
}
