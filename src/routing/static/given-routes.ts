import { getOrCreate } from "../../base/collections/maps.js";
import { hostsOf, type Topology } from "../../topology/topology.js";
import { NONE, type Wiring } from "../../topology/wiring.js";
import { hasCycle } from "../cycles.js";

/** A real machine's forwarding tables. They must lead from every switch with hosts to every host that it can reach. */
export class GivenRoutes {
  private readonly hosts: readonly number[];
  private readonly leaves: readonly number[];

  constructor(
    private readonly wiring: Wiring,
    private readonly tables: NonNullable<Topology["forwarding"]>,
    private readonly leavesOf: (host: number) => number[],
  ) {
    this.hosts = hostsOf(wiring.topology);
    this.leaves = [...new Set(this.hosts.flatMap((host) => this.leavesOf(host)))];
  }

  /** `NONE` without an entry. */
  port(switchNode: number, host: number): number {
    const link = this.tables[switchNode]?.[host] ?? NONE;
    if (link === NONE) return NONE;
    const port = this.wiring.portOfLink[link];
    return this.wiring.nodeOf[port] === switchNode ? port : this.wiring.peerOf[port];
  }

  /** The ports by which a packet leaves each node, from a host's. Undefined if it does not arrive. */
  pathFrom(hostPort: number, dst: number): number[] | undefined {
    const path: number[] = [];
    for (let port = hostPort; port !== NONE; port = this.port(this.wiring.neighbourOf(port), dst)) {
      path.push(port);
      if (this.wiring.neighbourOf(port) === dst) return path;
    }
    return undefined;
  }

  /** The ports of a host that begin the shortest of its paths to `dst`. */
  portsToward(src: number, dst: number): number[] {
    const ports = this.wiring.portsBetween(src, dst);
    const lengths = ports.map((port) => this.pathFrom(port, dst)?.length ?? Number.POSITIVE_INFINITY);
    const shortest = Math.min(Number.MAX_VALUE, ...lengths);
    return ports.filter((_, at) => lengths[at] === shortest);
  }

  longestPathSwitches(): number {
    const switches = new Int32Array(this.tables.length);
    let longest = 0;
    this.eachHop((node, _, next) => {
      switches[node] = next === NONE ? 1 : switches[next] + 1;
      longest = Math.max(longest, switches[node]);
    });
    return longest;
  }

  /** Whether links could wait for each other's buffers in a circle, also beside packets that take the hops of `others`. */
  canDeadlock(others?: (switchNode: number, host: number) => readonly number[]): boolean {
    const { wiring } = this;
    const waitsFor = new Array<Set<number> | undefined>(wiring.portCount).fill(undefined);
    const add = (port: number, next: number): void => {
      waitsFor[port] ??= new Set();
      waitsFor[port].add(next);
    };
    const exitOf = new Int32Array(this.tables.length);
    this.eachHop((node, port, next) => {
      exitOf[node] = port;
      if (next !== NONE) add(port, exitOf[next]);
    });
    // Hosts on the same switches have the same hops.
    const byLeaves = new Map(others && this.hosts.map((host) => [this.leavesOf(host).join(), host]));
    for (const host of byLeaves.values()) {
      const hops = new Map<number, readonly number[]>();
      const reach = (node: number) => getOrCreate(hops, node, () => others?.(node, host) ?? []);
      for (const leaf of this.leaves) reach(leaf);
      for (const ports of hops.values()) {
        for (const port of ports) {
          if (wiring.neighbourOf(port) !== host) for (const next of reach(wiring.neighbourOf(port))) add(port, next);
        }
      }
    }
    return hasCycle(wiring.portCount, (port, visit) => waitsFor[port]?.forEach(visit));
  }

  /** Host by host, visits each switch on a path to it once, after the next. That is `NONE` for the last. */
  private eachHop(visit: (node: number, port: number, next: number) => void): void {
    const { wiring, hosts, leaves } = this;
    const seenFor = new Int32Array(this.tables.length).fill(NONE);
    const walk = (node: number, host: number): void => {
      const port = seenFor[node] === host ? NONE : this.port(node, host);
      if (port === NONE) return;
      seenFor[node] = host;
      const next = wiring.neighbourOf(port);
      if (next !== host) walk(next, host);
      visit(node, port, next === host ? NONE : next);
    };
    for (const host of hosts) for (const leaf of leaves) walk(leaf, host);
  }
}
