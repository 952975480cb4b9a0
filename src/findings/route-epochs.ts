import { ranked } from "../base/collections/lists.js";
import { addTo, getOrCreate } from "../base/collections/maps.js";
import { countUpTo } from "../base/collections/sorted.js";
import { RouteHistory } from "../routing/route-history.js";
import { type Router, routerOf } from "../routing/router.js";
import type { Results } from "../simulation/results.js";

/** These bound the work where links flap. */
const MAX_EPOCHS = 1024;
const MAX_ROUTERS = 16;

/** The routes that were in force during a run. */
export class RouteEpochs {
  readonly healthy: Router;
  /** False if routes changed too often to follow to the end. */
  readonly isComplete: boolean;
  /** Whether one set of routes held for the whole run. */
  readonly isPlain: boolean;
  private readonly startsPs: number[] = [];
  /** By epoch; each has one router. */
  private readonly routers: (readonly Router[])[] = [];

  constructor({ model, startPs, endPs }: Results) {
    this.healthy = routerOf(model.routes);
    const history = new RouteHistory(model.routes, model.faults, model.convergencePs);
    const known = new Set([model.routes]);
    let atPs = startPs;
    do {
      const { routes, untilPs } = history.at(atPs);
      known.add(routes);
      this.startsPs.push(atPs);
      this.routers.push([routerOf(routes)]);
      atPs = untilPs;
    } while (atPs < endPs && this.routers.length < MAX_EPOCHS && known.size < MAX_ROUTERS);
    this.isComplete = atPs >= endPs;
    this.isPlain = this.routers.length === 1;
  }

  /** The routers of a period, the one that was longest in force first. */
  during(fromPs: number, toPs: number): readonly Router[] {
    const { startsPs, routers } = this;
    const first = Math.max(0, countUpTo(startsPs, fromPs) - 1);
    if (first + 1 === startsPs.length || startsPs[first + 1] >= toPs) return routers[first];
    const timesPs = new Map<Router, number>();
    for (let at = first; at < startsPs.length && startsPs[at] < toPs; at++) {
      const [router] = routers[at];
      const lengthPs = Math.min(toPs, startsPs[at + 1] ?? toPs) - Math.max(fromPs, startsPs[at]);
      addTo(timesPs, router, lengthPs);
    }
    return ranked(timesPs, ([, timePs]) => timePs).map(([router]) => router);
  }
}
