import { dataWireBytes, type Framing } from "../network/framing.js";
import type { Scale } from "../settings/parameters.js";
import { BIT_PS } from "../settings/units.js";
import type { Routes } from "../topology/routes.js";

/** The fastest host, and a round trip that no path exceeds. */
export function fabricScale({ wiring, longestPathSwitches }: Routes, framing: Framing): Scale {
  const bytes = dataWireBytes(framing.mtuBytes, framing) + framing.ackBytes;
  let lineRateBps = 0;
  let hopPs = 0;
  for (let port = 0; port < wiring.portCount; port++) {
    const rateBps = wiring.rateBps[port];
    if (!wiring.isSwitch(wiring.nodeOf[port])) lineRateBps = Math.max(lineRateBps, rateBps);
    hopPs = Math.max(hopPs, 2 * wiring.latencyPs(port) + (bytes * BIT_PS) / rateBps);
  }
  const baseRttPs = Math.ceil((longestPathSwitches + 1) * hopPs);
  return { lineRateBps, baseRttPs, bdpBytes: (baseRttPs * lineRateBps) / BIT_PS };
}
