import { hostsOf } from "../../topology/topology.js";
import type { Wiring } from "../../topology/wiring.js";
import type { Routes } from "../routes.js";

/**
 * Static routes for fat-trees. Between tiers t and t + 1, destination d goes up to parent q mod k of a switch's k, by
 * the parallel cable floor(q / k), where q = floor(d / the product of k over the tiers below). So all traffic to a host
 * comes down one path, and hosts of one leaf have different ones.
 */
export class DModK {
  /** By host: d, counted leaf by leaf. */
  readonly ordinalOf: Int32Array;
  private readonly tierOf: Int32Array;
  private readonly divisors = [1];
  /** As `routes.sets`, each in rising order. */
  private readonly sets: Int32Array;

  constructor(private readonly routes: Routes) {
    const { wiring } = routes;
    this.ordinalOf = ordinalsOf(wiring);
    this.tierOf = tiersOf(wiring);
    const parents: number[] = [];
    this.tierOf.forEach((tier, node) => {
      if (tier < 0) return;
      const neighbours = wiring.portsOf(node).map((port) => wiring.neighbourOf(port));
      parents[tier] = Math.max(parents[tier] ?? 1, new Set(neighbours.filter((next) => this.tierOf[next] > tier)).size);
    });
    for (const [tier, count] of parents.entries()) this.divisors.push(Math.min(2 ** 30, this.divisors[tier] * count));

    this.sets = routes.sets.slice();
    // The sets begin after the two places that `NextHops` takes.
    for (let set = 2; set < this.sets.length; set += this.sets[set] + 1) {
      this.sets.subarray(set + 1, set + 1 + this.sets[set]).sort();
    }
  }

  /** `set` is the switch's `nextHops`. */
  port(switchNode: number, host: number, set: number): number {
    const { sets, tierOf } = this;
    const { wiring } = this.routes;
    const first = wiring.firstPort[switchNode];
    const count = sets[set];
    const tier = tierOf[switchNode];
    const q = (this.ordinalOf[host] / this.divisors[tier]) | 0;
    const goesUp = tierOf[wiring.neighbourOf(first + sets[set + 1])] > tier;
    const parents = this.divisors[tier + 1] / this.divisors[tier];
    const cables = goesUp && count % parents === 0 ? count / parents : 0;
    return first + sets[set + 1 + (cables > 1 ? (q % parents) * cables + (((q / parents) | 0) % cables) : q % count)];
  }
}

/** By host: its number, counted leaf by leaf. */
export function ordinalsOf(wiring: Wiring): Int32Array {
  const hosts = hostsOf(wiring.topology).sort((a, b) => wiring.leafOf(a) - wiring.leafOf(b));
  const ordinalOf = new Int32Array(wiring.topology.nodes.length);
  for (const [ordinal, host] of hosts.entries()) ordinalOf[host] = ordinal;
  return ordinalOf;
}

/** By node: the links between a switch and the nearest leaf. -1 for hosts, and for switches that lead to none. */
export function tiersOf(wiring: Wiring): Int32Array {
  const { nodes } = wiring.topology;
  const tierOf = new Int32Array(nodes.length).fill(-1);
  const queue = hostsOf(wiring.topology);
  for (const node of queue) {
    for (const port of wiring.networkPortsOf(node)) {
      const next = wiring.neighbourOf(port);
      if (!wiring.isSwitch(next) || tierOf[next] >= 0) continue;
      tierOf[next] = tierOf[node] + 1;
      queue.push(next);
    }
  }
  return tierOf;
}
