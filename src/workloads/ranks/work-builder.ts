import FlatQueue from "flatqueue";
import { InputError, type Location } from "../../base/settings/errors.js";
import { COLLECTIVES, type Collective } from "../collectives/kinds.js";
import { isCollective, OpKind, type Work } from "./schedule.js";

const CYCLE_NAMES_SHOWN = 8;

/** Each method that adds an operation returns its row. `name` is what messages call it. */
export class WorkBuilder {
  private readonly kind: number[] = [];
  private readonly amount: number[] = [];
  private readonly peer: number[] = [];
  private readonly tag: number[] = [];
  private readonly unit: number[] = [];
  private readonly names: string[] = [];
  private readonly processor: number[] = [];
  /** Dependency i is of `later[i]` on `earlier[i]`. */
  private readonly earlier: number[] = [];
  private readonly later: number[] = [];

  constructor(private readonly relativePeers = false) {}

  get count(): number {
    return this.kind.length;
  }

  compute(name: string, durationPs: number, processor = 0): number {
    return this.add(name, OpKind.Compute, durationPs, 0, 0, processor);
  }

  send(name: string, peer: number, bytes: number, { tag = 0, channel = 0, buffered = false } = {}): number {
    return this.add(name, buffered ? OpKind.BufferedSend : OpKind.Send, bytes, peer, tag, channel);
  }

  receive(name: string, peer: number, bytes: number, tag = 0, channel = 0): number {
    return this.add(name, OpKind.Receive, bytes, peer, tag, channel);
  }

  collective(name: string, kind: Collective, bytes: number, communicator: number, root = 0): number {
    return this.add(name, OpKind.FirstCollective + COLLECTIVES.indexOf(kind), bytes, root, 0, communicator);
  }

  /** Makes the send or receive in `row` wait while `processor` computes. Once any does, the others wait for processor 0. */
  onProcessor(row: number, processor: number): number {
    while (this.processor.length < row) this.processor.push(0);
    this.processor[row] = processor;
    return row;
  }

  /** `row` starts once `earlier` has ended. Either may be added later than this call. */
  after(row: number, earlier: number): void {
    this.earlier.push(earlier);
    this.later.push(row);
  }

  /** `row` starts once `earlier` has started. */
  afterStart(row: number, earlier: number): void {
    this.after(~row, earlier);
  }

  /**
   * Refuses a cycle, as of `owner` (such as "Rank 3") at `location`. As on a GPU stream, the collectives of one
   * communicator are put in one order: that of the dependencies, and then of their rows.
   */
  finish(owner = "The work", location?: Location): Work {
    const unordered = this.link();
    const order = topologicalOrder(unordered);
    if (order.length < this.count) {
      const cycle = findCycle(unordered, order).map((row) => this.names[row]);
      const shown = cycle.length > CYCLE_NAMES_SHOWN ? [...cycle.slice(0, CYCLE_NAMES_SHOWN), "..."] : cycle;
      const chain = [...shown, cycle[0]].join(" -> ");
      throw new InputError(`${owner} has a dependency cycle, in which each waits for the next: ${chain}.`, location);
    }
    const lastOf = new Map<number, number>();
    for (const row of order) {
      if (!isCollective(this.kind[row])) continue;
      const last = lastOf.get(this.unit[row]);
      lastOf.set(this.unit[row], row);
      if (last === undefined) continue;
      this.after(row, last);
      this.tag[row] = this.tag[last] + 1;
    }
    return {
      ...(lastOf.size === 0 ? unordered : this.link()),
      kind: Uint8Array.from(this.kind),
      amount: Float64Array.from(this.amount),
      peer: Int32Array.from(this.peer),
      relativePeers: this.relativePeers,
      tag: Float64Array.from(this.tag),
      unit: Int32Array.from(this.unit),
      ...(this.processor.length > 0 && { processor: Int32Array.from(this.kind, (_, row) => this.processor[row] ?? 0) }),
      names: this.names,
    };
  }

  private add(name: string, kind: number, amount: number, peer: number, tag: number, unit: number): number {
    this.names.push(name);
    this.amount.push(amount);
    this.peer.push(peer);
    this.tag.push(tag);
    this.unit.push(unit);
    return this.kind.push(kind) - 1;
  }

  private link(): Graph {
    const { count, earlier, later } = this;
    const needs = new Int32Array(count);
    const firstWaiter = new Int32Array(count + 1);
    for (const row of earlier) firstWaiter[row + 1]++;
    for (let row = 0; row < count; row++) firstWaiter[row + 1] += firstWaiter[row];
    const next = firstWaiter.slice();
    const waiters = new Int32Array(later.length);
    later.forEach((waiter, at) => {
      needs[rowOf(waiter)]++;
      waiters[next[earlier[at]]++] = waiter;
    });
    return { count, needs, firstWaiter, waiters };
  }
}

type Graph = Pick<Work, "count" | "needs" | "firstWaiter" | "waiters">;

const rowOf = (waiter: number): number => (waiter < 0 ? ~waiter : waiter);

/** Leaves out the rows that a cycle holds up. */
function topologicalOrder({ count, needs, firstWaiter, waiters }: Graph): number[] {
  const left = needs.slice();
  const ready = new FlatQueue<number>();
  for (let row = 0; row < count; row++) if (left[row] === 0) ready.push(row, row);
  const order: number[] = [];
  for (let row = ready.pop(); row !== undefined; row = ready.pop()) {
    order.push(row);
    for (let at = firstWaiter[row]; at < firstWaiter[row + 1]; at++) {
      const waiter = rowOf(waiters[at]);
      if (--left[waiter] === 0) ready.push(waiter, waiter);
    }
  }
  return order;
}

/** Every row that is held up waits for another such row, so following them must come round. */
function findCycle({ count, firstWaiter, waiters }: Graph, ordered: readonly number[]): number[] {
  const isFree = new Uint8Array(count);
  for (const row of ordered) isFree[row] = 1;
  const waitsFor = new Int32Array(count);
  for (let row = 0; row < count; row++) {
    if (isFree[row] === 1) continue;
    for (let at = firstWaiter[row]; at < firstWaiter[row + 1]; at++) waitsFor[rowOf(waiters[at])] = row;
  }
  const path = new Set<number>();
  let row = isFree.indexOf(0);
  for (; !path.has(row); row = waitsFor[row]) path.add(row);
  const rows = [...path];
  return rows.slice(rows.indexOf(row));
}
