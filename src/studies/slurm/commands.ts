// Slurm's own programs. They are started without a shell, so every argument stays text.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { InputError } from "../../base/settings/errors.js";

const DEFAULT_MAX_ARRAY_SIZE = 1001;
/** A task in any other state may still write. */
const ENDED = /^(BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED|REVOKED|TIMEOUT)$/;

export interface TaskState {
  /** Slurm's word, such as PENDING or TIMEOUT. */
  readonly state: string;
  readonly reason: string;
  readonly isLive: boolean;
}

export interface QueuedJob {
  readonly id: string;
  /** By index in the array. Slurm forgets a task some minutes after its end. */
  readonly tasks: Map<number, TaskState>;
}

export function isInstalled(program: string): boolean {
  return (process.env.PATH ?? "").split(delimiter).some((folder) => existsSync(join(folder, program)));
}

export function requireSlurm(): void {
  const missing = ["sbatch", "squeue", "scontrol"].find((program) => !isInstalled(program));
  if (!missing) return;
  throw new InputError(
    `--slurm needs Slurm's ${missing}, which was not found on the PATH. ` +
      "Run this on a cluster's login node, or leave out --slurm to use this machine.",
  );
}

function call(program: string, args: readonly string[], signal?: AbortSignal): Promise<string> {
  // A user's defaults for squeue would hide tasks, and SBATCH_WAIT would hold back the job's number.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^SQUEUE_|^SBATCH_WAIT$/.test(name)));
  return new Promise((resolve, reject) => {
    // Detached, so that Ctrl-C cannot end sbatch between submitting a job and saying so.
    const child = spawn(program, args, { env, signal, detached: true, stdio: ["ignore", "pipe", "pipe"] });
    const text = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"] as const) {
      child[stream].setEncoding("utf8").on("data", (chunk) => {
        text[stream] += chunk;
      });
    }
    child.on("error", (error) => reject(new InputError(`${program} could not be run: ${error.message}`)));
    child.on("close", (status, killer) => {
      if (status === 0) resolve(text.stdout);
      else reject(new InputError(`${program} failed: ${text.stderr.trim() || `it ended with ${killer ?? status}.`}`));
    });
  });
}

/** Submits a job of a name that no other has, and returns its number. */
export async function sbatch(name: string, args: readonly string[]): Promise<string> {
  try {
    const answer = await call("sbatch", ["--parsable", `--job-name=${name}`, ...args]);
    const id = /^(\d+)(;.*)?$/m.exec(answer)?.[1];
    if (!id) throw new InputError(`sbatch gave no job number. It said: ${answer.trim() || "nothing."}`);
    return id;
  } catch (error) {
    // The job may exist all the same: a busy controller's answer can time out, and --quiet withholds the number.
    const id = (await squeue([name]).catch(() => undefined))?.get(name)?.id;
    if (!id) throw error;
    return id;
  }
}

/** The most tasks that the cluster takes in one array. */
export async function maxArrayTasks(signal: AbortSignal): Promise<number> {
  const config = await call("scontrol", ["show", "config"], signal);
  const size = Number(/^MaxArraySize\s*=\s*(\d+)/m.exec(config)?.[1] ?? DEFAULT_MAX_ARRAY_SIZE);
  if (size === 0) throw new InputError("This cluster takes no job arrays: its MaxArraySize is 0.");
  return Math.min(size, Number(/\bmax_array_tasks=([1-9]\d*)/.exec(config)?.[1] ?? size));
}

/** The jobs of these names, by name. Asking by number would be an error once Slurm has forgotten a job. */
export async function squeue(names: readonly string[], signal?: AbortSignal): Promise<Map<string, QueuedJob>> {
  const jobs = new Map<string, QueuedJob>();
  if (names.length === 0) return jobs;
  const args = ["--all", "--array", "--noheader", "--states=all", `--name=${names.join()}`, "--format=%j|%F|%K|%T|%r"];
  for (const line of (await call("squeue", args, signal)).split("\n")) {
    const [name, id, index, state, reason] = line.trim().split("|");
    if (!names.includes(name)) continue;
    const job = jobs.get(name) ?? { id, tasks: new Map() };
    jobs.set(name, job);
    // Tasks that were cancelled before they started may share a line that has no index.
    if (/^\d+$/.test(index)) job.tasks.set(Number(index), { state, reason, isLive: !ENDED.test(state) });
  }
  return jobs;
}
