import FlatQueue from "flatqueue";

/** A change that would move a rate by less than this share of it goes no further. */
const TOLERANCE = 1e-4;
/** What a link sets aside for ACKs follows their load to within this share of its capacity. */
const ACK_TOLERANCE = 1e-3;
const MOST_ACK_SHARE = 0.5;
const MOST_ACK_ROUNDS = 16;
/** After this many tries at keeping a change local, all that it could reach is solved at once. */
const LOCAL_TRIES = 3;
/** A change that has drawn in this share of all flows is not worth another try: all are solved. */
const LOCAL_SHARE = 1 / 8;

/** One direction of a cable, or of several that all flows use alike. Rates are in bytes per picosecond. */
export class Link {
  load = 0;
  ackLoad = 0;
  /** The flows whose ACKs cross it, and the capacity that is set aside for them. */
  ackFlows = 0;
  reserved = 0;
  readonly flows: Flow[] = [];
  /** By place in `flows`: which of that flow's links this is. */
  readonly hops: number[] = [];
  /** How many flows have their bottleneck here, and their rate. */
  held = 0;
  level = 0;
  /** No flow on it is faster. */
  fastest = 0;
  isDirty = false;
  /** In the solution numbered `visit`: what is left for the flows that are still rising, and their shares' sum. */
  visit = 0;
  free = 0;
  weight = 0;
  rising = 0;
  highest = 0;

  constructor(
    readonly id: number,
    public capacity: number,
  ) {}
}

/** The links that something crosses, with the share of it that each carries. */
export interface LinkShares {
  readonly links: readonly Link[];
  readonly shares: readonly number[];
}

export const NO_LINKS: LinkShares = { links: [], shares: [] };

const enum Stage {
  Absent,
  Settled,
  Rising,
  Fixed,
}

export class Flow {
  data = NO_LINKS;
  acks = NO_LINKS;
  /** Bytes of ACKs for a byte of data. */
  ackRatio = 0;
  cap = Number.POSITIVE_INFINITY;
  rate = 0;
  /** The rest is the solver's. `places` is by hop: where it stands in that link's `flows`. */
  readonly places: number[] = [];
  index = 0;
  bottleneck: Link | undefined = undefined;
  stage = Stage.Absent;
  nextRate = 0;
  nextBottleneck: Link | undefined = undefined;
  isChanged = false;

  get isPresent(): boolean {
    return this.stage !== Stage.Absent;
  }
}

/**
 * Max-min fair rates: each flow is at its cap, or has a full link on which no flow is faster. A change is solved among
 * the flows that it touches, with all others fixed, and those that then lack such a link are drawn in.
 *
 * ACKs are never what limits a flow, since they get through a full link. They come off its capacity instead.
 */
export class FairShares<Own extends Flow> {
  /** Flows solved so far, as a measure of work. */
  solved = 0;
  private readonly flows: Flow[] = [];
  private open: Flow[] = [];
  private dirty: Link[] = [];
  private readonly visited: Link[] = [];
  private readonly changed: Flow[] = [];
  private readonly limits = new FlatQueue<Link | Flow>();
  private visit = 0;

  /** `onRate` is told of each flow whose rate `solve` has changed. */
  constructor(private readonly onRate: (flow: Own) => void) {}

  add(flow: Own): void {
    const { links } = flow.data;
    for (let hop = 0; hop < links.length; hop++) {
      const link = links[hop];
      flow.places[hop] = link.flows.push(flow) - 1;
      link.hops.push(hop);
      if (link.held > 0) this.touch(link);
    }
    for (const link of flow.acks.links) link.ackFlows++;
    flow.index = this.flows.push(flow) - 1;
    flow.stage = Stage.Settled;
    this.reopen(flow);
  }

  remove(flow: Own): void {
    this.hold(flow, undefined);
    const { links } = flow.data;
    for (const link of flow.acks.links) link.ackFlows--;
    this.setRate(flow, 0);
    for (let hop = 0; hop < links.length; hop++) {
      const link = links[hop];
      const place = flow.places[hop];
      const last = link.flows.pop() as Flow;
      const lastHop = link.hops.pop() as number;
      if (last !== flow) {
        link.flows[place] = last;
        link.hops[place] = lastHop;
        last.places[lastHop] = place;
      }
      if (link.flows.length === 0) link.load = 0;
      if (link.held > 0) this.touch(link);
    }
    if (flow.stage === Stage.Rising) this.open.splice(this.open.lastIndexOf(flow), 1);
    const moved = this.flows.pop() as Flow;
    if (moved !== flow) this.flows[flow.index] = moved;
    moved.index = flow.index;
    flow.stage = Stage.Absent;
  }

  setCap(flow: Own, cap: number): void {
    flow.cap = cap;
    this.reopen(flow);
  }

  setCapacity(link: Link, capacity: number): void {
    link.capacity = capacity;
    link.reserved = Math.min(link.ackLoad, MOST_ACK_SHARE * capacity);
    this.touch(link);
  }

  /** Takes in all changes since the last call. Each round after the first follows what the one before did to ACKs' load. */
  solve(mostRounds = MOST_ACK_ROUNDS): void {
    for (let round = 0; round < mostRounds && this.gather(); round++) {
      for (let tries = 1; !this.fill(); tries++) {
        if (this.open.length > LOCAL_SHARE * this.flows.length) for (const flow of this.flows) this.reopen(flow);
        else if (tries >= LOCAL_TRIES) this.openAllInReach();
      }
      const { open } = this;
      this.open = [];
      for (const flow of open) {
        flow.stage = Stage.Settled;
        this.hold(flow, flow.nextBottleneck);
        if (flow.nextRate === flow.rate) continue;
        this.setRate(flow, flow.nextRate);
        if (!flow.isChanged) this.changed.push(flow);
        flow.isChanged = true;
      }
    }
    for (const flow of this.changed) {
      flow.isChanged = false;
      this.onRate(flow as Own);
    }
    this.changed.length = 0;
  }

  /** Opens the flows that changed links bear on. Returns whether there is anything to solve. */
  private gather(): boolean {
    const { dirty } = this;
    this.dirty = [];
    for (const link of dirty) {
      link.isDirty = false;
      if (isAckLoadStale(link)) link.reserved = Math.min(link.ackLoad, MOST_ACK_SHARE * link.capacity);
      if (link.held > 0) this.reopenHeld(link);
      else if (link.load + link.reserved > link.capacity) for (const flow of link.flows) this.reopen(flow);
    }
    return this.open.length > 0;
  }

  /** Raises the open flows together, and fixes each at its first limit. Returns false if others must be opened too. */
  private fill(): boolean {
    const { open, visited, limits } = this;
    const count = open.length;
    this.solved += count;
    this.survey();
    for (let left = count; left > 0; ) {
      const lowest = limits.peekValue() as number;
      const limit = limits.pop() as Link | Flow;
      if (limit instanceof Flow) {
        if (limit.stage !== Stage.Rising) continue;
        fix(limit, limit.cap, undefined);
        left--;
      } else if (limit.rising > 0) {
        const level = Math.max(0, limit.free / limit.weight);
        // Fixing flows elsewhere can only have raised it.
        if (level > lowest * (1 + 1e-12)) limits.push(limit, level);
        else left -= this.fillUp(limit, level);
      }
    }
    limits.clear();
    for (const link of visited) {
      link.fastest = Math.max(link.fastest, link.highest);
      if (link.held === 0) continue;
      const slack = TOLERANCE * link.level;
      if (link.free > slack * link.held || link.highest > link.level + slack) this.reopenHeld(link);
    }
    return open.length === count;
  }

  private survey(): void {
    const { visited, limits } = this;
    const visit = ++this.visit;
    visited.length = 0;
    for (const flow of this.open) {
      const { links, shares } = flow.data;
      flow.stage = Stage.Rising;
      if (flow.cap < Number.POSITIVE_INFINITY) limits.push(flow, flow.cap);
      for (let hop = 0; hop < links.length; hop++) {
        const link = links[hop];
        if (link.visit !== visit) {
          link.visit = visit;
          link.free = link.capacity - link.reserved - link.load;
          link.weight = link.rising = link.highest = 0;
          visited.push(link);
        }
        link.free += shares[hop] * flow.rate;
        link.weight += shares[hop];
        link.rising++;
      }
    }
    for (const link of visited) {
      if (link.rising === link.flows.length) link.fastest = 0;
      limits.push(link, Math.max(0, link.free / link.weight));
    }
  }

  /** Returns how many flows it fixed. */
  private fillUp(link: Link, level: number): number {
    const { rising, flows } = link;
    for (const flow of flows) {
      if (flow.stage === Stage.Rising) fix(flow, level, link);
      else if (flow.stage === Stage.Settled && flow.rate > level * (1 + TOLERANCE)) this.reopen(flow, Stage.Fixed);
    }
    return rising;
  }

  private openAllInReach(): void {
    for (const flow of this.open) for (const link of flow.data.links) if (link.held > 0) this.reopenHeld(link);
  }

  private reopenHeld(link: Link): void {
    for (const flow of link.flows) if (flow.bottleneck === link) this.reopen(flow);
  }

  /** A flow that is opened during a filling takes no part in it. */
  private reopen(flow: Flow, stage = Stage.Rising): void {
    if (flow.stage !== Stage.Settled) return;
    flow.stage = stage;
    this.hold(flow, undefined);
    this.open.push(flow);
  }

  private hold(flow: Flow, link: Link | undefined): void {
    if (flow.bottleneck !== undefined) flow.bottleneck.held--;
    flow.bottleneck = link;
    if (link === undefined) return;
    link.held++;
    link.level = flow.nextRate;
  }

  private setRate(flow: Flow, rate: number): void {
    const { data, acks } = flow;
    const change = rate - flow.rate;
    flow.rate = rate;
    for (let hop = 0; hop < data.links.length; hop++) data.links[hop].load += data.shares[hop] * change;
    for (let hop = 0; hop < acks.links.length; hop++) {
      const link = acks.links[hop];
      link.ackLoad = link.ackFlows === 0 ? 0 : link.ackLoad + acks.shares[hop] * flow.ackRatio * change;
      if (isAckLoadStale(link)) this.touch(link);
    }
  }

  private touch(link: Link): void {
    if (!link.isDirty) this.dirty.push(link);
    link.isDirty = true;
  }
}

/** The most that a flow can expect to get, going by the last solution. */
export function expectedRate({ data: { links, shares }, rate }: Flow, lineRate: number): number {
  let most = rate || lineRate;
  for (let hop = 0; hop < links.length; hop++) {
    const { held, level, fastest, capacity, load } = links[hop];
    most = Math.min(most, held > 0 ? level : Math.max(fastest, (capacity - load) / shares[hop]));
  }
  return most;
}

function isAckLoadStale({ ackFlows, ackLoad, reserved, capacity }: Link): boolean {
  if (ackFlows === 0) return reserved !== 0;
  return Math.abs(Math.min(ackLoad, MOST_ACK_SHARE * capacity) - reserved) > ACK_TOLERANCE * capacity;
}

function fix(flow: Flow, rate: number, bottleneck: Link | undefined): void {
  const { links, shares } = flow.data;
  flow.stage = Stage.Fixed;
  flow.nextRate = rate;
  flow.nextBottleneck = bottleneck;
  for (let hop = 0; hop < links.length; hop++) {
    const link = links[hop];
    link.free -= shares[hop] * rate;
    link.weight -= shares[hop];
    link.rising--;
    link.highest = rate;
  }
}
