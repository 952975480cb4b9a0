import type { Connection, Messaging, Program } from "../../engine/messaging.js";
import { RandomStream } from "../../engine/random.js";
import { type FlowList, FlowListBuilder } from "../flow-list.js";
import { emptyTimes, type Job } from "../flow-program.js";
import { Rows } from "../ranks/rank-log.js";
import type { Repeats } from "../repeats.js";
import type { Pauses } from "./loop-plan.js";

export const LOOP_OPERATIONS = ["message", "exchange", "write", "read"] as const;

const enum Sent {
  StartPs,
  EndPs,
  Dst,
  Ports,
  Bytes,
  Count,
}

export const enum LoopOperation {
  StartPs,
  EndPs,
  Rank,
  Iteration,
  Bytes,
  /** An index into `LOOP_OPERATIONS`. */
  Kind,
  Count,
}

/** What one host sent, and the operations that it timed. */
export interface HostLog {
  readonly host: number;
  readonly messages: Float64Array;
  readonly operations: Float64Array;
}

interface HostState {
  readonly messages: Rows;
  readonly operations: Rows;
  readonly connections: Map<number, Connection>;
}

/** Keeps the logs and connections of the local hosts. A message's tag is its entry in its sender's log. */
export abstract class LoopProgram implements Program {
  private readonly states = new Map<number, HostState>();

  constructor(
    protected readonly job: Job,
    protected readonly messaging: Messaging,
    protected readonly repeats: Repeats,
  ) {}

  abstract start(): void;
  abstract onTimer(host: number, tag: number): void;
  abstract onReceived(label: number, src: number, dst: number): void;

  onSent(entry: number, src: number): void {
    this.stateOf(src).messages.values[entry * Sent.Count + Sent.EndPs] = this.messaging.nowPs();
  }

  logs(): HostLog[] {
    return Array.from(this.states, ([host, own]) => ({
      host,
      messages: own.messages.filled,
      operations: own.operations.filled,
    }));
  }

  /** Sends on the lasting connection of that number between two hosts. */
  protected post(
    src: number,
    dst: number,
    index: number,
    bytes: number,
    label: number,
    limitBps = Number.POSITIVE_INFINITY,
  ): void {
    const { connections } = this.stateOf(src);
    // The low half of the ports is left to the balancer.
    const ports = (index % 2 ** 15) << 16;
    const key = dst + 2 ** 20 * index;
    let connection = connections.get(key);
    if (connection === undefined) {
      connection = this.messaging.connect({ src, dst, ports, lane: this.job.lane });
      connections.set(key, connection);
    }
    connection.limitBps = limitBps;
    this.messaging.post(connection, bytes, this.logMessage(src, dst, ports, bytes), label);
  }

  /** Returns its entry. */
  protected logMessage(src: number, dst: number, ports: number, bytes: number): number {
    const { messages } = this.stateOf(src);
    const at = messages.add();
    const { values } = messages;
    values[at + Sent.StartPs] = this.messaging.nowPs();
    values[at + Sent.EndPs] = Number.NaN;
    values[at + Sent.Dst] = dst;
    values[at + Sent.Ports] = ports;
    values[at + Sent.Bytes] = bytes;
    return messages.count - 1;
  }

  /** Returns where its row begins, for `endOperation`. */
  protected logOperation(
    host: number,
    kind: (typeof LOOP_OPERATIONS)[number],
    rank: number,
    iteration: number,
    bytes: number,
    startPs: number,
  ): number {
    const { operations } = this.stateOf(host);
    const at = operations.add();
    operations.values.set([startPs, Number.NaN, rank, iteration, bytes, LOOP_OPERATIONS.indexOf(kind)], at);
    return at;
  }

  protected endOperation(host: number, at: number): void {
    this.stateOf(host).operations.values[at + LoopOperation.EndPs] = this.messaging.nowPs();
  }

  private stateOf(host: number): HostState {
    let state = this.states.get(host);
    if (state === undefined) {
      state = { messages: new Rows(Sent.Count), operations: new Rows(LoopOperation.Count), connections: new Map() };
      this.states.set(host, state);
    }
    return state;
  }
}

/** One rank's pauses. They depend only on the seed, the job's name and the rank. */
export class Pacer {
  private readonly random: RandomStream;

  constructor(
    private readonly pauses: Pauses,
    job: string,
    rank: number,
  ) {
    this.random = new RandomStream(pauses.seed, "pauses", job, rank);
  }

  firstPs(): number {
    return this.pauses.stagger ? Math.floor(this.random.uniform() * this.pauses.intervalPs) : 0;
  }

  nextPs(): number {
    const { intervalPs, jitter } = this.pauses;
    return intervalPs === 0 ? 0 : Math.round(intervalPs * (1 + jitter * (2 * this.random.uniform() - 1)));
  }
}

/** The messages as flows: host by host, each from `firstRows` in the order of sending. `logs` are in order of host. */
export function loggedFlows(logs: readonly HostLog[], jobStartPs: number) {
  const times = emptyTimes(logs.reduce((sum, { messages }) => sum + messages.length / Sent.Count, 0));
  const ports = new Int32Array(times.startPs.length);
  const builder = new FlowListBuilder();
  const firstRows = new Map<number, number>();
  for (const { host, messages } of logs) {
    firstRows.set(host, builder.count);
    for (let at = 0; at < messages.length; at += Sent.Count) {
      const startPs = messages[at + Sent.StartPs];
      const row = builder.add(host, messages[at + Sent.Dst], messages[at + Sent.Bytes], startPs - jobStartPs);
      ports[row] = messages[at + Sent.Ports];
      times.startPs[row] = startPs;
      times.endPs[row] = messages[at + Sent.EndPs];
    }
  }
  const flows: FlowList = { ...builder.finish(), ports };
  return { flows, times, firstRows };
}
