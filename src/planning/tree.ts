import { NextHops, type Routes } from "../topology/routes.js";
import { NONE, type Wiring } from "../topology/wiring.js";
import { portsToward } from "./hops.js";
import type { Pairs } from "./pairs.js";

/**
 * A folded Clos network, as far as an exchange uses it. Each pair has one first and one last port, its terminals. From
 * the leaves of a pair, the c-th uplinks lead to one switch, or to two of which the same holds.
 */
export interface Tree {
  readonly wiring: Wiring;
  /** By pair: its sending and its receiving terminal. */
  readonly from: Int32Array;
  readonly to: Int32Array;
  /** By terminal: its port, and its switch, which is `NONE` on a cable between two hosts. */
  readonly portOf: readonly number[];
  readonly leafOf: readonly number[];
  readonly sends: readonly boolean[];
  /** By switch: its uplinks. An uplink's place in the list is its colour. */
  readonly uplinks: readonly (readonly number[])[];
  /** How many uplinks the longest path climbs. */
  readonly height: number;
}

/** Goes by the routes alone, so names and the order of links do not matter. */
export function findTree(pairs: Pairs, routes: Routes): Tree | undefined {
  const { wiring } = routes;
  const ends = [new Int32Array(pairs.count), new Int32Array(pairs.count)];
  const terminalOf = new Int32Array(2 * wiring.portCount).fill(NONE);
  const [portOf, leafOf, sends]: [number[], number[], boolean[]] = [[], [], []];
  const climber = new Climber(routes);
  for (let pair = 0; pair < pairs.count; pair++) {
    const [src, dst] = [pairs.src(pair), pairs.dst(pair)];
    for (let side = 0; side < 2; side++) {
      const ports = side === 0 ? portsToward(routes, src, dst) : portsToward(routes, dst, src);
      if (ports.length !== 1) return undefined;
      const key = 2 * ports[0] + side;
      if (terminalOf[key] === NONE) {
        const next = wiring.neighbourOf(ports[0]);
        terminalOf[key] = portOf.push(side === 0 ? ports[0] : wiring.peerOf[ports[0]]) - 1;
        leafOf.push(wiring.isSwitch(next) ? next : NONE);
        sends.push(side === 0);
      }
      ends[side][pair] = terminalOf[key];
    }
    if (!climber.meet(leafOf[ends[0][pair]], leafOf[ends[1][pair]], 0, src, dst)) return undefined;
  }
  const { uplinks, height } = climber;
  return { wiring, from: ends[0], to: ends[1], portOf, leafOf, sends, uplinks, height };
}

class Climber {
  readonly uplinks: (readonly number[])[];
  height = 0;
  private readonly levelOf: Int32Array;
  /** By switch: a set of next hops that is known to be its uplinks. */
  private readonly knownSet: Int32Array;
  private readonly met = new Set<number>();

  constructor(private readonly routes: Routes) {
    const { nodes } = routes.wiring.topology;
    this.uplinks = new Array(nodes.length).fill([]);
    this.levelOf = new Int32Array(nodes.length).fill(NONE);
    this.knownSet = new Int32Array(nodes.length).fill(NONE);
  }

  /** Whether every colour leads from these two switches to a common one. */
  meet(a: number, b: number, level: number, src: number, dst: number): boolean {
    if (a === b) return true;
    const key = a * this.uplinks.length + b;
    if (level === 0 && this.met.has(key)) return true;
    if (!this.climbs(a, level, dst) || !this.climbs(b, level, src)) return false;
    if (this.met.has(key)) return true;
    this.met.add(key);
    this.height = Math.max(this.height, level + 1);
    const { wiring } = this.routes;
    const [up, down] = [this.uplinks[a], this.uplinks[b]];
    return (
      up.length === down.length &&
      up.every((port, c) => this.meet(wiring.neighbourOf(port), wiring.neighbourOf(down[c]), level + 1, src, dst))
    );
  }

  /** Whether the switch has this level, and the same next hops toward `host` as toward all others so far. */
  private climbs(node: number, level: number, host: number): boolean {
    const { routes } = this;
    const set = routes.nextHops(node, host);
    if (set === NextHops.Attached || set === NextHops.None) return false;
    if (this.levelOf[node] === NONE) this.levelOf[node] = level;
    if (this.levelOf[node] !== level) return false;
    if (this.knownSet[node] === set) return true;
    const ports = routes
      .portsToward(node, host)
      .toSorted((a, b) => routes.wiring.neighbourOf(a) - routes.wiring.neighbourOf(b) || a - b);
    if (this.knownSet[node] !== NONE && ports.join() !== this.uplinks[node].join()) return false;
    this.uplinks[node] = ports;
    this.knownSet[node] = set;
    return true;
  }
}
