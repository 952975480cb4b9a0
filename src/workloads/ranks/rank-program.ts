import type { Messaging, Program } from "../../engine/messaging.js";
import type { FlowList } from "../flow-list.js";
import type { FlowTimes, Job } from "../flow-program.js";
import type { Repeats } from "../repeats.js";
import { Rank, START_TIMER } from "./rank.js";
import { MessageField, portsOfConnection, type RankLog } from "./rank-log.js";
import { Groups, type RankPlan } from "./rank-plan.js";
import { ANY, OpKind } from "./schedule.js";

/** Runs the local ranks of a job. They learn of each other only through messages. */
export class RankProgram implements Program {
  /** By host. */
  private readonly ranks: Rank[];
  private readonly rankOf: number[];

  constructor(
    private readonly job: Job,
    private readonly plan: RankPlan,
    private readonly messaging: Messaging,
    repeats: Repeats,
  ) {
    const context = { plan, lane: job.lane, messaging, repeats, groups: new Groups(plan), ...numberTags(plan) };
    const end = plan.hosts.reduce((highest, host) => Math.max(highest, host + 1), 0);
    this.ranks = new Array(end).fill(undefined);
    this.rankOf = new Array(end).fill(0);
    plan.hosts.forEach((host, rank) => {
      this.rankOf[host] = rank;
      if (messaging.isLocal(host)) this.ranks[host] = new Rank(context, rank);
    });
  }

  start(): void {
    const { job, plan, messaging } = this;
    plan.hosts.forEach((host, rank) => {
      if (messaging.isLocal(host)) messaging.setTimer(host, job.startPs + plan.delaysPs[rank], START_TIMER);
    });
  }

  onTimer(host: number, timer: number): void {
    this.ranks[host].onTimer(timer);
  }

  onSent(entry: number, host: number): void {
    this.ranks[host].onSent(entry);
  }

  onReceived(label: number, src: number, dst: number): void {
    this.ranks[dst].onReceived(label, this.rankOf[src]);
  }

  /** By rank; undefined for those that are not local. */
  logs(): (RankLog | undefined)[] {
    return this.plan.hosts.map((host) => this.ranks[host]?.log());
  }
}

function numberTags({ schedule }: RankPlan) {
  const tags = new Map<number, number>();
  let hasWildcards = false;
  for (const { count, kind, tag, peer, relativePeers } of new Set(schedule.works)) {
    for (let row = 0; row < count; row++) {
      if (kind[row] === OpKind.Compute || kind[row] > OpKind.Receive) continue;
      if (kind[row] === OpKind.Receive && tag[row] === ANY) hasWildcards = true;
      else if (!tags.has(tag[row])) tags.set(tag[row], tags.size);
      if (peer[row] === ANY && !relativePeers) hasWildcards = true;
    }
  }
  return { tags, hasWildcards };
}

/** The messages that the ranks sent, as flows: rank by rank, each from `firstRows[rank]` in the order of sending. */
export function messagesAsFlows({ hosts, inNetwork }: RankPlan, logs: readonly RankLog[], jobStartPs: number) {
  const firstRows = [0];
  for (const { messages } of logs)
    firstRows.push(firstRows[firstRows.length - 1] + messages.length / MessageField.Count);
  const count = firstRows[logs.length];
  const [src, dst, ports, line] = Array.from({ length: 4 }, () => new Int32Array(count));
  const [bytes, startPs, endPs] = Array.from({ length: 3 }, () => new Float64Array(count));
  const isReduction = inNetwork && new Uint8Array(count);
  logs.forEach(({ messages }, rank) => {
    for (let at = 0, row = firstRows[rank]; at < messages.length; at += MessageField.Count, row++) {
      const connection = messages[at + MessageField.Connection];
      src[row] = hosts[rank];
      dst[row] = connection < 0 ? ~connection : hosts[connection % hosts.length];
      if (connection >= 0) ports[row] = portsOfConnection(Math.floor(connection / hosts.length));
      else if (isReduction) isReduction[row] = 1;
      bytes[row] = messages[at + MessageField.Bytes];
      startPs[row] = messages[at + MessageField.StartPs];
      endPs[row] = messages[at + MessageField.EndPs];
    }
  });
  const flows: FlowList = {
    count,
    src,
    dst,
    bytes,
    ports,
    line,
    isReduction,
    startPs: startPs.map((atPs) => atPs - jobStartPs),
  };
  const times: FlowTimes = { startPs, endPs };
  return { flows, times, firstRows };
}
