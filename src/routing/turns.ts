import type { Wiring } from "../topology/wiring.js";
import { hasCycle } from "./cycles.js";
import { HopSearch } from "./hop-search.js";

/** Hosts that are cabled to the same switches. */
export interface Destination {
  readonly switches: readonly number[];
  hosts: number;
}

/** Keeps the load of a turn that is in use above 0, however often its flow has been split. */
const LEAST_LOAD = 1e-9;

/**
 * The traffic that all shortest paths between hosts put on each turn: into a switch from one neighbour, and out to
 * another. An edge stands for all the cables from a switch to one neighbour.
 */
export class Turns {
  /** A switch has the edges `first[node]` up to, but not including, `first[node + 1]`. */
  private readonly first: Int32Array;
  private readonly to: Int32Array;
  private readonly back: Int32Array;
  private readonly rateBps: Float64Array;
  /** By switch, then by `in * degree + out`, counting its own edges. Undefined where nothing turns. */
  private readonly loads: (Float32Array | undefined)[];
  private readonly seenIn: Int32Array;
  private searches = 0;
  private readonly search: HopSearch;
  /** For one destination: by the edge at which a flow arrives. */
  private readonly flows: Float64Array;
  private readonly outs: Int32Array;

  /** `switchPorts` has each node's ports to switches, with those to one neighbour together. */
  constructor(wiring: Wiring, switchPorts: readonly number[][], destinations: readonly Destination[]) {
    const count = switchPorts.length;
    const [to, rateBps, firstPorts]: number[][] = [[], [], []];
    const edgeOf = new Int32Array(wiring.portCount);
    this.first = new Int32Array(count + 1);
    switchPorts.forEach((ports, node) => {
      for (const port of wiring.isSwitch(node) ? ports : []) {
        if (to.length === this.first[node] || to.at(-1) !== wiring.neighbourOf(port)) {
          to.push(wiring.neighbourOf(port));
          rateBps.push(0);
          firstPorts.push(port);
        }
        edgeOf[port] = to.length - 1;
        rateBps[to.length - 1] += wiring.rateBps[port];
      }
      this.first[node + 1] = to.length;
    });
    this.to = Int32Array.from(to);
    this.rateBps = Float64Array.from(rateBps);
    this.back = Int32Array.from(firstPorts, (port) => edgeOf[wiring.peerOf[port]]);
    this.loads = switchPorts.map(() => undefined);
    this.seenIn = new Int32Array(count);
    this.search = new HopSearch(wiring, switchPorts);
    this.flows = new Float64Array(to.length);
    this.outs = new Int32Array(count);
    if (!this.isForest()) this.addLoads(destinations);
  }

  /** Whether links could wait for each other's buffers in a circle. */
  canDeadlock(): boolean {
    const { first, to, back, loads } = this;
    return hasCycle(to.length, (edge, visit) => {
      const node = to[edge];
      const own = loads[node];
      const degree = first[node + 1] - first[node];
      const row = (back[edge] - first[node]) * degree;
      for (let out = 0; own && out < degree; out++) if (own[row + out] > 0) visit(first[node] + out);
    });
  }

  /**
   * By switch: its depth, for routes that never go down and then up. Switches are taken away deepest first, which
   * forbids their turns between those that are left. Each time it is the one that forbids least traffic, of those whose
   * loss leaves the rest joined. So the leaves of a fat-tree go first, whatever else has hosts.
   */
  depths(): Int32Array {
    const { first, to, back, loads } = this;
    const depthOf = new Int32Array(loads.length);
    const left = new Set([...loads.keys()].filter((node) => first[node + 1] > first[node]));
    const costs = Float64Array.from(loads, (own) => own?.reduce((sum, load) => sum + load, 0) ?? 0);
    const isNeeded = new Uint8Array(loads.length);
    while (left.size > 0) {
      let best = -1;
      for (const node of left) if (!isNeeded[node] && (best < 0 || costs[node] < costs[best])) best = node;
      if (this.joinsOthers(best, depthOf)) {
        isNeeded[best] = 1;
        continue;
      }
      depthOf[best] = left.size;
      left.delete(best);
      for (let edge = first[best]; edge < first[best + 1]; edge++) {
        const node = to[edge];
        const own = loads[node];
        const degree = first[node + 1] - first[node];
        const gone = back[edge] - first[node];
        isNeeded[node] = 0;
        for (let other = 0; own && other < degree; other++) {
          if (depthOf[to[first[node] + other]] > 0) continue;
          costs[node] -= own[gone * degree + other] + own[other * degree + gone];
        }
      }
    }
    return depthOf;
  }

  /** Whether its neighbours that have no depth yet are joined only through it. */
  private joinsOthers(node: number, depthOf: Int32Array): boolean {
    const { first, to, seenIn } = this;
    const sought = new Set(to.subarray(first[node], first[node + 1]).filter((next) => depthOf[next] === 0));
    const queue = [...sought].slice(0, 1);
    seenIn[node] = ++this.searches;
    for (const start of queue) seenIn[start] = this.searches;
    sought.delete(queue[0]);
    for (let at = 0; at < queue.length && sought.size > 0; at++) {
      for (let edge = first[queue[at]]; edge < first[queue[at] + 1]; edge++) {
        const next = to[edge];
        if (depthOf[next] > 0 || seenIn[next] === this.searches) continue;
        seenIn[next] = this.searches;
        sought.delete(next);
        queue.push(next);
      }
    }
    return sought.size > 0;
  }

  private isForest(): boolean {
    const { first, to } = this;
    const degrees = Int32Array.from(this.loads, (_, node) => first[node + 1] - first[node]);
    const peeled = [...degrees.keys()].filter((node) => degrees[node] <= 1);
    for (const node of peeled) {
      for (let edge = first[node]; edge < first[node + 1]; edge++) if (--degrees[to[edge]] === 1) peeled.push(to[edge]);
    }
    return peeled.length === degrees.length;
  }

  /** Every host sends one unit to every other, which splits at each switch by the rates of its next hops. */
  private addLoads(destinations: readonly Destination[]): void {
    const senders = new Float64Array(this.loads.length);
    for (const { switches, hosts } of destinations)
      for (const node of switches) senders[node] += hosts / switches.length;
    for (const { switches, hosts } of destinations) {
      const queue = this.search.from(switches);
      for (let at = queue.length - 1; at >= switches.length; at--) this.passOn(queue[at], senders[queue[at]] * hosts);
    }
  }

  private passOn(node: number, ownFlow: number): void {
    const { to, back, rateBps, flows, outs } = this;
    const { distance } = this.search;
    const start = this.first[node];
    const degree = this.first[node + 1] - start;
    const own = distance[node];
    let outCount = 0;
    let totalBps = 0;
    for (let edge = start; edge < start + degree; edge++) {
      if (distance[to[edge]] >= own) continue;
      outs[outCount++] = edge;
      totalBps += rateBps[edge];
    }
    let flow = ownFlow;
    for (let edge = start; edge < start + degree; edge++) {
      if (distance[to[edge]] <= own || flows[edge] === 0) continue;
      flow += flows[edge];
      this.loads[node] ??= new Float32Array(degree * degree);
      const turns = this.loads[node];
      const row = (edge - start) * degree - start;
      const flowPerBps = flows[edge] / totalBps;
      for (let out = 0; out < outCount; out++) turns[row + outs[out]] += flowPerBps * rateBps[outs[out]];
    }
    for (let out = 0; out < outCount; out++) {
      flows[back[outs[out]]] = flow > 0 ? (flow * rateBps[outs[out]]) / totalBps + LEAST_LOAD : 0;
    }
  }
}
