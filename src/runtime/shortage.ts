import { InputError } from "../base/settings/errors.js";

/** Queues, and flows that pile up, can take more than was known before the run. That is not a bug. */
export function asShortage<Thrown>(error: Thrown): Thrown | InputError {
  if (!(error instanceof RangeError && error.message === "Array buffer allocation failed")) return error;
  return new InputError("The run is out of memory. Give the process more, or make the run smaller.");
}
