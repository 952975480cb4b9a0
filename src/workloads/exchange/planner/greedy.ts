import FlatQueue from "flatqueue";
import { RandomStream } from "../../../base/random.js";
import type { Routes } from "../../../routing/routes.js";
import { NONE } from "../../../topology/wiring.js";
import { Backlog } from "./backlog.js";
import { CheapestPaths } from "./cheapest-paths.js";
import { exactCount, type Pairs } from "./pairs.js";
import { RunLog } from "./run-log.js";

/** A pair is cut into jobs of at most this share of the bound, so that a large one can use several paths. */
const JOB_SHARE = 1 / 32;
/** A port may interrupt others if it has this share of the load of the busiest. */
const URGENT_SHARE = 0.97;
/** How many jobs that could start a port compares. */
const CHOICES = 8;

/** For any topology: spreads the pairs over paths, then keeps the ports with most left to send busy. */
export function scheduleGreedily(pairs: Pairs, routes: Routes, boundSlots: number, routingPasses: number): RunLog {
  const log = new RunLog(pairs);
  new GreedyScheduler(routeJobs(pairs, routes, Math.ceil(boundSlots * JOB_SHARE), routingPasses, log), log).run();
  return log;
}

/** A job is the units of one pair on one path. Only the ports in use are numbered, in the fabric's order. */
interface Jobs {
  readonly pair: number[];
  readonly units: number[];
  readonly first: Int32Array;
  readonly ports: Int32Array;
  /** By port: the units of all its jobs. */
  readonly load: Float64Array;
}

/** Largest first, each on the path whose busiest port has least. Later passes choose again, knowing all the rest. */
function routeJobs(pairs: Pairs, routes: Routes, mostUnits: number, passes: number, log: RunLog): Jobs {
  const paths = new CheapestPaths(routes);
  const order = new RandomStream("planner").shuffle(Array.from(pairs.units, (_, pair) => pair));
  order.sort((a, b) => pairs.units[b] - pairs.units[a]);
  const [pairOf, units]: number[][] = [[], []];
  const chosen: number[][] = [];
  for (let pass = 1; pass <= passes; pass++) {
    let piece = 0;
    for (const pair of order) {
      for (let left = pairs.units[pair]; left > 0; left -= mostUnits, piece++) {
        const share = Math.min(left, mostUnits);
        if (pass > 1) for (const port of chosen[piece]) paths.cost[port] -= share;
        const ports = paths.find(pairs.src(pair), pairs.dst(pair));
        for (const port of ports) paths.cost[port] += share;
        if (pass < passes) {
          chosen[piece] = ports;
          continue;
        }
        // The log numbers paths in order, so a job has the number of its path.
        const job = log.pathOf(pair, ports);
        pairOf[job] = pair;
        units[job] = (units[job] ?? 0) + share;
      }
    }
  }
  const { first, ports } = log.paths();
  const used = Int32Array.from(new Set(ports)).sort();
  const numbers = new Map(Array.from(used, (port, number) => [port, number]));
  const load = Float64Array.from(used, (port) => paths.cost[port]);
  return { pair: pairOf, units, first, ports: ports.map((port) => numbers.get(port) as number), load };
}

class GreedyScheduler {
  private readonly backlog: Backlog;
  private readonly owner: Int32Array;
  /** By job: when it started, or `NONE` while it waits. */
  private readonly startSlot: Float64Array;
  private readonly ends = new FlatQueue<number>();
  private readonly usedPorts: number[];
  private freed: number[] = [];
  private now = 0;

  constructor(
    private readonly jobs: Jobs,
    private readonly log: RunLog,
  ) {
    const { load, first, ports, pair } = jobs;
    this.backlog = new Backlog(load.length, first, ports, [...pair.keys()].reverse());
    this.owner = new Int32Array(load.length).fill(NONE);
    this.startSlot = new Float64Array(pair.length).fill(NONE);
    this.usedPorts = [...load.keys()];
  }

  run(): void {
    const { ends, owner } = this;
    const { load, units } = this.jobs;
    this.freed = [...this.usedPorts];
    for (let [event, busiest] = [0, NONE]; ; event++) {
      if (event % Math.ceil(this.usedPorts.length / 64) === 0) {
        busiest = this.usedPorts.reduce((a, b) => (this.loadOf(b) > this.loadOf(a) ? b : a));
        if (owner[busiest] === NONE) this.freed.push(busiest);
      }
      // Only ports freed by the end of a job may interrupt, which limits the runs to a multiple of the jobs.
      for (const urgentLoad of [URGENT_SHARE * this.loadOf(busiest), Number.POSITIVE_INFINITY]) {
        const ports = this.freed.sort((a, b) => load[b] - load[a]);
        this.freed = [];
        for (const port of ports) if (owner[port] === NONE) this.serve(port, load[port] >= urgentLoad);
      }
      if (ends.length === 0) return;
      this.now = ends.peekValue() as number;
      while (ends.peekValue() === this.now) {
        const job = ends.pop() as number;
        if (this.startSlot[job] !== NONE && this.startSlot[job] + units[job] === this.now) this.stop(job);
      }
    }
  }

  private loadOf(port: number): number {
    const job = this.owner[port];
    return this.jobs.load[port] - (job === NONE ? 0 : this.now - this.startSlot[job]);
  }

  /** The load of a job's busiest port other than `except`. */
  private urgency(job: number, except: number): number {
    const { first, ports } = this.jobs;
    let most = 0;
    for (let at = first[job]; at < first[job + 1]; at++) {
      if (ports[at] !== except) most = Math.max(most, this.loadOf(ports[at]));
    }
    return most;
  }

  private serve(port: number, mayInterrupt: boolean): void {
    const { backlog, owner } = this;
    const { first, ports } = this.jobs;
    let [best, most, choices] = [NONE, -1, CHOICES];
    for (let place = backlog.end[port] - 1; place >= backlog.first[port] && choices > 0; place--) {
      if (owner[backlog.partners[place]] !== NONE) continue;
      const job = backlog.jobs[place];
      let at = first[job];
      const end = first[job + 1];
      while (at < end && owner[ports[at]] === NONE) at++;
      if (at < end) continue;
      choices--;
      const urgency = this.urgency(job, port);
      if (urgency > most) [best, most] = [job, urgency];
    }
    if (best !== NONE) this.start(best);
    else if (mayInterrupt) this.interrupt(port);
  }

  /** Starts the job whose rivals are least urgent, if they are all less so than this port. */
  private interrupt(port: number): void {
    const { backlog, owner } = this;
    const { first, ports, load } = this.jobs;
    let [best, least] = [NONE, load[port]];
    for (let place = backlog.end[port] - 1; place >= backlog.first[port]; place--) {
      const partner = backlog.partners[place];
      if (owner[partner] !== NONE && this.loadOf(partner) >= least) continue;
      const job = backlog.jobs[place];
      let worst = 0;
      for (let at = first[job]; at < first[job + 1] && worst < least; at++) {
        if (owner[ports[at]] !== NONE) worst = Math.max(worst, this.loadOf(ports[at]));
      }
      for (let at = first[job]; at < first[job + 1] && worst < least; at++) {
        if (owner[ports[at]] !== NONE) worst = Math.max(worst, this.urgency(owner[ports[at]], NONE));
      }
      if (worst < least) [best, least] = [job, worst];
    }
    if (best === NONE) return;
    for (let at = first[best]; at < first[best + 1]; at++) if (owner[ports[at]] !== NONE) this.stop(owner[ports[at]]);
    this.start(best);
  }

  private start(job: number): void {
    const { first, ports, units } = this.jobs;
    for (let at = first[job]; at < first[job + 1]; at++) this.owner[ports[at]] = job;
    this.startSlot[job] = this.now;
    this.ends.push(job, exactCount(this.now + units[job]));
  }

  private stop(job: number): void {
    const { pair, first, ports, units, load } = this.jobs;
    const sent = this.now - this.startSlot[job];
    this.log.add(pair[job], job, this.startSlot[job], this.now);
    this.startSlot[job] = NONE;
    units[job] -= sent;
    if (units[job] === 0) this.backlog.remove(job);
    for (let at = first[job]; at < first[job + 1]; at++) {
      this.owner[ports[at]] = NONE;
      load[ports[at]] -= sent;
      this.freed.push(ports[at]);
    }
  }
}
