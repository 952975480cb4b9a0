import type { Routes } from "./routes.js";
import { NONE, type Wiring } from "./wiring.js";

/** What decides a packet's time on an empty path. */
export interface Path {
  readonly ratesBps: readonly number[];
  /** Link and switch delays together. */
  readonly latencyPs: number;
  readonly isNvLink: boolean;
}

/** The shortest paths between two nodes that no other one beats in every respect. Equal sets are one object. */
export interface FastestPaths {
  readonly id: number;
  readonly paths: readonly Path[];
}

/** With more than this many, the rest merge into one path that is as fast as any, so that times stay lower bounds. */
const MAX_PATHS = 32;

export class PathFinder {
  private readonly wiring: Wiring;
  private readonly byKey = new Map<string, FastestPaths>();
  private readonly arrived = this.intern([{ ratesBps: [], latencyPs: 0, isNvLink: false }]);
  /** Ports of equal rate and latency are of one kind, unless just one is an NVLink. */
  private readonly portKind: Int32Array;
  private readonly extended: FastestPaths[][] = [];
  /** By host: the paths from each switch that was asked about. Hosts whose NICs are cabled alike share a map. */
  private readonly fromSwitch: Map<number, FastestPaths>[] = [];
  /** When all links between switches are alike, any shortest path between two switches stands for all. */
  private readonly uniform: boolean;

  constructor(private readonly routes: Routes) {
    const { wiring } = routes;
    this.wiring = wiring;
    const kinds = new Map<number, Map<number, number>>();
    const innerKinds = new Set<number>();
    this.portKind = wiring.nodeOf.map((node, port) => {
      const rateBps = wiring.rateBps[port];
      const latencyPs = wiring.isNvLink(port) ? -1 - wiring.latencyPs(port) : wiring.latencyPs(port);
      const byLatency = kinds.get(rateBps) ?? new Map<number, number>();
      const kind = byLatency.get(latencyPs) ?? this.extended.push([]) - 1;
      kinds.set(rateBps, byLatency.set(latencyPs, kind));
      if (wiring.isSwitch(node) && wiring.isSwitch(wiring.neighbourOf(port))) innerKinds.add(kind);
      return kind;
    });

    const byCabling = new Map<string, Map<number, FastestPaths>>();
    let multiHomed = false;
    wiring.topology.nodes.forEach(({ isSwitch }, node) => {
      const ports = isSwitch ? [] : wiring.networkPortsOf(node);
      const key = ports.map((port) => `${wiring.neighbourOf(port)}:${this.portKind[wiring.peerOf[port]]}`).join();
      const known = byCabling.get(key) ?? new Map<number, FastestPaths>();
      byCabling.set(key, known);
      this.fromSwitch.push(known);
      multiHomed ||= ports.length > 1;
    });
    this.uniform = innerKinds.size <= 1 && !multiHomed;
  }

  /** The hosts must be connected. */
  between(src: number, dst: number): FastestPaths {
    const only = this.wiring.onlyPortBetween(src, dst);
    if (only !== NONE) return this.through(only, dst);
    return this.throughAny(this.routes.portsToward(src, dst), dst);
  }

  /** `port` must begin a shortest path to `dst`. */
  through(port: number, dst: number): FastestPaths {
    const next = this.wiring.neighbourOf(port);
    const rest = next === dst ? this.arrived : this.from(next, dst);
    const known = this.extended[this.portKind[port]];
    known[rest.id] ??= this.intern(
      rest.paths.map((path) => ({
        ratesBps: [this.wiring.rateBps[port], ...path.ratesBps],
        latencyPs: this.wiring.latencyPs(port) + path.latencyPs,
        isNvLink: this.wiring.isNvLink(port),
      })),
    );
    return known[rest.id];
  }

  private from(switchNode: number, dst: number): FastestPaths {
    if (this.wiring.isNvSwitch(switchNode)) return this.fromNvSwitch(switchNode, dst);
    let fastest = this.fromSwitch[dst].get(switchNode);
    if (!fastest) {
      fastest = this.uniform
        ? this.through(this.routes.portToward(switchNode, dst, 0), dst)
        : this.throughAny(this.routes.portsToward(switchNode, dst), dst);
      this.fromSwitch[dst].set(switchNode, fastest);
    }
    return fastest;
  }

  /** GPUs that share a map in `fromSwitch` may differ in their NVLinks. */
  private fromNvSwitch(nvSwitch: number, dst: number): FastestPaths {
    const only = this.routes.onlyLastHop(nvSwitch, dst);
    return only === NONE ? this.throughAny(this.routes.lastHops(nvSwitch, dst), dst) : this.through(only, dst);
  }

  private throughAny(ports: readonly number[], dst: number): FastestPaths {
    const options = [...new Set(ports.map((port) => this.through(port, dst)))];
    if (options.length === 1) return options[0];
    let best: Path[] = [];
    for (const path of options.flatMap((option) => option.paths)) {
      if (best.some((other) => isAsFast(other, path))) continue;
      best = best.filter((other) => !isAsFast(path, other));
      best.push(best.length < MAX_PATHS ? path : bestOfBoth(best.pop() as Path, path));
    }
    return this.intern(best);
  }

  private intern(paths: readonly Path[]): FastestPaths {
    const key = JSON.stringify(paths);
    const fastest = this.byKey.get(key) ?? { id: this.byKey.size, paths };
    this.byKey.set(key, fastest);
    return fastest;
  }
}

function isAsFast(a: Path, b: Path): boolean {
  return a.latencyPs <= b.latencyPs && a.ratesBps.every((rateBps, hop) => rateBps >= b.ratesBps[hop]);
}

function bestOfBoth(a: Path, b: Path): Path {
  return {
    ratesBps: a.ratesBps.map((rateBps, hop) => Math.max(rateBps, b.ratesBps[hop])),
    latencyPs: Math.min(a.latencyPs, b.latencyPs),
    isNvLink: a.isNvLink,
  };
}
