import { setMaxListeners } from "node:events";
import { InputError, type Warn } from "../../base/settings/errors.js";
import { pluginsOf } from "../../runtime/plugins.js";
import { checkWorkers, runInThread } from "../run-thread.js";
import type { Observation } from "./report/observation.js";
import type { Runner } from "./runner.js";

interface PoolOptions {
  readonly workers: number;
  readonly signal: AbortSignal;
  readonly warn: Warn;
  /** `done` counts runs under way in part. More runs may be asked for later. */
  onProgress(done: number, runs: number): void;
}

/** Gives each call a new thread, with at most `workers` at a time. */
export function runnerInThreads({ workers, signal, warn, onProgress }: PoolOptions): Runner {
  checkWorkers(workers);
  const waiting: (() => void)[] = [];
  let [busy, runs, done] = [0, 0, 0];
  setMaxListeners(0, signal);
  return async (experiments, algorithms) => {
    runs += experiments.length;
    if (busy < workers) busy++;
    else await new Promise<void>((resolve) => waiting.push(resolve));

    const observations: Observation[] = [];
    let counted = 0;
    const advance = (share: number) => {
      const own = observations.length + Math.min(1, share);
      done += own - counted;
      counted = own;
      onProgress(done, runs);
    };
    const onObserved = (observation: Observation) => {
      observations.push(observation);
      advance(0);
    };
    const task = { kind: "observe" as const, experiments, plugins: pluginsOf(algorithms) };
    const failure = !signal.aborted && (await runInThread(task, { signal, warn, onProgress: advance, onObserved }));
    const next = waiting.shift();
    if (next) next();
    else busy--;
    if (!failure || signal.aborted) return observations;
    throw failure.stack ? Object.assign(new Error(), failure) : new InputError(failure.message);
  };
}
