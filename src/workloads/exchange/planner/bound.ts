import { getOrCreate } from "../../../base/collections/maps.js";
import { NextHops, type Routes } from "../../../routing/routes.js";
import { NONE } from "../../../topology/wiring.js";
import type { Bound } from "./exchange.js";
import { distinct, nodesBeyond, portsToward } from "./hops.js";
import { exactCount, type Pairs } from "./pairs.js";

/** Ports, and the units that cannot avoid them. */
interface Cut {
  readonly ports: readonly number[];
  units: number;
}

/** The pairs whose paths begin at the same switches and end at the same switches, and the `dst` of one of them. */
interface Bundle {
  readonly switches: readonly number[];
  readonly dst: number;
  units: number;
}

/**
 * Every unit of a pair takes its k-th hop by one of the ports that are k-th on the pair's shortest paths. In a Clos
 * network those sets are a host's ports, a leaf's uplinks and a pod's uplinks, and the same coming down.
 */
export function lowerBound(pairs: Pairs, routes: Routes): Bound {
  const { wiring } = routes;
  const cuts = cutsOf(pairs, routes);
  let best: Bound = { slots: 0, units: 0, links: 1, cause: "an exchange with no bytes" };
  const consider = (units: number, links: number, cause: () => string): void => {
    const slots = Math.ceil(exactCount(units) / links);
    if (slots > best.slots) best = { slots, units, links, cause: cause() };
  };
  const tails = (ports: readonly number[]) => distinct(ports.map((port) => wiring.nodeOf[port]));
  const heads = (ports: readonly number[]) => nodesBeyond(routes, ports);
  const name = (nodes: readonly number[]): string => {
    const names = nodes.slice(0, 3).map((node) => wiring.topology.nodes[node].name);
    if (nodes.length > 3) names.push(`${nodes.length - 3} more`);
    return names.length === 1 ? names[0] : `${names.slice(0, -1).join(", ")} and ${names.at(-1)}`;
  };

  // Cuts that leave or enter the same nodes are also taken together. Of equal bounds, the plainest cause is kept.
  const isSent = ({ ports }: Cut) => !wiring.isSwitch(wiring.nodeOf[ports[0]]);
  const isReceived = ({ ports }: Cut) => !wiring.isSwitch(wiring.neighbourOf(ports[0]));
  const inner = cuts.filter((cut) => !isSent(cut) && !isReceived(cut));
  const [sent, received] = [cuts.filter(isSent), cuts.filter(isReceived)];
  const joined = [...join([...sent, ...inner], tails, true), ...join([...received, ...inner], heads, false)];
  const rank = (nodes: readonly number[]) => (wiring.isSwitch(nodes[0]) ? nodes.length : 0);
  for (const { nodes, ports, units, leaving } of joined.sort((a, b) => rank(a.nodes) - rank(b.nodes))) {
    consider(units, ports.size, () => {
      if (rank(nodes) === 0) return `what ${name(nodes)} ${leaving ? "sends" : "receives"}`;
      return `what ${leaving ? "leaves" : "enters"} ${name(nodes)}`;
    });
  }
  for (const { ports, units } of cuts) {
    consider(units, ports.length, () => {
      const [from, to] = [tails(ports), heads(ports)];
      const [sends, receives] = [!wiring.isSwitch(from[0]), !wiring.isSwitch(to[0])];
      if ((sends || receives) && wiring.serverOf[sends ? from[0] : to[0]] !== NONE) {
        const what = sends ? `${name(from)} sends` : `${name(to)} receives`;
        return `what ${what} over ${wiring.isNvLink(ports[0]) ? "NVLink" : "the network"}`;
      }
      if (!sends && !receives && from.length < to.length) return `what leaves ${name(from)}`;
      if (!sends && !receives && from.length > to.length) return `what enters ${name(to)}`;
      return `what goes from ${name(from)} to ${name(to)}`;
    });
  }
  return best;
}

function join(cuts: readonly Cut[], nodesOf: (ports: readonly number[]) => number[], leaving: boolean) {
  const joined = new Map<Key, { nodes: number[]; ports: Set<number>; units: number; leaving: boolean }>();
  for (const { ports, units } of cuts) {
    const nodes = nodesOf(ports);
    const cut = getOrCreate(joined, keyOf(nodes), () => ({ nodes, ports: new Set<number>(), units: 0, leaving }));
    for (const port of ports) cut.ports.add(port);
    cut.units += units;
  }
  return joined.values();
}

function cutsOf(pairs: Pairs, routes: Routes): Cut[] {
  const { wiring } = routes;
  const cuts = new Map<Key, Cut>();
  const cross = (ports: readonly number[], units: number): void => {
    getOrCreate(cuts, keyOf(ports), () => ({ ports, units: 0 })).units += units;
  };
  const bundles = new Map<Key, Map<Key, Bundle>>();
  for (let pair = 0; pair < pairs.count; pair++) {
    const [src, dst, units] = [pairs.src(pair), pairs.dst(pair), pairs.units[pair]];
    const first = portsToward(routes, src, dst);
    cross(first, units);
    const switches = nodesBeyond(routes, first);
    if (switches[0] === dst) continue;
    const back = portsToward(routes, dst, src);
    cross(distinct(back.map((port) => wiring.peerOf[port])), units);
    const byEnd = getOrCreate(bundles, keyOf(switches), () => new Map<Key, Bundle>());
    getOrCreate(byEnd, keyOf(nodesBeyond(routes, back)), () => ({ switches, dst, units: 0 })).units += units;
  }
  // Switches with the same next hops give the same cut, so it is listed once.
  const hops = new Map<string, { cut: Cut; next: number[] }>();
  for (const byEnd of bundles.values()) {
    for (let { switches, dst, units } of byEnd.values()) {
      while (routes.nextHops(switches[0], dst) !== NextHops.Attached) {
        const hop = getOrCreate(hops, switches.map((node) => `${node}:${routes.nextHops(node, dst)}`).join(), () => {
          const ports = distinct(switches.flatMap((node) => routes.portsToward(node, dst)));
          return {
            cut: getOrCreate(cuts, keyOf(ports), () => ({ ports, units: 0 })),
            next: nodesBeyond(routes, ports),
          };
        });
        hop.cut.units += units;
        switches = hop.next;
      }
    }
  }
  return [...cuts.values()];
}

type Key = number | string;

function keyOf(values: readonly number[]): Key {
  return values.length === 1 ? values[0] : values.join();
}
