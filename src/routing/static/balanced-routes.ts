import { groupBy } from "../../base/collections/maps.js";
import { hostsOf } from "../../topology/topology.js";
import type { Routes } from "../routes.js";
import { ordinalsOf } from "./d-mod-k.js";
import { HopGraph } from "./hop-graph.js";

/**
 * Static routes for a fabric of any shape, among the next hops of `routes`. Host by host, every switch takes its least
 * loaded path, so paths to one host tend to merge, as in D-mod-k. A second pass parts them where that crowds a link.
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
    for (const host of hosts) {
      const leaves = routes.switchesOf(host);
      for (const leaf of leaves) senders[leaf] += 1 / leaves.length;
    }
    const groups = groupBy(hosts, (host) => routes.switchesOf(host).join());
    const graph = new HopGraph(routes, this.switches, senders, hosts.length);
    const rowOf = (host: number) =>
      this.choices.subarray(this.placeOf[host], this.placeOf[host] + this.switches.length);
    for (const group of groups.values()) {
      graph.lay(group[0]);
      graph.addEvenSplit(group.length);
      for (const host of group) graph.route(rowOf(host));
    }
    if (!graph.hasCrowdedLink()) return;
    for (const group of groups.values()) {
      graph.lay(group[0]);
      for (const host of group) graph.relieve(rowOf(host));
    }
  }

  /** `set` is the switch's `nextHops`. */
  port(switchNode: number, host: number, set: number): number {
    const { sets, wiring } = this.routes;
    return wiring.firstPort[switchNode] + sets[set + 1 + this.choices[this.placeOf[host] + this.placeOf[switchNode]]];
  }
}
