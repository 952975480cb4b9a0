import type { Wiring } from "../topology/wiring.js";

/** Finds every switch's next hops on the shortest paths to one destination. */
export class HopSearch {
  /** By switch: the switches on its paths, itself included. */
  readonly distance: Int32Array;
  /** Next hops, counted from a switch's first port, and stored where its ports are. */
  readonly found: Int32Array;
  readonly foundCount: Int32Array;
  /** Nearest first. */
  protected reached: number[] = [];

  constructor(
    protected readonly wiring: Wiring,
    protected readonly switchPorts: readonly number[][],
  ) {
    this.distance = new Int32Array(switchPorts.length);
    this.foundCount = new Int32Array(switchPorts.length);
    this.found = new Int32Array(wiring.portCount);
  }

  /** Breadth-first from the destination's switches. Next hops are listed in the order in which it visits them. */
  from(sources: readonly number[]): readonly number[] {
    const { distance, found, foundCount } = this;
    const { firstPort, peerOf, nodeOf } = this.wiring;
    const queue = this.restart(sources);
    for (const node of queue) {
      const further = distance[node] + 1;
      for (const port of this.switchPorts[node]) {
        const next = nodeOf[peerOf[port]];
        if (distance[next] === 0) {
          distance[next] = further;
          queue.push(next);
        }
        if (distance[next] === further) found[firstPort[next] + foundCount[next]++] = peerOf[port] - firstPort[next];
      }
    }
    return queue;
  }

  protected restart(sources: readonly number[]): number[] {
    for (const node of this.reached) {
      this.distance[node] = 0;
      this.foundCount[node] = 0;
    }
    for (const source of sources) this.distance[source] = 1;
    this.reached = [...sources];
    return this.reached;
  }
}

const enum Mark {
  CanGoUp = 1,
  CanGoDown = 2,
  MustGoDown = 4,
  Carries = 8,
}

/**
 * The same for up-then-down paths, which cannot deadlock: no circle of links lacks a turn from down to up. A switch
 * looks only at the destination, so one into which packets come down must send all of them down.
 */
export class UpDownSearch extends HopSearch {
  private readonly marks: Uint8Array;

  /** Every switch but one in each connected part must have a neighbour of lesser depth. */
  constructor(
    wiring: Wiring,
    switchPorts: readonly number[][],
    private readonly depthOf: Int32Array,
    private readonly hasHosts: Uint8Array,
  ) {
    super(wiring, switchPorts);
    this.marks = new Uint8Array(switchPorts.length);
  }

  override from(sources: readonly number[]): readonly number[] {
    this.search(sources);
    for (let at = this.reached.length - 1; at >= sources.length; at--) this.settle(this.reached[at]);
    return this.reached;
  }

  /**
   * A switch whose shortest way is up is closed to those above it. All are reached even so: a switch above the highest
   * that can go down would lead to a yet higher one, so that is the top, to which any switch can climb.
   */
  private search(sources: readonly number[]): void {
    const { distance, found, foundCount, marks, depthOf } = this;
    const { firstPort, peerOf, nodeOf } = this.wiring;
    for (const node of this.reached) marks[node] = 0;
    for (const node of sources) marks[node] = Mark.CanGoDown;
    const queue = this.restart(sources);
    for (const node of queue) {
      const further = distance[node] + 1;
      for (const port of this.switchPorts[node]) {
        const next = nodeOf[peerOf[port]];
        if (distance[next] !== 0 && distance[next] !== further) continue;
        const isDown = depthOf[next] < depthOf[node];
        if (isDown && (marks[node] & Mark.CanGoDown) === 0) continue;
        if (distance[next] === 0) queue.push(next);
        distance[next] = further;
        marks[next] |= isDown ? Mark.CanGoDown : Mark.CanGoUp;
        found[firstPort[next] + foundCount[next]++] = peerOf[port] - firstPort[next];
      }
    }
  }

  /** Keeps the hops that suit all that reaches a switch, and if it can, only those that cost the next no choices. */
  private settle(node: number): void {
    const { found, marks, depthOf, wiring } = this;
    const first = wiring.firstPort[node];
    const end = first + this.foundCount[node];
    const mayGoUp = (marks[node] & Mark.MustGoDown) === 0;
    let kept = first;
    for (let pass = 0; kept === first; pass++) {
      for (let at = first; at < end; at++) {
        const next = wiring.neighbourOf(first + found[at]);
        const narrows = (marks[next] & (Mark.CanGoUp | Mark.MustGoDown)) === Mark.CanGoUp;
        if (depthOf[next] > depthOf[node] ? pass > 0 || !narrows : mayGoUp) found[kept++] = found[at];
      }
    }
    this.foundCount[node] = kept - first;
    if (!this.hasHosts[node] && (marks[node] & Mark.Carries) === 0) return;
    for (let at = first; at < kept; at++) {
      const next = wiring.neighbourOf(first + found[at]);
      marks[next] |= depthOf[next] > depthOf[node] ? Mark.Carries | Mark.MustGoDown : Mark.Carries;
    }
  }
}
