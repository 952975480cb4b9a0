/** What the HPCC simulator knows about a pair of hosts, in its whole nanoseconds. */
import { groupBy } from "../../base/collections/maps.js";
import { PS_PER_NS } from "../../base/settings/units.js";
import { BY_NUMBER, routerOf } from "../../routing/router.js";
import type { Routes } from "../../routing/routes.js";
import { hostsOf } from "../../topology/topology.js";

/** Bits per byte times nanoseconds per second. */
export const BIT_NS = 8e9;
/** Of each data packet. */
export const HEADER_BYTES = 48;

export interface PairConstants {
  /** Twice the links' delays, plus one MTU of payload on each link. Headers and the ACK do not count. */
  readonly baseRttNs: number;
  readonly bottleneckBps: number;
}

/** Taken along the first shortest path. The hosts must be connected. */
export function pairConstants(routes: Routes, mtuBytes: number, src: number, dst: number): PairConstants {
  const { wiring } = routes;
  const hasOneCable = wiring.firstPort[src + 1] === wiring.firstPort[src] + 1;
  const hostPort = hasOneCable ? wiring.firstPort[src] : routes.portsToward(src, dst)[0];
  let baseRttNs = 0;
  let bottleneckBps = Number.POSITIVE_INFINITY;
  for (const port of routerOf(routes).pathOf(hostPort, dst, BY_NUMBER, 0)) {
    const { rateBps, delayPs } = wiring.linkOf(port);
    baseRttNs += 2 * Math.floor(delayPs / PS_PER_NS) + Math.floor((mtuBytes * BIT_NS) / rateBps);
    bottleneckBps = Math.min(bottleneckBps, rateBps);
  }
  return { baseRttNs, bottleneckBps };
}

/** The largest round trip and the largest bandwidth-delay product of any two hosts. */
export function fabricConstants(routes: Routes, mtuBytes: number): { maxRttNs: number; maxBdpBytes: number } {
  const groups = hostsCabledAlike(routes);
  let maxRttNs = 0;
  let maxBdpBytes = 0;
  for (const [src] of groups) {
    for (const group of groups) {
      const dst = group[group.length - 1];
      if (src === dst || !routes.connects(src, dst)) continue;
      const { baseRttNs, bottleneckBps } = pairConstants(routes, mtuBytes, src, dst);
      maxRttNs = Math.max(maxRttNs, baseRttNs);
      maxBdpBytes = Math.max(maxBdpBytes, Math.floor((baseRttNs * bottleneckBps) / BIT_NS));
    }
  }
  return { maxRttNs, maxBdpBytes };
}

/** Any host of a group stands for the others, which saves trying every pair. */
function hostsCabledAlike({ wiring }: Routes): number[][] {
  const cablingOf = (host: number) =>
    wiring.portsOf(host).map((port) => [wiring.neighbourOf(port), wiring.rateBps[port], wiring.delayPs[port]]);
  return [...groupBy(hostsOf(wiring.topology), (host) => cablingOf(host).join()).values()];
}
