import { type Fault, faultsByPort, type LinkState, linkStateAt } from "../topology/faults/faults.js";
import type { Wiring } from "../topology/wiring.js";
import { Routes } from "./routes.js";

/** The routes in force from `fromPs` until just before `untilPs`. */
export interface RouteEpoch {
  readonly routes: Routes;
  readonly fromPs: number;
  readonly untilPs: number;
}

/** A flapping link brings the same few sets of routes again and again. */
const ROUTES_KEPT = 16;

/**
 * The routes at any time, over the cables in use. An outage that lasts longer than `convergencePs`
 * takes a cable out of use, from that long after it begins until that long after it ends.
 */
export class RouteHistory {
  /** Whether the routes are ever other than the healthy ones. */
  readonly changes: boolean;
  private readonly faults: Map<number, Fault[]>;
  private readonly kept = new Map<string, Routes>();
  /** Partitions take turns through one window, so time goes back and forth across a change. */
  private recent: RouteEpoch[] = [];

  constructor(
    readonly healthy: Routes,
    faults: readonly Fault[],
    private readonly convergencePs: number,
  ) {
    const outages = Number.isFinite(convergencePs) ? faults.filter(({ down }) => down !== undefined) : [];
    const backdated = outages.map((fault) => (fault.isKnown ? { ...fault, atPs: -convergencePs } : fault));
    this.faults = faultsByPort(backdated, healthy.wiring);
    for (const port of this.faults.keys()) if (isOnlyCable(healthy.wiring, port)) this.faults.delete(port);
    this.changes = this.faults.size > 0;
  }

  at(atPs: number): RouteEpoch {
    const known = this.recent.find(({ fromPs, untilPs }) => fromPs <= atPs && atPs < untilPs);
    if (known) return known;
    const { healthy, convergencePs } = this;
    const { wiring } = healthy;
    const down = new Set<number>();
    let fromPs = Number.NEGATIVE_INFINITY;
    let untilPs = Number.POSITIVE_INFINITY;
    for (const [port, faults] of this.faults) {
      const stateAt = (timePs: number) => linkStateAt(wiring.linkOf(port), faults, timePs);
      const state = stateAt(atPs - convergencePs);
      if (state.down && outlasts(state, stateAt, convergencePs)) down.add(port).add(wiring.peerOf[port]);
      fromPs = Math.max(fromPs, state.fromPs + convergencePs);
      untilPs = Math.min(untilPs, state.untilPs + convergencePs);
    }
    const epoch = { routes: down.size === 0 ? healthy : this.without(down), fromPs, untilPs };
    this.recent = [epoch, ...this.recent.slice(0, 3)];
    return epoch;
  }

  private without(down: ReadonlySet<number>): Routes {
    const key = [...down].sort((a, b) => a - b).join();
    const routes = this.kept.get(key) ?? new Routes(this.healthy.wiring, down, undefined, this.healthy);
    this.kept.delete(key);
    this.kept.set(key, routes);
    if (this.kept.size > ROUTES_KEPT) this.kept.delete(this.kept.keys().next().value as string);
    return routes;
  }
}

/** The shortest paths over the cables that are up both ways at one moment. */
export function routesOverLiveCables({ wiring }: Routes, faults: readonly Fault[], atPs: number): Routes {
  const down = new Set<number>();
  for (const [port, own] of faultsByPort(faults, wiring)) {
    if (linkStateAt(wiring.linkOf(port), own, atPs).down) down.add(port).add(wiring.peerOf[port]);
  }
  return new Routes(wiring, down, false);
}

/** Whether the port is at either end of an NVLink or of a host's only cable to the network. No route avoids those. */
export function isOnlyCable(wiring: Wiring, port: number): boolean {
  return (
    wiring.isNvLink(port) || [port, wiring.peerOf[port]].some((end) => wiring.onlyNicOf[wiring.nodeOf[end]] === end)
  );
}

/** Faults that overlap can make one outage of several states, up to this many. */
const MOST_STATES = 64;

function outlasts(outage: LinkState, stateAt: (atPs: number) => LinkState, lengthPs: number): boolean {
  let { fromPs, untilPs } = outage;
  for (let states = 1; untilPs - fromPs <= lengthPs && states < MOST_STATES; states++) {
    const [before, after] = [stateAt(fromPs - 1), stateAt(untilPs)];
    if (!before.down && !after.down) return false;
    if (before.down) fromPs = before.fromPs;
    if (after.down) untilPs = after.untilPs;
  }
  return true;
}
