import { Worker } from "node:worker_threads";
import { InputError, type Warn } from "../base/settings/errors.js";
import { formatCount } from "../base/settings/units.js";
import type { Override } from "../formats/overrides.js";
import type { ScenarioSource } from "../formats/scenario-file.js";
import type { PluginFile } from "../runtime/plugins.js";
import type { Output } from "../runtime/threads/output.js";
import type { Experiment } from "../simulation/experiment.js";
import type { Fingerprint } from "./fingerprint.js";
import type { Observation } from "./interference/report/observation.js";

const MAX_WORKERS = 1024;

/** Each worker is a thread, with the memory of a whole run. */
export function checkWorkers(workers: number): void {
  if (workers <= MAX_WORKERS) return;
  throw new InputError(`Expected at most ${formatCount(MAX_WORKERS)}.`, { file: `--workers ${workers}` });
}

/** All that a thread needs to make one run's folder. */
export interface RunTask {
  readonly kind: "folder";
  readonly file: string;
  /** What the file held when the sweep began: it may have been edited since, for the next one. */
  readonly data: ScenarioSource["data"];
  readonly overrides: readonly Override[];
  readonly seed: number;
  readonly fingerprint: Fingerprint | undefined;
  readonly folder: string;
  readonly key: string;
  readonly title: string;
  readonly report: boolean;
}

/** Runs that write nothing, and send back what they saw. */
export interface ObserveTask {
  readonly kind: "observe";
  readonly experiments: readonly Experiment[];
  readonly plugins: readonly PluginFile[];
}

/** `stack` comes with a fault that is not the user's. */
export interface RunFailure {
  readonly message: string;
  readonly stack?: string;
  /** Set if the run was sound, but its results could not be written. `message` then names no file. */
  readonly isWrite?: boolean;
}

export type RunMessage =
  | { readonly kind: "progress"; readonly done: number }
  | { readonly kind: "observed"; readonly observation: Observation }
  | { readonly kind: "warning"; readonly text: string }
  | Output
  | { readonly kind: "ended"; readonly failure?: RunFailure };

interface ThreadOptions {
  readonly signal: AbortSignal;
  readonly warn: Warn;
  onProgress(done: number): void;
  onObserved?(observation: Observation): void;
}

/**
 * Gives a run a new thread, and resolves once that has gone. V8 specialises the simulator's code only for the first
 * simulation in a thread; no run sees a plug-in's state from another; and unlike a process, a thread ends with the command.
 */
export function runInThread(task: RunTask | ObserveTask, options: ThreadOptions): Promise<RunFailure | undefined> {
  return new Promise((resolve) => {
    const worker = new Worker(new URL("./sweep-worker.js", import.meta.url), { workerData: task });
    const stop = () => void worker.terminate();
    let ending: { failure?: RunFailure } | undefined;
    options.signal.addEventListener("abort", stop);
    worker.on("message", (message: RunMessage) => {
      if (message.kind === "progress") options.onProgress(message.done);
      else if (message.kind === "observed") options.onObserved?.(message.observation);
      else if (message.kind === "warning") options.warn(message.text);
      else if (message.kind === "stdout" || message.kind === "stderr") process[message.kind].write(message.chunk);
      else if (message.kind === "ended") {
        ending = message;
        // A plug-in may have left a timer running.
        stop();
      }
    });
    worker.on("error", (error) => {
      ending ??= { failure: { message: `The run died: ${error?.message ?? error}` } };
    });
    worker.on("exit", (status) => {
      options.signal.removeEventListener("abort", stop);
      const message = `The run exited with status ${status} before it had ended. A plug-in must not call process.exit.`;
      resolve(ending ? ending.failure : { message });
    });
  });
}
