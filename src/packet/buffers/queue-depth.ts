import { SettingError } from "../../base/settings/errors.js";
import { BIT_PS } from "../../base/settings/units.js";
import { type FabricSettings, portBytes } from "../../fabric/settings.js";
import { laneBytes } from "./credit-sizes.js";
import { type BufferNeeds, type BufferSizes, longestQueuePs, planBuffers } from "./sizes.js";

/** How long a queue can grow, which bounds the thresholds that can be reached. */
export interface QueueDepth {
  /** What two senders can fill at a port of that rate. Infinity for a deep shared buffer. */
  bytesAt(rateBps: number): number;
  /** No queue takes longer to send than this, however many fill it. */
  readonly longestPs: number;
}

/** Published thresholds were chosen for shared buffers, and the first of each control lies within one of these. */
const DEEP = { ps: 50e6, roundTrips: 3 };

const UNBOUNDED: QueueDepth = { bytesAt: () => Number.POSITIVE_INFINITY, longestPs: Number.POSITIVE_INFINITY };

/** It comes before the algorithms add their headers, so `needs` has the fabric's plain packets. */
export function queueDepthOf(fabric: FabricSettings, needs: BufferNeeds): QueueDepth {
  let buffers: BufferSizes;
  try {
    buffers = planBuffers(fabric, needs);
  } catch (error) {
    // The plan for the true packets fails too, and says how much they need.
    if (error instanceof SettingError) return UNBOUNDED;
    throw error;
  }
  const { wiring, frameBytes, longestRttPs } = needs;
  const { plan } = buffers;
  const longestPs = longestQueuePs(buffers, wiring);
  if (longestPs === 0) return UNBOUNDED;
  if ("queue" in fabric) {
    const bytesAt = (rateBps: number) => portBytes(fabric.queue, rateBps, { bdp: longestRttPs });
    return { longestPs, bytesAt };
  }
  if (plan.kind === "credits") {
    // Up to half of each of the two inputs' credits is on the wire.
    const bytes = plan.capacity.reduce(
      (least, credits, port) => (credits > 0 ? Math.min(least, laneBytes(plan, port, frameBytes)) : least),
      Number.POSITIVE_INFINITY,
    );
    return { longestPs, bytesAt: () => bytes };
  }
  if (longestPs >= Math.max(DEEP.ps, DEEP.roundTrips * longestRttPs)) return { ...UNBOUNDED, longestPs };
  return { longestPs, bytesAt: (rateBps) => (longestPs * rateBps) / BIT_PS };
}
