import { type Fault, faultsByPort, linkStateAt } from "./faults.js";
import { Routes } from "./routes.js";

/** The routes in force from `fromPs` until just before `untilPs`. */
export interface RouteEpoch {
  readonly routes: Routes;
  readonly fromPs: number;
  readonly untilPs: number;
}

/** A flapping link brings the same few sets of routes again and again. */
const ROUTES_KEPT = 16;

/** The routes at any time: all shortest paths over the cables that were up both ways `convergencePs` before. */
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
    this.faults = faultsByPort(Number.isFinite(convergencePs) ? faults.filter(({ down }) => down !== undefined) : []);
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
      const state = linkStateAt(wiring.linkOf(port), faults, atPs - convergencePs);
      if (state.down) down.add(port).add(wiring.peerOf[port]);
      fromPs = Math.max(fromPs, state.fromPs + convergencePs);
      untilPs = Math.min(untilPs, state.untilPs + convergencePs);
    }
    const epoch = { routes: down.size === 0 ? healthy : this.without(down), fromPs, untilPs };
    this.recent = [epoch, ...this.recent.slice(0, 3)];
    return epoch;
  }

  private without(down: ReadonlySet<number>): Routes {
    const key = [...down].sort((a, b) => a - b).join();
    const routes = this.kept.get(key) ?? new Routes(this.healthy.wiring, down);
    this.kept.delete(key);
    this.kept.set(key, routes);
    if (this.kept.size > ROUTES_KEPT) this.kept.delete(this.kept.keys().next().value as string);
    return routes;
  }
}
