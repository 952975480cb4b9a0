import { BIT_PS } from "../base/settings/units.js";
import { dataWireBytes, type HostCosts, hostDelayPs } from "../fabric/framing.js";
import { idealTimePs } from "../fabric/ideal.js";
import type { FastestPaths, Path } from "../routing/paths.js";
import type { FlowPath } from "./congestion-control.js";
import type { Transport } from "./transport.js";

/** What a job's algorithms are told of a connection on those paths. */
export function flowPathOf(transport: Transport, there: FastestPaths, back: FastestPaths, trimming: boolean): FlowPath {
  const { framing, multiPath } = transport;
  const { mtuBytes } = framing;
  const [first] = there.paths;
  const givenRttPs = first.isNvLink ? undefined : transport.baseRttPs;
  const baseRttPs = givenRttPs ?? idealTimePs(mtuBytes, there, back, { ...framing, host: undefined });
  // A flow on many paths is not held to the rate of one link between switches.
  const limitsOf = ({ ratesBps }: Path) => (multiPath ? [ratesBps[0], ratesBps[ratesBps.length - 1]] : ratesBps);
  const bottleneckBps = Math.max(...there.paths.map((path) => Math.min(...limitsOf(path))));
  return {
    lineRateBps: first.ratesBps[0],
    baseRttPs,
    bdpBytes: (baseRttPs * bottleneckBps) / BIT_PS,
    mtuBytes,
    packetBytes: dataWireBytes(mtuBytes, framing),
    trimming,
  };
}

/** A connection's bandwidth-delay product as a workload sees it: with the time that its host takes over a message. */
export function connectionBdpBytes(path: FlowPath, host: HostCosts | undefined): number {
  return path.bdpBytes + (hostDelayPs(Number.POSITIVE_INFINITY, host) * path.lineRateBps) / BIT_PS;
}
