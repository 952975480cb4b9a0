import FlatQueue from "flatqueue";
import { NONE } from "../../../topology/wiring.js";
import { Augmenter } from "./augmenter.js";
import { Circuits } from "./circuits.js";
import { Matching } from "./matching.js";
import type { Pairs } from "./pairs.js";
import type { RunLog } from "./run-log.js";
import type { Tree } from "./tree.js";

/**
 * Sends `units`, by pair, after what the log already holds, in as few slots as terminals and leaves allow. False if a
 * switch above the leaves has too few uplinks.
 */
export function scheduleExactly(pairs: Pairs, tree: Tree, units: Float64Array, log: RunLog): boolean {
  return new ExactScheduler(pairs, tree, units.slice(), log).run();
}

/** The matching changes only when a pair ends or a node runs out of slack, so the work does not depend on the sizes. */
class ExactScheduler {
  private readonly matching: Matching;
  private readonly circuits: Circuits;
  private readonly augmenter: Augmenter;
  private readonly firstSlot: number;
  private readonly alarms = new FlatQueue<number>();
  /** By node: its earliest alarm. */
  private readonly alarmSlot: Float64Array;
  /** By sending terminal: when its pair will end. */
  private readonly endSlot: Float64Array;
  /** The nodes that have changed or come due in this slot. */
  private readonly touched = new Set<number>();
  private hasPaths = true;

  constructor(
    pairs: Pairs,
    private readonly tree: Tree,
    private readonly unitsLeft: Float64Array,
    log: RunLog,
  ) {
    this.matching = new Matching(pairs, tree, unitsLeft);
    this.circuits = new Circuits(tree, log);
    this.augmenter = new Augmenter(this.matching, tree, this.circuits);
    this.firstSlot = log.endSlot;
    this.alarmSlot = new Float64Array(this.matching.root).fill(Number.POSITIVE_INFINITY);
    this.endSlot = new Float64Array(this.matching.terminals);
  }

  run(): boolean {
    const { matching, touched } = this;
    for (let node = 0; node < matching.root; node++) touched.add(node);
    while (matching.now < matching.slots) {
      const nodes = [...touched].sort((a, b) => matching.slack(a) - matching.slack(b));
      for (const node of nodes) {
        this.fill(node);
        this.repair(node);
      }
      if (!this.hasPaths) return false;
      for (const node of touched) this.setAlarm(node);
      touched.clear();
      this.circuits.commit(this.firstSlot + matching.now);
      this.advance();
    }
    this.circuits.commit(this.firstSlot + matching.now);
    return true;
  }

  private repair(node: number): void {
    while (this.hasPaths && this.matching.spare(node) < 0) {
      const { stops, starts } = this.augmenter.raise(node);
      for (const pair of stops) this.stop(pair);
      for (const pair of starts) this.start(pair);
    }
  }

  /** Starts what disturbs nothing, with the partner that has least slack. Working ahead saves repairs later. */
  private fill(node: number): void {
    const { matching } = this;
    if (node >= matching.terminals) {
      for (const terminal of matching.children[node]) this.fill(terminal);
      return;
    }
    if (!this.hasPaths || !matching.hasRoom(node)) return;
    const { backlog, flow } = matching;
    const { partners } = backlog;
    let [best, least] = [NONE, Number.POSITIVE_INFINITY];
    for (let place = backlog.end[node] - 1, first = backlog.first[node]; place >= first && least > 0; place--) {
      const partner = partners[place];
      if (flow[partner] > 0 || !matching.hasRoom(partner)) continue;
      const pair = backlog.jobs[place];
      const slack = matching.slack(partner);
      if (slack >= least || !this.circuits.hasFreePath(pair)) continue;
      best = pair;
      least = slack;
    }
    if (best !== NONE) this.start(best);
  }

  private start(pair: number): void {
    this.endSlot[this.tree.from[pair]] = this.matching.now + this.unitsLeft[pair];
    this.assign(pair, pair);
    this.hasPaths &&= this.circuits.connect(pair);
  }

  private stop(pair: number): void {
    this.unitsLeft[pair] = this.endSlot[this.tree.from[pair]] - this.matching.now;
    if (this.unitsLeft[pair] === 0) this.matching.backlog.remove(pair);
    this.assign(pair, NONE);
    this.circuits.disconnect(pair);
  }

  private assign(pair: number, value: number): void {
    const { matching, tree } = this;
    for (const terminal of [tree.from[pair], tree.to[pair]]) {
      matching.assign(terminal, value);
      for (let node = terminal; node !== matching.root; node = matching.parent[node]) this.touched.add(node);
    }
  }

  /** When a node's pair ends, or its slack no longer covers its idle links. */
  private dueSlot(node: number): number {
    const { matching } = this;
    const idle = matching.capacity[node] - matching.flow[node];
    if (idle > 0) return matching.now + Math.floor(matching.slack(node) / idle);
    return node < matching.terminals && matching.sends[node] ? this.endSlot[node] : Number.POSITIVE_INFINITY;
  }

  private setAlarm(node: number): void {
    const slot = this.dueSlot(node);
    if (slot >= this.alarmSlot[node]) return;
    this.alarmSlot[node] = slot;
    this.alarms.push(node, slot);
  }

  private advance(): void {
    const { alarms, matching } = this;
    matching.now = alarms.peekValue() as number;
    while (alarms.peekValue() === matching.now) {
      const node = alarms.pop() as number;
      if (this.alarmSlot[node] !== matching.now) continue;
      this.alarmSlot[node] = Number.POSITIVE_INFINITY;
      if (this.dueSlot(node) > matching.now) this.setAlarm(node);
      else if (node < matching.terminals && matching.flow[node] > 0) this.stop(matching.pairAt[node]);
      else this.touched.add(node);
    }
  }
}
