import type { FastestPaths, Path } from "../topology/paths.js";
import { dataWireBytes, type Framing, hostDelayPs, packetCount, serialisationPs } from "./framing.js";

/** From a flow's start until its sender has the last ACK, alone at line rate on the best of the given paths. */
export function idealTimePs(bytes: number, there: FastestPaths, back: FastestPaths, framing: Framing): number {
  let bestPs = Number.POSITIVE_INFINITY;
  for (const dataPath of there.paths) {
    for (const ackPath of back.paths) bestPs = Math.min(bestPs, timeOnPathsPs(bytes, dataPath, ackPath, framing));
  }
  return bestPs;
}

/**
 * The links out and back are queues in tandem, which n - 1 full packets and then the last one pass, each followed by
 * its ACK. If k is the last link at which the last packet waits for its predecessor, then
 *
 *     T(k) = sum(full[..k]) + (n - 2) max(full[..k]) + sum(last[k..])
 *
 * and the flow's time is the largest T(k), plus the delays. Where ACKs are coalesced, only the last one is counted.
 * Across a cut-through switch, a packet's times on the two links overlap by the shorter.
 */
function timeOnPathsPs(bytes: number, dataPath: Path, ackPath: Path, framing: Framing): number {
  const packets = packetCount(bytes, framing);
  const fullBytes = dataWireBytes(framing.mtuBytes, framing);
  const lastBytes = dataWireBytes(bytes - (packets - 1) * framing.mtuBytes, framing);
  const dataHops = dataPath.ratesBps.length;
  let firstPs = 0;
  let slowestPs = 0;
  let lastPs = 0;
  let [fullBeforePs, lastBeforePs] = [0, 0];
  for (let hop = 0; hop < dataHops + ackPath.ratesBps.length; hop++) {
    const isData = hop < dataHops;
    const rateBps = isData ? dataPath.ratesBps[hop] : ackPath.ratesBps[hop - dataHops];
    const cutsThrough = framing.cutThrough && !dataPath.isNvLink && hop !== dataHops;
    const ownPs = serialisationPs(isData ? lastBytes : framing.ackBytes, rateBps, framing.timeStepPs);
    if (cutsThrough) lastPs -= Math.min(lastBeforePs, ownPs);
    if (packets > 1 && (isData || framing.ackPerPacket)) {
      const fullPs = serialisationPs(isData ? fullBytes : framing.ackBytes, rateBps, framing.timeStepPs);
      firstPs += fullPs - (cutsThrough ? Math.min(fullBeforePs, fullPs) : 0);
      fullBeforePs = fullPs;
      slowestPs = Math.max(slowestPs, fullPs);
      lastPs = Math.max(lastPs, firstPs + (packets - 2) * slowestPs);
    }
    lastPs += ownPs;
    lastBeforePs = ownPs;
  }
  return (dataPath.isNvLink ? 0 : hostDelayPs(bytes, framing.host)) + lastPs + dataPath.latencyPs + ackPath.latencyPs;
}
