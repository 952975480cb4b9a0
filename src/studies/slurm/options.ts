import { InputError } from "../../base/settings/errors.js";

export interface SlurmOptions {
  /** For sbatch, each as `--name` or `--name=value`. */
  readonly sbatchOptions: readonly string[];
  readonly tasksAtOnce?: number;
  /** The least: a task takes more if the array would be too large. */
  readonly runsPerTask: number;
  readonly detach: boolean;
  tell(message: string): void;
}

const LOGS = "each task's log goes to the sweep's folder";
const OWN_SCRIPT = "the sweep submits its own script";
const RESERVED = Object.entries({
  array: "the sweep sizes the array. Use --workers or --runs-per-task",
  "job-name": "the sweep finds its jobs by their names",
  ntasks: "each task of the array is one process. Use --workers",
  output: LOGS,
  error: LOGS,
  "open-mode": LOGS,
  chdir: LOGS,
  wait: "the sweep waits by itself, unless you give --detach",
  wrap: OWN_SCRIPT,
  "test-only": OWN_SCRIPT,
  clusters: "the sweep follows its jobs only on the cluster that it is started on",
});

/** Refuses what is not one long option, or would keep the sweep from following the job. */
export function checkSbatchOption(option: string): void {
  const at = { file: `--sbatch ${option}` };
  const name = /^--([a-z][a-z-]*)(=|$)/.exec(option)?.[1];
  if (!name || /\s--[a-z]/.test(option)) {
    throw new InputError("Expected one long option of sbatch, such as --sbatch=--qos=high. Repeat it for more.", at);
  }
  // sbatch takes any start of a name for the whole.
  const reserved = RESERVED.find(([whole]) => whole.startsWith(name));
  if (reserved) throw new InputError(`--${reserved[0]} cannot be passed on: ${reserved[1]}.`, at);
}
