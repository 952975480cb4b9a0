import type { CreditPlan } from "../network/credits.js";
import { dataWireBytes, type Framing, serialisationPs } from "../network/framing.js";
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

/** The share of its link that a lane can fill with full packets, on the link where credits limit it most. */
export function leastCreditShare(plan: CreditPlan, wiring: Wiring, framing: Framing): number {
  const frameBytes = dataWireBytes(framing.mtuBytes, framing);
  return plan.capacity.reduce((least, credits, port) => {
    if (credits === 0) return least;
    const packetPs = serialisationPs(frameBytes, wiring.rateBps[port], framing.timeStepPs);
    const packets = Math.floor(credits / plan.frameCredits);
    return Math.min(
      least,
      (packets * packetPs) / Math.max(1, creditLoopPs(wiring, port, packetPs, framing.cutThrough)),
    );
  }, 1);
}

/** From a packet's start until its credit is back, with nothing in its way. */
function creditLoopPs(wiring: Wiring, port: number, packetPs: number, cutThrough: boolean): number {
  const isStored = !cutThrough && wiring.isSwitch(wiring.neighbourOf(port));
  return wiring.latencyPs(port) + (isStored ? 2 : 1) * packetPs + wiring.delayPs[port];
}
