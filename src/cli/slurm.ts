import { InputError } from "../base/settings/errors.js";
import { requireSlurm } from "../studies/slurm/commands.js";
import { checkSbatchOption, type SlurmOptions } from "../studies/slurm/options.js";
import { runTask } from "../studies/slurm/task.js";
import { Exit } from "./exit.js";
import { tell } from "./terminal.js";

export interface SlurmFlags {
  readonly slurm?: boolean;
  readonly account?: string;
  readonly partition?: string;
  readonly time?: string;
  readonly mem?: string;
  readonly sbatch?: readonly string[];
  readonly runsPerTask?: number;
  readonly detach?: boolean;
  readonly workers?: number;
}

/** Nothing for a sweep on this machine. */
export function slurmOptions(flags: SlurmFlags): SlurmOptions | undefined {
  const { account, partition, time, mem, sbatch, runsPerTask, detach } = flags;
  const given = (values: object) => Object.entries(values).filter(([, value]) => value !== undefined);
  const passed = given({ account, partition, time, mem });
  if (!flags.slurm) {
    const [stray] = [...passed, ...given({ sbatch, "runs-per-task": runsPerTask, detach })];
    if (stray) throw new InputError(`--${stray[0]} is for a sweep on a cluster. Add --slurm, or leave it out.`);
    return undefined;
  }
  for (const [name, value] of passed) {
    if (/^\s*$|^--/.test(value)) throw new InputError(`--${name} needs a value.`);
  }
  for (const option of sbatch ?? []) checkSbatchOption(option);
  if (process.env.SBATCH_CLUSTERS) {
    throw new InputError("A sweep follows its jobs only on the cluster that it is started on. Unset SBATCH_CLUSTERS.");
  }
  requireSlurm();
  return {
    sbatchOptions: [...passed.map(([name, value]) => `--${name}=${value}`), ...(sbatch ?? [])],
    tasksAtOnce: flags.workers,
    runsPerTask: runsPerTask ?? 1,
    detach: detach ?? false,
    tell,
  };
}

/** What Slurm runs on a node. */
export async function slurmTask(folder: string): Promise<Exit> {
  const index = process.env.SLURM_ARRAY_TASK_ID ?? "";
  if (!/^\d+$/.test(index)) throw new InputError("This command is for the tasks that sweep --slurm submits.");
  return (await runTask(folder, Number(index), tell)) ? Exit.Finished : Exit.Unfinished;
}
