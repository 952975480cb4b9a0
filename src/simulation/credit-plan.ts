import type { CreditPlan } from "../network/credits.js";
import type { Wiring } from "../topology/wiring.js";
import type { CreditFabric } from "./fabric-settings.js";

/** No packet is longer. */
const ANY_PACKET_BYTES = 65_536;

export function planCredits(fabric: CreditFabric, wiring: Wiring): CreditPlan {
  const capacity = wiring.nodeOf.map((_, port) => (wiring.isNvLink(port) ? 0 : fabric.buffers));
  return { kind: "credits", capacity, creditBytes: ANY_PACKET_BYTES, frameCredits: 1 };
}

/** What the buffer of one lane at the far end of a port can hold. */
export function laneBytes({ capacity, creditBytes }: CreditPlan, port: number, frameBytes: number): number {
  return capacity[port] * Math.min(creditBytes, frameBytes);
}

/** From a packet's start until its credit is back, with nothing in its way. */
export function creditLoopPs(wiring: Wiring, port: number, packetPs: number, cutThrough: boolean): number {
  const isStored = !cutThrough && wiring.isSwitch(wiring.neighbourOf(port));
  return wiring.latencyPs(port) + (isStored ? 2 : 1) * packetPs + wiring.delayPs[port];
}
