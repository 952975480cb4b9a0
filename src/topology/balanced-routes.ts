import { ordinalsOf } from "./d-mod-k.js";
import { NextHops, type Routes } from "./routes.js";
import { hostsOf } from "./topology.js";
import type { Wiring } from "./wiring.js";

/**
 * Static routes for a fabric of any shape, among the next hops of `routes`. Host by host, every switch takes its
 * cheapest path, and the links then count the pairs of hosts that they have gained. A link costs
 *
 *     (its pairs so far + all hosts) / its rate
 *
 * where the second term is the most that one more destination can add. Paths to one host tend to merge, as in D-mod-k.
 */
export class BalancedRoutes {
  readonly ordinalOf: Int32Array;
  /** By `placeOf` a host, then of a switch: which of the switch's next hops it takes. */
  private readonly choices: Uint8Array | Int32Array;
  private readonly placeOf: Int32Array;
  private readonly switches: number[];

  constructor(private readonly routes: Routes) {
    const { wiring } = routes;
    const { nodes } = wiring.topology;
    const hosts = hostsOf(wiring.topology);
    this.switches = [...nodes.keys()].filter((node) => nodes[node].isSwitch && !nodes[node].isNvSwitch);
    this.ordinalOf = ordinalsOf(wiring);
    this.placeOf = new Int32Array(nodes.length);
    for (const [place, node] of this.switches.entries()) this.placeOf[node] = place;
    for (const [place, host] of hosts.entries()) this.placeOf[host] = place * this.switches.length;
    const isNarrow = this.switches.every((node) => wiring.firstPort[node + 1] - wiring.firstPort[node] <= 256);
    this.choices = new (isNarrow ? Uint8Array : Int32Array)(hosts.length * this.switches.length);

    const senders = new Float64Array(nodes.length);
    const groups = new Map<string, number[]>();
    for (const host of hosts) {
      const leaves = routes.switchesOf(host);
      for (const leaf of leaves) senders[leaf] += 1 / leaves.length;
      const group = groups.get(leaves.join()) ?? [];
      groups.set(leaves.join(), group);
      group.push(host);
    }
    const costs = wiring.rateBps.map((rateBps) => hosts.length / rateBps);
    const graph = new HopGraph(wiring, senders, costs);
    for (const group of groups.values()) {
      graph.lay(routes, routes.switchesOf(group[0]), this.switches, group[0]);
      for (const host of group) graph.route(this.choices, this.placeOf, host);
    }
  }

  /** `set` is the switch's `nextHops`. */
  port(switchNode: number, host: number, set: number): number {
    const { sets, wiring } = this.routes;
    return wiring.firstPort[switchNode] + sets[set + 1 + this.choices[this.placeOf[host] + this.placeOf[switchNode]]];
  }
}

/** The next hops toward one group of hosts, in flat arrays. Switches are numbered nearest first. */
class HopGraph {
  private nodes: number[] = [];
  private attached = 0;
  private readonly numberOf: Int32Array;
  private readonly firstHop: Int32Array;
  private readonly ports: Int32Array;
  private readonly nexts: Int32Array;
  private readonly taken: Int32Array;
  private readonly pathCosts: Float64Array;
  private readonly pairs: Float64Array;

  /** `senders` is by node, and `costs` by port. */
  constructor(
    private readonly wiring: Wiring,
    private readonly senders: Float64Array,
    private readonly costs: Float64Array,
  ) {
    const count = senders.length;
    this.numberOf = new Int32Array(count).fill(-1);
    this.firstHop = new Int32Array(count + 1);
    this.ports = new Int32Array(wiring.portCount);
    this.nexts = new Int32Array(wiring.portCount);
    this.taken = new Int32Array(count);
    this.pathCosts = new Float64Array(count);
    this.pairs = new Float64Array(count);
  }

  lay(routes: Routes, leaves: readonly number[], switches: readonly number[], host: number): void {
    const { numberOf, firstHop, wiring } = this;
    const { sets } = routes;
    const distances = new Map(leaves.map((leaf) => [leaf, 0]));
    const distanceOf = (node: number): number => {
      let distance = distances.get(node);
      if (distance === undefined) {
        distance = 1 + distanceOf(wiring.neighbourOf(routes.portToward(node, host, 0)));
        distances.set(node, distance);
      }
      return distance;
    };
    const levels: number[][] = [];
    for (const node of switches) {
      if (routes.nextHops(node, host) === NextHops.None) continue;
      const distance = distanceOf(node);
      levels[distance] ??= [];
      levels[distance].push(node);
    }
    this.nodes = levels.flat();
    this.attached = leaves.length;
    let hops = 0;
    this.nodes.forEach((node, number) => {
      numberOf[node] = number;
      const set = routes.nextHops(node, host);
      for (let i = 0; i < sets[set]; i++, hops++) {
        this.ports[hops] = wiring.firstPort[node] + sets[set + 1 + i];
        this.nexts[hops] = numberOf[wiring.neighbourOf(this.ports[hops])];
      }
      firstHop[number + 1] = hops;
    });
  }

  route(choices: Uint8Array | Int32Array, placeOf: Int32Array, host: number): void {
    const { nodes, attached, firstHop, ports, nexts, taken, pathCosts, pairs, costs, senders } = this;
    const { rateBps } = this.wiring;
    const row = placeOf[host];
    pathCosts.fill(0, 0, attached);
    for (let at = attached; at < nodes.length; at++) {
      const end = firstHop[at + 1];
      let best = 0;
      let least = Number.POSITIVE_INFINITY;
      for (let hop = firstHop[at]; hop < end; hop++) {
        const cost = costs[ports[hop]] + pathCosts[nexts[hop]];
        if (cost >= least) continue;
        least = cost;
        best = hop;
      }
      pathCosts[at] = least;
      taken[at] = best;
      pairs[at] = senders[nodes[at]];
      choices[row + placeOf[nodes[at]]] = best - firstHop[at];
    }
    for (let at = nodes.length - 1; at >= attached; at--) {
      if (pairs[at] === 0) continue;
      const port = ports[taken[at]];
      costs[port] += pairs[at] / rateBps[port];
      pairs[nexts[taken[at]]] += pairs[at];
    }
  }
}
