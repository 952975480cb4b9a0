import { setImmediate as nextTurn } from "node:timers/promises";
import type { Results } from "../simulation/results.js";
import type { Progress, Simulation } from "../simulation/simulation.js";

export interface DriveOptions {
  /** Ends the run early, with the results so far. */
  readonly signal?: AbortSignal;
  onProgress?(progress: Progress): void;
}

/** A few hundredths of a second of work. */
const EVENTS_PER_TURN = 300_000;

/** Runs a simulation to its end, and lets the event loop turn now and then so that Ctrl-C is seen. */
export async function drive(simulation: Simulation, { signal, onProgress }: DriveOptions = {}): Promise<Results> {
  while (!signal?.aborted && simulation.advance(EVENTS_PER_TURN)) {
    onProgress?.(simulation.progress());
    await nextTurn();
  }
  return simulation.finish();
}
