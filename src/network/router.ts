import { NextHops, type Routes } from "../topology/routes.js";
import type { Balancer } from "./balancer.js";

/** The route word of a packet whose next hop must be looked up. */
export const NO_ROUTE = 1;

/**
 * Chooses output ports. A flow's choices never change, so its host makes them once, and its packets carry as many as
 * fit in one word: `bits` bits a hop, lowest first, below a leading 1. That saves each switch a hash and five loads.
 */
export class Router {
  readonly bits: number;
  readonly mask: number;

  constructor(private readonly routes: Routes) {
    const { firstPort, topology } = routes.wiring;
    const radix = topology.nodes.reduce((most, _, node) => Math.max(most, firstPort[node + 1] - firstPort[node]), 2);
    this.bits = 32 - Math.clz32(radix - 1);
    this.mask = (1 << this.bits) - 1;
  }

  /** The port by which a host sends one connection's packets. */
  hostPort(balancer: Balancer, src: number, dst: number, ports: number): number {
    const { firstPort } = this.routes.wiring;
    if (firstPort[src + 1] === firstPort[src] + 1) return firstPort[src];
    const candidates = this.routes.portsToward(src, dst);
    return candidates[balancer.choose(src, src, dst, ports, candidates.length)];
  }

  switchPort(balancer: Balancer, node: number, src: number, dst: number, ports: number): number {
    const { routes } = this;
    const { firstPort, peerOf } = routes.wiring;
    const set = routes.nextHops(node, dst);
    if (set !== NextHops.Attached) {
      const count = routes.sets[set];
      return firstPort[node] + routes.sets[set + 1 + (count === 1 ? 0 : balancer.choose(node, src, dst, ports, count))];
    }
    if (firstPort[dst + 1] === firstPort[dst] + 1) return peerOf[firstPort[dst]];
    const cables = routes.lastHops(node, dst);
    return cables[balancer.choose(node, src, dst, ports, cables.length)];
  }

  /** The route word for packets that leave a host by `hostPort`. */
  routeFrom(hostPort: number, balancer: Balancer, dst: number, ports: number): number {
    const { wiring } = this.routes;
    const src = wiring.nodeOf[hostPort];
    let route = 0;
    let used = 0;
    for (let node = wiring.neighbourOf(hostPort); node !== dst && used + this.bits <= 30; used += this.bits) {
      const port = this.switchPort(balancer, node, src, dst, ports);
      route |= (port - wiring.firstPort[node]) << used;
      node = wiring.neighbourOf(port);
    }
    return route | (1 << used);
  }
}
