import { InputError, quote } from "../settings/errors.js";
import { PS_PER_US } from "../settings/units.js";
import type { CongestionControl } from "./congestion-control.js";
import type { Transport } from "./transport.js";

/** Throws unless the control asks for something that a NIC can do. */
export function checkControl(control: CongestionControl): void {
  if (control.rateBps >= 1 && control.windowBytes >= 0) return;
  throw new RangeError(
    control.rateBps >= 1
      ? `windowBytes is ${control.windowBytes}, where 0 or more is allowed (Infinity for no window)`
      : `rateBps is ${control.rateBps}, where 1 or more is allowed`,
  );
}

/** A congestion control threw, or asked for the impossible. Going on would only give wrong numbers. */
export class ControlFault extends InputError {
  constructor(transport: Transport, hook: string, flow: { src: number; dst: number }, nowPs: number, cause: unknown) {
    const what = cause instanceof Error ? cause.message : String(cause);
    super(
      `Congestion control ${transport.congestionName} failed in ${hook}, for the flow from host ${flow.src} to host ` +
        `${flow.dst} of job ${quote(transport.jobName)}, at ${nowPs / PS_PER_US} us of simulated time: ${what}`,
    );
    this.cause = cause;
  }
}
