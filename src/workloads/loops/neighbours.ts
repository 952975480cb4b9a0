import type { RandomStream } from "../../base/random.js";
import { quote } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { integer, list, optional, type Quantity, required, size, toBytes } from "../../base/settings/schema.js";
import { packetsIn } from "../counts.js";
import type { HostLog } from "../message-log.js";
import type { TrafficModel } from "../traffic-model.js";
import { defineWorkload, randomOf, rankHosts } from "../workload.js";
import { LOOP, LoopProgram } from "./loop-program.js";
import { type LoopSettings, loopFields, type NeighboursTraffic, pausesOf } from "./loop-traffic.js";
import { Pacer } from "./pacer.js";

/** Of an odd number of ranks, one is left out. */
function randomPairs(ranks: number, random: RandomStream): number[][] {
  const order = random.shuffle(Array.from({ length: ranks }, (_, rank) => rank));
  const neighbours: number[][] = order.map(() => []);
  for (let at = 0; at + 1 < ranks; at += 2) {
    neighbours[order[at]].push(order[at + 1]);
    neighbours[order[at + 1]].push(order[at]);
  }
  return neighbours;
}

/** As even as a greedy split of the prime factors makes it, longest side first. */
function gridOf(ranks: number, dimensions: number): number[] {
  const primes: number[] = [];
  for (let prime = 2, rest = ranks; rest > 1; prime++) for (; rest % prime === 0; rest /= prime) primes.unshift(prime);
  const sides = new Array<number>(dimensions).fill(1);
  for (const prime of primes) sides[sides.indexOf(Math.min(...sides))] *= prime;
  return sides.sort((a, b) => b - a);
}

/** The ranks on both sides in each dimension of a grid that wraps round. The first dimension varies fastest. */
function gridNeighbours(sides: readonly number[]): number[][] {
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
class NeighboursProgram extends LoopProgram<NeighboursTraffic> {
  /** By host. */
  private readonly members = new Map<number, Member>();

  start(): void {
    const { traffic, job, messaging } = this;
    traffic.hosts.forEach((host, rank) => {
      if (!messaging.isLocal(host) || traffic.neighbours[rank].length === 0) return;
      const pacer = new Pacer(traffic.pauses, job.name, rank);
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
    const { hosts, neighbours, messageBytes } = this.traffic;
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
    const { pattern, neighbours, messageBytes } = this.traffic;
    const member = this.members.get(dst) as Member;
    member.received[label < 0 ? 1 : 0]++;
    if (pattern === "pairs") {
      const [partner] = neighbours[member.rank];
      const postedPs = label < 0 ? -1 - label : label;
      this.endOperation(dst, this.logOperation(dst, "message", partner, member.arrivals++, messageBytes, postedPs));
    }
    this.proceed(dst, member);
  }

  private proceed(host: number, member: Member): void {
    const { traffic, messaging } = this;
    const { rank, iteration, startPs, received } = member;
    const count = traffic.neighbours[rank].length;
    if (Number.isNaN(startPs) || member.unacknowledged > 0 || received[iteration & 1] < count) return;
    if (traffic.pattern === "stencil") {
      const bytes = count * traffic.messageBytes;
      this.endOperation(host, this.logOperation(host, "exchange", rank, iteration, bytes, startPs));
    }
    received[iteration & 1] = 0;
    member.startPs = Number.NaN;
    if (++member.iteration < this.repeats.limit) messaging.setTimer(host, messaging.nowPs() + member.pacer.nextPs(), 0);
  }
}

const NEIGHBOURS: TrafficModel<NeighboursTraffic, HostLog[]> = {
  ...LOOP,
  kind: "neighbours",
  createProgram: (job, messaging, repeats) => new NeighboursProgram(job, messaging, repeats),
  counts: ({ traffic: { hosts, iterations, messages, messageBytes, neighbours } }, mtuBytes) => ({
    packets: messages * packetsIn(messageBytes, mtuBytes),
    loopOperations: iterations * hosts.length,
    connections: neighbours.reduce((sum, own) => sum + new Set(own).size, 0),
  }),
  findUnreachable({ hosts, neighbours }, routes) {
    for (const [rank, host] of hosts.entries()) {
      const lost = neighbours[rank].find((peer) => !routes.connects(host, hosts[peer]));
      if (lost !== undefined) return [host, hosts[lost]];
    }
    return undefined;
  },
  isClosedLoop: () => true,
};

export const pairs = defineWorkload({
  schema: { size: required(size(), "Bytes that each rank sends to its partner"), ...loopFields() },
  models: [NEIGHBOURS],
  prepare: (settings, context) => ({
    build(allocation) {
      const hosts = rankHosts(allocation.hosts, { least: 2 }, context);
      if (hosts.length % 2 === 1)
        context.inputs.warn(`Job ${quote(context.job.name)} has an odd number of hosts, so one idles.`);
      return amongNeighbours("pairs", settings, hosts, randomPairs(hosts.length, randomOf(context)), context.seed);
    },
  }),
});

export const stencil = defineWorkload({
  schema: {
    size: required(size(), "Bytes that each rank sends to each neighbour"),
    grid: optional(
      list(integer(1, LIMITS.hosts), "a list of sides, such as [8, 4, 4]", 8),
      "Ranks along each side; by default three sides, as even as can be",
    ),
    ...loopFields(),
  },
  models: [NEIGHBOURS],
  prepare(settings, context) {
    const ranks = settings.grid?.reduce((all, side) => all * side, 1);
    return {
      ranks,
      build(allocation) {
        const hosts = rankHosts(allocation.hosts, { ranks, least: 2 }, context);
        const neighbours = gridNeighbours(settings.grid ?? gridOf(hosts.length, 3));
        return amongNeighbours("stencil", settings, hosts, neighbours, context.seed);
      },
    };
  },
});

function amongNeighbours(
  pattern: NeighboursTraffic["pattern"],
  settings: LoopSettings & { size: Quantity },
  hosts: readonly number[],
  neighbours: NeighboursTraffic["neighbours"],
  seed: number,
): { traffic: NeighboursTraffic } {
  const { iterations } = settings;
  const messages = iterations * neighbours.reduce((sum, own) => sum + own.length, 0);
  const messageBytes = toBytes(settings.size);
  const common = { hosts, iterations, messages, totalBytes: messages * messageBytes, pauses: pausesOf(settings, seed) };
  return { traffic: { kind: "neighbours", pattern, neighbours, messageBytes, ...common } };
}
