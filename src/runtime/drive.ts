import { setImmediate as nextTurn } from "node:timers/promises";
import { FlowSimulation } from "../simulation/flow-simulation.js";
import type { Model } from "../simulation/model.js";
import type { Results } from "../simulation/results.js";
import { type Recording, Shard } from "../simulation/shard.js";
import { type Progress, Simulation } from "../simulation/simulation.js";

export interface DriveOptions {
  /** Ends the run early, with the results so far. */
  readonly signal?: AbortSignal;
  onProgress?(progress: Progress): void;
}

/** A few hundredths of a second of work. */
const EVENTS_PER_TURN = 300_000;

/** Runs a model to its end in this thread, and lets the event loop turn now and then so that Ctrl-C is seen. */
export async function drive(
  model: Model,
  { signal, onProgress, ...recording }: DriveOptions & Recording,
): Promise<Results> {
  const simulation =
    model.experiment.scenario.engine === "flow"
      ? new FlowSimulation(model, recording)
      : new Simulation([new Shard(model, recording)]);
  while (!signal?.aborted && simulation.advance(EVENTS_PER_TURN)) {
    onProgress?.(simulation.progress());
    await nextTurn();
  }
  return simulation.finish();
}
