import type { RandomStream } from "../../base/random.js";
import type { Messaging } from "../../fabric/messaging.js";
import type { Job } from "../job.js";
import type { Repeats } from "../repeats.js";
import type { NeighboursPlan } from "./loop-plan.js";
import { LoopProgram } from "./loop-program.js";
import { Pacer } from "./pacer.js";

/** Of an odd number of ranks, one is left out. */
export function randomPairs(ranks: number, random: RandomStream): number[][] {
  const order = random.shuffle(Array.from({ length: ranks }, (_, rank) => rank));
  const neighbours: number[][] = order.map(() => []);
  for (let at = 0; at + 1 < ranks; at += 2) {
    neighbours[order[at]].push(order[at + 1]);
    neighbours[order[at + 1]].push(order[at]);
  }
  return neighbours;
}

/** As even as a greedy split of the prime factors makes it, longest side first. */
export function gridOf(ranks: number, dimensions: number): number[] {
  const primes: number[] = [];
  for (let prime = 2, rest = ranks; rest > 1; prime++) for (; rest % prime === 0; rest /= prime) primes.unshift(prime);
  const sides = new Array<number>(dimensions).fill(1);
  for (const prime of primes) sides[sides.indexOf(Math.min(...sides))] *= prime;
  return sides.sort((a, b) => b - a);
}

/** The ranks on both sides in each dimension of a grid that wraps round. The first dimension varies fastest. */
export function gridNeighbours(sides: readonly number[]): number[][] {
  return Array.from({ length: sides.reduce((all, side) => all * side) }, (_, rank) => {
    let stride = 1;
    return sides.flatMap((side) => {
      const step = stride;
      const place = Math.floor(rank / step) % side;
      stride *= side;
      return side === 1 ? [] : [1, side - 1].map((move) => rank + (((place + move) % side) - place) * step);
    });
  });
}

interface Member {
  readonly rank: number;
  readonly pacer: Pacer;
  iteration: number;
  /** NaN while it pauses. */
  startPs: number;
  unacknowledged: number;
  /** For even and odd iterations: a neighbour can be at most one ahead. */
  readonly received: [number, number];
  arrivals: number;
}

/** Each rank sends to its neighbours, waits until it has both sent and received, pauses, and repeats. */
export class NeighboursProgram extends LoopProgram {
  /** By host. */
  private readonly members = new Map<number, Member>();

  constructor(
    job: Job,
    messaging: Messaging,
    repeats: Repeats,
    private readonly plan: NeighboursPlan,
  ) {
    super(job, messaging, repeats);
  }

  start(): void {
    const { plan, job, messaging } = this;
    plan.hosts.forEach((host, rank) => {
      if (!messaging.isLocal(host) || plan.neighbours[rank].length === 0) return;
      const pacer = new Pacer(plan.pauses, job.name, rank);
      this.members.set(host, {
        rank,
        pacer,
        iteration: 0,
        startPs: Number.NaN,
        unacknowledged: 0,
        received: [0, 0],
        arrivals: 0,
      });
      messaging.setTimer(host, job.startPs + pacer.firstPs(), 0);
    });
  }

  /** A label is the time of posting, as `-1 - time` in odd iterations. A double has no other bit to spare. */
  onTimer(host: number): void {
    const { hosts, neighbours, messageBytes } = this.plan;
    const member = this.members.get(host) as Member;
    if (!this.repeats.begin(member.iteration)) return;
    member.startPs = this.messaging.nowPs();
    member.unacknowledged = neighbours[member.rank].length;
    const label = member.iteration % 2 === 0 ? member.startPs : -1 - member.startPs;
    for (const peer of neighbours[member.rank]) this.post(host, hosts[peer], 0, messageBytes, label);
  }

  override onSent(entry: number, src: number): void {
    super.onSent(entry, src);
    const member = this.members.get(src) as Member;
    member.unacknowledged--;
    this.proceed(src, member);
  }

  onReceived(label: number, _src: number, dst: number): void {
    const { kind, neighbours, messageBytes } = this.plan;
    const member = this.members.get(dst) as Member;
    member.received[label < 0 ? 1 : 0]++;
    if (kind === "pairs") {
      const [partner] = neighbours[member.rank];
      const postedPs = label < 0 ? -1 - label : label;
      this.endOperation(dst, this.logOperation(dst, "message", partner, member.arrivals++, messageBytes, postedPs));
    }
    this.proceed(dst, member);
  }

  private proceed(host: number, member: Member): void {
    const { plan, messaging } = this;
    const { rank, iteration, startPs, received } = member;
    const count = plan.neighbours[rank].length;
    if (Number.isNaN(startPs) || member.unacknowledged > 0 || received[iteration & 1] < count) return;
    if (plan.kind === "stencil") {
      this.endOperation(host, this.logOperation(host, "exchange", rank, iteration, count * plan.messageBytes, startPs));
    }
    received[iteration & 1] = 0;
    member.startPs = Number.NaN;
    if (++member.iteration < this.repeats.limit) messaging.setTimer(host, messaging.nowPs() + member.pacer.nextPs(), 0);
  }
}
