import type { Scale } from "../base/settings/parameters.js";
import { BIT_PS } from "../base/settings/units.js";
import type { Routes } from "../routing/routes.js";
import type { Fault } from "../topology/faults/faults.js";
import type { Wiring } from "../topology/wiring.js";
import { dataWireBytes, type Framing } from "./framing.js";

/** The fastest NIC, and a round trip that no path exceeds. NVLinks count only where there is nothing else. */
export function fabricScale({ wiring, longestPathSwitches }: Routes, framing: Framing): Scale {
  const bytes = dataWireBytes(framing.mtuBytes, framing) + framing.ackBytes;
  let lineRateBps = 0;
  let hopPs = 0;
  const hasNics = wiring.nodeOf.some((node, port) => !wiring.isSwitch(node) && !wiring.isNvLink(port));
  for (let port = 0; port < wiring.portCount; port++) {
    if (hasNics && wiring.isNvLink(port)) continue;
    const rateBps = wiring.rateBps[port];
    if (!wiring.isSwitch(wiring.nodeOf[port])) lineRateBps = Math.max(lineRateBps, rateBps);
    hopPs = Math.max(hopPs, 2 * wiring.latencyPs(port) + (bytes * BIT_PS) / rateBps);
  }
  const baseRttPs = Math.ceil((longestPathSwitches + 1) * hopPs);
  return { lineRateBps, baseRttPs, bdpBytes: (baseRttPs * lineRateBps) / BIT_PS };
}

/** Every rate that a link of the network ever has. */
export function networkRatesBps(wiring: Wiring, faults: readonly Fault[]): Set<number> {
  const slowedBps = faults.flatMap(({ ports, rateBps }) =>
    rateBps && !wiring.isNvLink(ports?.[0] ?? 0) ? rateBps : [],
  );
  return new Set([...new Set(wiring.rateBps.filter((_, port) => !wiring.isNvLink(port))), ...slowedBps]);
}
