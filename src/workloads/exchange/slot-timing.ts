import { getOrCreate } from "../../base/collections/maps.js";
import { SettingError } from "../../base/settings/errors.js";
import { dataWireBytes, type Framing, packetCount, serialisationPs } from "../../fabric/framing.js";
import { routerOf } from "../../routing/router.js";
import type { Routes } from "../../routing/routes.js";
import type { Wiring } from "../../topology/wiring.js";
import type { Transport } from "../../transport/transport.js";
import type { Job } from "../job.js";
import { exchangeOf } from "./exchange.js";
import type { ExchangePlan } from "./planner/exchange.js";

/** What a plan's slots come to on one fabric. */
export interface SlotTiming {
  /** A unit on the slowest link in use, its ACKs if they share links with data, and the guard. */
  readonly slotPs: number;
  readonly guardPs: number;
  /** The guard that would cover the difference between the lengths of the plan's paths. */
  readonly spreadPs: number;
  /** Whether ACKs share links with data. */
  readonly isTwoWay: boolean;
}

/** By job; undefined for one that follows no plan. */
export function slotTimings(jobs: readonly Job[], routes: Routes, transports: readonly Transport[]) {
  return jobs.map((own, job): SlotTiming | undefined => {
    const exchange = exchangeOf(own);
    if (!exchange?.plan) return undefined;
    checkSteerable(exchange.plan, routes, routerOf(routes).mostHops, job);
    const rateOf = (port: number) => exchange.links?.slowedBps.get(port) ?? routes.wiring.rateBps[port];
    return timingOf(exchange.plan, routes.wiring, rateOf, transports[job].framing, exchange.guardPs);
  });
}

function timingOf(
  { paths, unitBytes }: ExchangePlan,
  wiring: Wiring,
  rateOf: (port: number) => number,
  framing: Framing,
  guardPs: number,
): SlotTiming {
  const packets = packetCount(unitBytes, framing);
  const fullBytes = dataWireBytes(Math.min(unitBytes, framing.mtuBytes), framing);
  const lastBytes = dataWireBytes(unitBytes - (packets - 1) * framing.mtuBytes, framing);
  const timePs = (bytes: number, port: number) => serialisationPs(bytes, rateOf(port), framing.timeStepPs);

  // By port: the least and the most time from a slot's start until a unit reaches it.
  const reach = new Map<number, { earliestPs: number; latestPs: number }>();
  for (let path = 0; path + 1 < paths.first.length; path++) {
    let atPs = 0;
    for (const port of paths.ports.subarray(paths.first[path], paths.first[path + 1])) {
      const known = getOrCreate(reach, port, () => ({ earliestPs: atPs, latestPs: atPs }));
      known.earliestPs = Math.min(known.earliestPs, atPs);
      known.latestPs = Math.max(known.latestPs, atPs);
      atPs += wiring.latencyPs(port) + (framing.cutThrough ? 0 : timePs(fullBytes, port));
    }
  }
  const used = [...reach.keys()];
  const isTwoWay = used.some((port) => reach.has(wiring.peerOf[port]));
  const acks = isTwoWay ? packets : 0;
  const unitPs = (port: number) =>
    (packets - 1) * timePs(fullBytes, port) + timePs(lastBytes, port) + acks * timePs(framing.ackBytes, port);
  return {
    slotPs: used.reduce((most, port) => Math.max(most, unitPs(port)), 0) + guardPs,
    guardPs,
    spreadPs: [...reach.values()].reduce((most, { earliestPs, latestPs }) => Math.max(most, latestPs - earliestPs), 0),
    isTwoWay,
  };
}

/** On the longest idle path: from a full packet having left its sender until the ACK is back. */
export function drainPsOf({ paths, unitBytes }: ExchangePlan, wiring: Wiring, framing: Framing): number {
  const packetBytes = dataWireBytes(Math.min(unitBytes, framing.mtuBytes), framing);
  let mostPs = 0;
  for (let path = 0; path + 1 < paths.first.length; path++) {
    let tripPs = 0;
    for (const [hop, port] of paths.ports.subarray(paths.first[path], paths.first[path + 1]).entries()) {
      const bytes = hop === 0 ? framing.ackBytes : framing.cutThrough ? 0 : packetBytes + framing.ackBytes;
      tripPs += wiring.latencyPs(port) + wiring.latencyPs(wiring.peerOf[port]);
      tripPs += serialisationPs(bytes, wiring.rateBps[port], framing.timeStepPs);
    }
    mostPs = Math.max(mostPs, tripPs);
  }
  return mostPs;
}

/** A packet carries only so many hops. Beyond them, switches must have no choice. */
function checkSteerable({ paths }: ExchangePlan, routes: Routes, mostHops: number, job: number): void {
  const { wiring } = routes;
  for (let path = 0; path + 1 < paths.first.length; path++) {
    const end = paths.first[path + 1];
    for (let hop = paths.first[path] + 1 + mostHops; hop < end; hop++) {
      if (routes.countToward(wiring.nodeOf[paths.ports[hop]], wiring.neighbourOf(paths.ports[end - 1])) === 1) continue;
      const problem = `needs a path that is chosen at more than ${mostHops} switches, which is the limit for switches of this size.`;
      throw new SettingError(["jobs", job, "workload"], problem);
    }
  }
}
