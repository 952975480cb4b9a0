import { dataWireBytes, type Framing, packetCount, serialisationPs } from "../../network/framing.js";
import { Router } from "../../network/router.js";
import type { Transport } from "../../network/transport.js";
import type { ExchangePlan } from "../../planning/exchange.js";
import { SettingError } from "../../settings/errors.js";
import { toPs } from "../../settings/schema.js";
import type { Routes } from "../../topology/routes.js";
import type { Wiring } from "../../topology/wiring.js";
import type { Experiment } from "../experiment.js";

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
export function planSlots({ jobs, scenario }: Experiment, routes: Routes, transports: readonly Transport[]) {
  return jobs.map(({ exchange }, job): SlotTiming | undefined => {
    if (!exchange?.plan) return undefined;
    const { workload } = scenario.jobs[job];
    checkSteerable(exchange.plan, routes, job);
    const guardPs = toPs(("guard" in workload && workload.guard) || 0);
    return timingOf(exchange.plan, routes.wiring, transports[job].framing, guardPs);
  });
}

function timingOf({ paths, unitBytes }: ExchangePlan, wiring: Wiring, framing: Framing, guardPs: number): SlotTiming {
  const packets = packetCount(unitBytes, framing);
  const fullBytes = dataWireBytes(Math.min(unitBytes, framing.mtuBytes), framing);
  const lastBytes = dataWireBytes(unitBytes - (packets - 1) * framing.mtuBytes, framing);
  const timePs = (bytes: number, port: number) => serialisationPs(bytes, wiring.rateBps[port], framing.timeStepPs);

  // By port: the least and the most time from a slot's start until a unit reaches it.
  const earliestPs = new Float64Array(wiring.portCount).fill(Number.POSITIVE_INFINITY);
  const latestPs = new Float64Array(wiring.portCount).fill(-1);
  for (let path = 0; path + 1 < paths.first.length; path++) {
    let atPs = 0;
    for (const port of paths.ports.subarray(paths.first[path], paths.first[path + 1])) {
      earliestPs[port] = Math.min(earliestPs[port], atPs);
      latestPs[port] = Math.max(latestPs[port], atPs);
      atPs += wiring.latencyPs(port) + (framing.cutThrough ? 0 : timePs(fullBytes, port));
    }
  }
  const used = [...latestPs.keys()].filter((port) => latestPs[port] >= 0);
  const isTwoWay = used.some((port) => latestPs[wiring.peerOf[port]] >= 0);
  const acks = isTwoWay ? packets : 0;
  const mostPs = (of: (port: number) => number) => used.reduce((most, port) => Math.max(most, of(port)), 0);
  const unitPs = (port: number) =>
    (packets - 1) * timePs(fullBytes, port) + timePs(lastBytes, port) + acks * timePs(framing.ackBytes, port);
  return {
    slotPs: mostPs(unitPs) + guardPs,
    guardPs,
    spreadPs: mostPs((port) => latestPs[port] - earliestPs[port]),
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
function checkSteerable({ paths }: ExchangePlan, routes: Routes, job: number): void {
  const { mostHops } = new Router(routes);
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
