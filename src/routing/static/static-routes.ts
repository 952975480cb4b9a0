import { getOrCreate } from "../../base/collections/maps.js";
import { LIMITS } from "../../base/settings/limits.js";
import { hostsOf } from "../../topology/topology.js";
import type { Routes } from "../routes.js";
import { BalancedRoutes } from "./balanced-routes.js";
import { DModK } from "./d-mod-k.js";

/** One of each switch's next hops for each host. */
export interface StaticRoutes {
  /** By host: its number, counted leaf by leaf. */
  readonly ordinalOf: Int32Array;
  /** `set` is the switch's `nextHops`. */
  port(switchNode: number, host: number, set: number): number;
}

const known = new WeakMap<Routes, StaticRoutes>();

/** D-mod-k where it suits the fabric, or where a table for each switch would be too large. */
export function staticRoutesOf(routes: Routes): StaticRoutes {
  return getOrCreate(known, routes, () => {
    const { topology } = routes.wiring;
    const hosts = hostsOf(topology).length;
    const fits = hosts * (topology.nodes.length - hosts) <= LIMITS.routeEntries;
    const own = fits && !(topology.isClos && routes.down.size === 0) ? new BalancedRoutes(routes) : new DModK(routes);
    return routes.healthy && !routes.healthy.given ? repaired(routes, routes.healthy, own) : own;
  });
}

/** An outage moves only the entries whose next hops it changes, so that it costs nothing to flows that it cannot touch. */
function repaired(routes: Routes, healthy: Routes, fresh: StaticRoutes): StaticRoutes {
  const before = staticRoutesOf(healthy);
  return {
    ordinalOf: fresh.ordinalOf,
    port(switchNode, host, set) {
      const oldSet = healthy.nextHops(switchNode, host);
      let isSame = true;
      for (let i = 0; isSame && i <= routes.sets[set]; i++) isSame = routes.sets[set + i] === healthy.sets[oldSet + i];
      return isSame ? before.port(switchNode, host, oldSet) : fresh.port(switchNode, host, set);
    },
  };
}
