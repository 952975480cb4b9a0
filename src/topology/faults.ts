import { getOrCreate } from "../collections/maps.js";
import type { Link } from "./topology.js";
import type { Wiring } from "./wiring.js";

/** A change to one direction of some cables, from `atPs` for `forPs`, and again `everyPs` later, `count` times in all. */
export interface Fault {
  /** The sending ports; undefined for all but NVLinks. */
  readonly ports: readonly number[] | undefined;
  readonly atPs: number;
  /** Each of these three may be Infinity. */
  readonly forPs: number;
  readonly everyPs: number;
  readonly count: number;
  readonly rateBps?: number;
  readonly down?: boolean;
  readonly loss?: number;
}

/** It holds from `fromPs` until just before `untilPs`. */
export interface LinkState {
  readonly rateBps: number;
  readonly down: boolean;
  readonly loss: number;
  readonly fromPs: number;
  readonly untilPs: number;
}

/**
 * The state of a link is a function of time, so faults need no events, and every partition sees a change at its exact
 * time. Of the faults in force that set a property, the one that began last wins, and then the one listed last.
 */
export function linkStateAt(link: Link, faults: readonly Fault[], atPs: number): LinkState {
  let fromPs = Number.NEGATIVE_INFINITY;
  let untilPs = Number.POSITIVE_INFINITY;
  const inForce: { beganPs: number; fault: Fault }[] = [];
  for (const fault of faults) {
    if (atPs < fault.atPs) {
      untilPs = Math.min(untilPs, fault.atPs);
      continue;
    }
    const round = Math.min(fault.count - 1, Math.floor((atPs - fault.atPs) / fault.everyPs));
    const beganPs = round === 0 ? fault.atPs : fault.atPs + round * fault.everyPs;
    const endsPs = beganPs + fault.forPs;
    if (atPs < endsPs) {
      inForce.push({ beganPs, fault });
      untilPs = Math.min(untilPs, endsPs);
    } else if (round + 1 < fault.count) untilPs = Math.min(untilPs, beganPs + fault.everyPs);
    fromPs = Math.max(fromPs, atPs < endsPs ? beganPs : endsPs);
  }
  let { rateBps, loss } = link;
  let down = false;
  for (const { fault } of inForce.sort((a, b) => a.beganPs - b.beganPs)) {
    rateBps = fault.rateBps ?? rateBps;
    down = fault.down ?? down;
    loss = fault.loss ?? loss;
  }
  return { rateBps, down, loss, fromPs, untilPs };
}

/** The faults of each port that some fault names, in their order. Those of all ports are among them. */
export function faultsByPort(faults: readonly Fault[], wiring: Wiring): Map<number, Fault[]> {
  const byPort = new Map<number, Fault[]>();
  const general: Fault[] = [];
  for (const fault of faults) {
    if (fault.ports === undefined) {
      general.push(fault);
      for (const [port, own] of byPort) if (!wiring.isNvLink(port)) own.push(fault);
    }
    for (const port of fault.ports ?? []) {
      getOrCreate(byPort, port, () => (wiring.isNvLink(port) ? [] : [...general])).push(fault);
    }
  }
  return byPort;
}
