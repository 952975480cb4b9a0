import { NextHops, type Routes } from "../routes.js";

/** A link is crowded with this many times the pairs of hosts that an even split would give it. */
const CROWDED = 1.1;
/** A switch looks at this many of its next hops for a better path, and at the following ones next time. */
const MOST_TRIED = 4;

/** By a switch's place in the list: which of its next hops it takes toward one host. */
type Choices = Uint8Array | Int32Array;

/** Chooses paths to one group of hosts after another, and counts the pairs of hosts that each link has gained. */
export class HopGraph {
  /** By port, as is the next: (its pairs + all hosts) / its rate. The second term is the most that one host can add. */
  private readonly costs: Float64Array;
  private readonly crowdedCosts: Float64Array;
  /** The switches that reach the group are numbered nearest first. These are their places in `switches`. */
  private readonly places: Int32Array;
  /** By place: the next hop that was tried last. */
  private readonly turns: Int32Array;
  private count = 0;
  private attached = 0;
  /** By number. */
  private readonly firstHop: Int32Array;
  private readonly ownPairs: Float64Array;
  private readonly pairs: Float64Array;
  private readonly taken: Int32Array;
  private readonly pathCosts: Float64Array;
  /** By hop. */
  private readonly ports: Int32Array;
  private readonly nexts: Int32Array;
  /** By node. */
  private readonly numberOf: Int32Array;
  private readonly rateBps: Float64Array;

  /** `senders` has each switch's hosts, by node. */
  constructor(
    private readonly routes: Routes,
    private readonly switches: readonly number[],
    private readonly senders: Float64Array,
    private readonly hosts: number,
  ) {
    const { rateBps, portCount } = routes.wiring;
    this.rateBps = rateBps;
    this.costs = rateBps.map((own) => hosts / own);
    this.crowdedCosts = rateBps.map((own) => (hosts + 0.5) / own);
    this.places = new Int32Array(switches.length);
    this.turns = new Int32Array(switches.length);
    this.firstHop = new Int32Array(switches.length + 1);
    this.ownPairs = new Float64Array(switches.length);
    this.pairs = new Float64Array(switches.length);
    this.taken = new Int32Array(switches.length);
    this.pathCosts = new Float64Array(switches.length);
    this.ports = new Int32Array(portCount);
    this.nexts = new Int32Array(portCount);
    this.numberOf = new Int32Array(senders.length);
  }

  /** Turns to the hosts that are cabled to the same switches as this one. */
  lay(host: number): void {
    const { routes, switches, numberOf, ports, nexts } = this;
    const { sets, wiring } = routes;
    const levels: number[][] = [[]];
    for (let place = 0; place < switches.length; place++) {
      if (routes.nextHops(switches[place], host) === NextHops.None) continue;
      const level = routes.distance(switches[place], host) - 1;
      while (levels.length <= level) levels.push([]);
      levels[level].push(place);
    }
    this.attached = levels[0].length;
    this.count = 0;
    let hops = 0;
    for (const level of levels) {
      for (const place of level) {
        const node = switches[place];
        const set = routes.nextHops(node, host);
        for (let i = 0; i < sets[set]; i++, hops++) {
          ports[hops] = wiring.firstPort[node] + sets[set + 1 + i];
          nexts[hops] = numberOf[wiring.neighbourOf(ports[hops])];
        }
        numberOf[node] = this.count;
        this.places[this.count] = place;
        this.ownPairs[this.count] = this.senders[node];
        this.firstHop[++this.count] = hops;
      }
    }
  }

  /** Counts what the links would carry to this many hosts if every switch split it by rate. */
  addEvenSplit(hosts: number): void {
    const { firstHop, ports, nexts, pairs, rateBps, crowdedCosts } = this;
    pairs.set(this.ownPairs);
    for (let at = this.count - 1; at >= this.attached; at--) {
      let totalBps = 0;
      for (let hop = firstHop[at]; hop < firstHop[at + 1]; hop++) totalBps += rateBps[ports[hop]];
      const pairsPerBps = pairs[at] / totalBps;
      for (let hop = firstHop[at]; hop < firstHop[at + 1]; hop++) {
        crowdedCosts[ports[hop]] += CROWDED * hosts * pairsPerBps;
        pairs[nexts[hop]] += pairsPerBps * rateBps[ports[hop]];
      }
    }
  }

  /** Gives every switch its cheapest path to one more host. */
  route(choices: Choices): void {
    const { count, attached, places, firstHop, ports, nexts, taken, pathCosts, pairs, costs, rateBps } = this;
    pathCosts.fill(0, 0, attached);
    for (let at = attached; at < count; at++) {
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
      choices[places[at]] = best - firstHop[at];
    }
    pairs.set(this.ownPairs);
    for (let at = count - 1; at >= attached; at--) {
      if (pairs[at] === 0) continue;
      const port = ports[taken[at]];
      costs[port] += pairs[at] / rateBps[port];
      pairs[nexts[taken[at]]] += pairs[at];
    }
  }

  hasCrowdedLink(): boolean {
    return this.costs.some((cost, port) => cost > this.crowdedCosts[port]);
  }

  /** Moves each switch whose path to one host has a crowded link, if another path's busiest link would have less. */
  relieve(choices: Choices): void {
    const { count, attached, places, firstHop, ports, nexts, taken, pairs, costs, crowdedCosts } = this;
    for (let at = attached; at < count; at++) taken[at] = firstHop[at] + choices[places[at]];
    pairs.set(this.ownPairs);
    for (let at = count - 1; at >= attached; at--) {
      if (pairs[at] === 0) continue;
      let on = firstHop[at + 1] - firstHop[at] > 1 ? at : -1;
      while (on >= attached && costs[ports[taken[on]]] <= crowdedCosts[ports[taken[on]]]) on = nexts[taken[on]];
      if (on >= attached) choices[places[at]] = this.move(at) - firstHop[at];
      pairs[nexts[taken[at]]] += pairs[at];
    }
  }

  /** Returns the hop that the switch now takes. */
  private move(at: number): number {
    const { firstHop, taken } = this;
    const pairs = this.pairs[at];
    let best = taken[at];
    let most = 0;
    const hops = firstHop[at + 1] - firstHop[at];
    for (let tried = Math.min(hops, MOST_TRIED); tried > 0; tried--) {
      this.turns[this.places[at]] = (this.turns[this.places[at]] + 1) % hops;
      const hop = firstHop[at] + this.turns[this.places[at]];
      const gain = this.gain(taken[at], hop, pairs);
      if (gain <= most) continue;
      most = gain;
      best = hop;
    }
    if (best === taken[at]) return best;
    this.addToPath(taken[at], -pairs);
    this.addToPath(best, pairs);
    taken[at] = best;
    return best;
  }

  /** How much less the busiest link would have, up to where the two paths meet. They are equally long. */
  private gain(oldHop: number, newHop: number, pairs: number): number {
    const { ports, nexts, taken, costs, rateBps, hosts } = this;
    let before = 0;
    let after = 0;
    for (let from = oldHop, to = newHop; from !== to; from = taken[nexts[from]], to = taken[nexts[to]]) {
      before = Math.max(before, costs[ports[from]] - hosts / rateBps[ports[from]]);
      after = Math.max(after, costs[ports[to]] + (pairs - hosts) / rateBps[ports[to]]);
      if (nexts[from] < this.attached) break;
    }
    return before - after;
  }

  private addToPath(firstHop: number, pairs: number): void {
    const { ports, nexts, taken } = this;
    for (let hop = firstHop; ; hop = taken[nexts[hop]]) {
      this.costs[ports[hop]] += pairs / this.rateBps[ports[hop]];
      if (nexts[hop] < this.attached) return;
    }
  }
}
