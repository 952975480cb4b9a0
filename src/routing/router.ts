import { hostAddress } from "../topology/topology.js";
import { NONE } from "../topology/wiring.js";
import { NO_PORT, NO_ROUTE } from "./header-fields.js";
import { murmur3, remainder } from "./path-hash.js";
import { NextHops, type Routes } from "./routes.js";
import { type StaticRoutes, staticRoutesOf } from "./static/static-routes.js";

/** In place of a hash's salt: the path depends on the destination alone. */
export const BY_DESTINATION = -1;

/** A route word has this many bits below its leading 1. */
const ROUTE_BITS = 30;
/** Paths are counted up to this, and their count is taken from at most `PATHS_TRIED` of them. */
const MOST_PATHS = 2 ** 30;
const PATHS_TRIED = 256;

/** One shortest path: its route word, and that of the same cables backwards. */
export interface SourceRoute {
  route: number;
  returnRoute: number;
}

/**
 * Chooses output ports under one set of routes. Where a host knows a packet's path, the packet carries as much of it as
 * fits in one word: `bits` bits a hop, lowest first, below a leading 1. That saves each switch a hash and five loads.
 */
export class Router {
  readonly bits: number;
  readonly mask: number;
  private readonly pathCounts = new Map<number, number>();
  private tables: StaticRoutes | undefined = undefined;

  constructor(readonly routes: Routes) {
    const { firstPort, topology } = routes.wiring;
    const radix = topology.nodes.reduce((most, _, node) => Math.max(most, firstPort[node + 1] - firstPort[node]), 2);
    this.bits = 32 - Math.clz32(radix - 1);
    this.mask = (1 << this.bits) - 1;
  }

  private get staticRoutes(): StaticRoutes {
    this.tables ??= staticRoutesOf(this.routes);
    return this.tables;
  }

  /** The port by which a host sends one connection's packets. With no way to `dst`, it is the first NIC. */
  hostPort(salt: number, src: number, dst: number, ports: number): number {
    const { wiring } = this.routes;
    const only = wiring.onlyPortBetween(src, dst);
    if (only !== NONE) return only;
    const { given } = this.routes;
    const isGiven = given && salt === BY_DESTINATION && !wiring.shareServer(src, dst);
    const candidates = (isGiven ? given : this.routes).portsToward(src, dst);
    return (
      candidates[this.hashedHop(salt, src, src, dst, ports, candidates.length)] ?? wiring.portsBetween(src, dst)[0]
    );
  }

  readonly switchPort = (salt: number, node: number, src: number, dst: number, ports: number): number => {
    const { routes } = this;
    const { firstPort, peerOf } = routes.wiring;
    if (salt === BY_DESTINATION && routes.given !== undefined) {
      const port = routes.given.port(node, dst);
      if (port !== NONE) return port;
    }
    const set = routes.nextHops(node, dst);
    if (set > NextHops.Attached) {
      if (salt === BY_DESTINATION) return this.staticRoutes.port(node, dst, set);
      const count = routes.sets[set];
      return (
        firstPort[node] + routes.sets[set + 1 + (count === 1 ? 0 : this.hashedHop(salt, node, src, dst, ports, count))]
      );
    }
    if (set === NextHops.None) return NO_PORT;
    if (firstPort[dst + 1] === firstPort[dst] + 1) return peerOf[firstPort[dst]];
    return this.lastHop(salt, node, src, dst, ports);
  };

  /** To a host with several cables. */
  private lastHop(salt: number, node: number, src: number, dst: number, ports: number): number {
    const only = this.routes.onlyLastHop(node, dst);
    if (only !== NONE) return only;
    const cables = this.routes.lastHops(node, dst);
    return cables[this.hashedHop(salt, node, src, dst, ports, cables.length)];
  }

  /** The route word of the path that the hashes give to packets that leave a host by `hostPort`. */
  routeFrom(hostPort: number, salt: number, dst: number, ports: number): number {
    const { wiring } = this.routes;
    if (!this.leadsTo(hostPort, dst)) return NO_ROUTE;
    const src = wiring.nodeOf[hostPort];
    let route = 0;
    let used = 0;
    for (let node = wiring.neighbourOf(hostPort); node !== dst && used + this.bits <= ROUTE_BITS; used += this.bits) {
      const port = this.switchPort(salt, node, src, dst, ports);
      route |= (port - wiring.firstPort[node]) << used;
      node = wiring.neighbourOf(port);
    }
    return route | (1 << used);
  }

  leadsTo(hostPort: number, dst: number): boolean {
    return this.routes.leadsTo(hostPort, dst);
  }

  /** How many path numbers `trace` tells apart. Where switches differ in their choices, some numbers share a path. */
  countPaths(hostPort: number, dst: number): number {
    const { wiring } = this.routes;
    if (!this.leadsTo(hostPort, dst)) return 1;
    const nic = wiring.onlyNicOf[dst];
    const end = nic === NONE || wiring.isNvLink(hostPort) ? dst : wiring.neighbourOf(nic);
    const key = wiring.neighbourOf(hostPort) * wiring.topology.nodes.length + end;
    let count = this.pathCounts.get(key);
    if (count === undefined) {
      const scratch = { route: 0, returnRoute: 0 };
      count = 1;
      for (let path = 0; path < Math.min(count, PATHS_TRIED); path++) {
        count = Math.min(MOST_PATHS, Math.max(count, this.trace(hostPort, dst, path, scratch)));
      }
      this.pathCounts.set(key, count);
    }
    return count;
  }

  /**
   * Finds a path by its number, whose digits are the choices of its switches, lowest first: so paths with neighbouring
   * numbers part at once. Returns the product of the numbers of choices along it.
   */
  trace(hostPort: number, dst: number, path: number, found: SourceRoute): number {
    const { routes, bits } = this;
    const { firstPort, peerOf, nodeOf } = routes.wiring;
    let route = 0;
    let returnRoute = NO_ROUTE;
    let used = 0;
    let choices = 1;
    let rest = path;
    for (let inPort = peerOf[hostPort]; nodeOf[inPort] !== dst; ) {
      const node = nodeOf[inPort];
      const count = routes.countToward(node, dst);
      const port = routes.portToward(node, dst, remainder(rest, count));
      rest = (rest / count) | 0;
      choices *= count;
      if (used + bits <= ROUTE_BITS) {
        route |= (port - firstPort[node]) << used;
        returnRoute = (returnRoute << bits) | (inPort - firstPort[node]);
        used += bits;
      } else returnRoute = NO_ROUTE;
      inPort = peerOf[port];
    }
    found.route = route | (1 << used);
    found.returnRoute = returnRoute;
    return choices;
  }

  /** How many switches of a path its route word can hold. */
  get mostHops(): number {
    return Math.floor(ROUTE_BITS / this.bits);
  }

  /** The route words of the path that leaves each node by these ports, and of the same cables backwards. */
  encode(path: Int32Array, found: SourceRoute): void {
    const { firstPort, nodeOf, peerOf } = this.routes.wiring;
    const local = (port: number) => port - firstPort[nodeOf[port]];
    found.route = NO_ROUTE;
    found.returnRoute = NO_ROUTE;
    for (let hop = Math.min(path.length - 1, this.mostHops); hop > 0; hop--) {
      found.route = (found.route << this.bits) | local(path[hop]);
      found.returnRoute = (found.returnRoute << this.bits) | local(peerOf[path[path.length - 1 - hop]]);
    }
  }

  /** Which of `count` equally short next hops a node takes. `ports` is `source port + 65536 * destination port`. */
  private hashedHop(salt: number, node: number, src: number, dst: number, ports: number, count: number): number {
    if (salt === BY_DESTINATION) return count === 0 ? 0 : this.staticRoutes.ordinalOf[dst] % count;
    const { topology } = this.routes.wiring;
    return remainder(murmur3(node ^ salt, hostAddress(topology, src), hostAddress(topology, dst), ports), count);
  }
}
