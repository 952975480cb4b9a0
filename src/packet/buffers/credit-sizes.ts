import { SettingError } from "../../base/settings/errors.js";
import { toBytes } from "../../base/settings/schema.js";
import { BIT_PS } from "../../base/settings/units.js";
import { dataWireBytes, type Framing, serialisationPs } from "../../fabric/framing.js";
import type { CreditFabric } from "../../fabric/settings.js";
import type { Wiring } from "../../topology/wiring.js";
import type { CreditPlan } from "../credits.js";
import type { ArbitrationPlan } from "../lane-arbiter.js";

/** No packet is longer. */
const ANY_PACKET_BYTES = 65_536;
const BLOCK_BYTES = 64;
const LEAST_AUTO_BYTES = 65_536;
const DEFAULT_WEIGHT = 64;
const NO_HIGH_LIMIT = 255;

type InfiniBand = Extract<CreditFabric, { kind: "infiniband" }>;

/** `lanes` are those in use, and `frameBytes` is the largest packet. */
export function planCredits(
  fabric: CreditFabric,
  wiring: Wiring,
  lanes: readonly number[],
  frameBytes: number,
): CreditPlan {
  const byPort = (creditsAt: (port: number) => number) =>
    wiring.nodeOf.map((_, port) => (wiring.isNvLink(port) ? 0 : creditsAt(port)));
  if (fabric.kind === "rapidio") {
    const capacity = byPort(() => fabric.buffers);
    return { kind: "credits", capacity, creditBytes: ANY_PACKET_BYTES, frameCredits: 1, virtualOutputQueues: false };
  }
  const frameCredits = Math.ceil(frameBytes / BLOCK_BYTES);
  const given = fabric.buffer === "auto" ? undefined : Math.floor(toBytes(fabric.buffer) / BLOCK_BYTES);
  if (given !== undefined && given < frameCredits) {
    const problem = `${fabric.buffer} is too small for one packet. Give at least ${frameCredits * BLOCK_BYTES} bytes, or auto.`;
    throw new SettingError(["fabric", "buffer"], problem);
  }
  const enough = (port: number) => {
    const packetPs = (frameBytes * BIT_PS) / wiring.rateBps[port];
    const packets = Math.ceil(creditLoopPs(wiring, port, packetPs, fabric.forwarding === "cut-through") / packetPs) + 1;
    return Math.min(2 ** 30, Math.max(LEAST_AUTO_BYTES / BLOCK_BYTES, packets * frameCredits));
  };
  const capacity = byPort((port) => given ?? enough(port));
  return {
    kind: "credits",
    capacity,
    creditBytes: BLOCK_BYTES,
    frameCredits,
    virtualOutputQueues: true,
    arbitration: arbitrationOf(fabric, lanes),
  };
}

function arbitrationOf({ arbitration, highLimit }: InfiniBand, lanes: readonly number[]): ArbitrationPlan | undefined {
  const twice = arbitration.findIndex(({ lane }, at) => arbitration.findIndex((other) => other.lane === lane) < at);
  if (twice >= 0)
    throw new SettingError(["fabric", "arbitration", twice, "lane"], `${arbitration[twice].lane} is listed twice.`);
  if (lanes.length < 2) return undefined;
  // Queue 0 is for control packets.
  const entries = [undefined, ...lanes.map((own) => arbitration.find(({ lane }) => lane === own))];
  return {
    weights: entries.map((entry) => entry?.weight ?? DEFAULT_WEIGHT),
    highQueues: entries.reduce((queues, entry, queue) => queues | (Number(entry?.priority === "high") << queue), 0),
    highLimitBytes: highLimit === NO_HIGH_LIMIT ? Number.POSITIVE_INFINITY : 4096 * highLimit,
  };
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
