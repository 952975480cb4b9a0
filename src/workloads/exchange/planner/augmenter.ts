import { NONE } from "../../../topology/wiring.js";
import type { Circuits } from "./circuits.js";
import type { Matching } from "./matching.js";
import type { Tree } from "./tree.js";

interface Swap {
  readonly stops: number[];
  readonly starts: number[];
}

/**
 * Finds a cycle that raises one node's flow and takes no other below its least, starting as few pairs as it can. One
 * always exists: the remaining units, spread evenly over the remaining slots, are a circulation within all limits.
 */
export class Augmenter {
  private readonly seenIn: Int32Array;
  private readonly cameFrom: Int32Array;
  private readonly cameBy: Int32Array;
  private readonly queue: Int32Array;
  private queued = 0;
  private search = 0;
  private origin = NONE;
  private goal = NONE;
  private nearSends = true;

  constructor(
    private readonly matching: Matching,
    private readonly tree: Tree,
    private readonly circuits: Circuits,
  ) {
    this.seenIn = new Int32Array(matching.root + 1);
    this.cameFrom = new Int32Array(matching.root + 1);
    this.cameBy = new Int32Array(matching.root + 1);
    this.queue = new Int32Array(matching.terminals);
  }

  raise(node: number): Swap {
    this.origin = node;
    this.goal = this.matching.parent[node];
    this.nearSends = this.matching.sends[node];
    if (!this.explore(true) && !this.explore(false)) throw new Error("A matching could not be repaired.");
    const swap: Swap = { stops: [], starts: [] };
    for (let at = this.goal; at !== node; at = this.cameFrom[at]) {
      const pair = this.cameBy[at];
      if (pair !== NONE) (this.matching.sends[at] === this.nearSends ? swap.stops : swap.starts).push(pair);
    }
    return swap;
  }

  /** A `gentle` search starts only pairs that find a free path or inherit one, so that no third pair is rerouted. */
  private explore(gentle: boolean): boolean {
    const { backlog, across, pairAt } = this.matching;
    const { jobs, partners } = backlog;
    const { leafOf } = this.tree;
    const { seenIn } = this;
    const search = ++this.search;
    this.queued = 0;
    if (this.visit(this.origin, NONE, NONE)) return true;
    for (let head = 0; head < this.queued; head++) {
      const near = this.queue[head];
      for (let place = backlog.end[near] - 1, first = backlog.first[near]; place >= first; place--) {
        const pair = jobs[place];
        const far = partners[place];
        if (seenIn[far] === search || pairAt[far] === pair) continue;
        if (gentle && pairAt[far] !== NONE && leafOf[across[pairAt[far]] ^ far] !== leafOf[near]) continue;
        if (gentle && pairAt[far] === NONE && !this.circuits.hasFreePath(pair)) continue;
        if (this.visit(far, near, pair)) return true;
      }
    }
    return false;
  }

  /** Follows at once every step that starts no pair. True on reaching the goal. */
  private visit(node: number, from: number, pair: number): boolean {
    if (this.seenIn[node] === this.search) return false;
    this.seenIn[node] = this.search;
    this.cameFrom[node] = from;
    this.cameBy[node] = pair;
    if (node === this.goal) return true;
    const { matching } = this;
    if (node !== matching.root && node !== this.origin && this.canCross(node, true)) {
      if (this.visit(matching.parent[node], node, NONE)) return true;
    }
    if (node >= matching.terminals) {
      return matching.children[node].some((child) => this.canCross(child, false) && this.visit(child, node, NONE));
    }
    if (matching.sends[node] === this.nearSends) {
      this.queue[this.queued++] = node;
      return false;
    }
    const current = matching.pairAt[node];
    return current !== NONE && this.visit(matching.across[current] ^ node, node, current);
  }

  /** Toward the root, an arc's flow falls on the origin's side and rises on the other; away from it, the reverse. */
  private canCross(node: number, towardRoot: boolean): boolean {
    const { matching } = this;
    const falls = (matching.sends[node] === this.nearSends) === towardRoot;
    return falls ? matching.spare(node) > 0 : matching.flow[node] < matching.capacity[node];
  }
}
