import { Rows } from "../../base/collections/columns.js";
import { getOrCreate } from "../../base/collections/maps.js";
import type { Connection, Messaging, Program } from "../../fabric/messaging.js";
import type { Job, JobTraffic } from "../job.js";
import { flowsOfLogs, type HostLog, MessageLog, portsOfConnection } from "../message-log.js";
import type { Repeats } from "../repeats.js";
import type { JobRecords } from "../traffic-model.js";

export const LOOP_OPERATIONS = ["message", "exchange", "write", "read"] as const;

/** Above every node's number, so that a host and another number can share a key. */
export const NODE_SPAN = 2 ** 20;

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

interface HostState {
  readonly messages: MessageLog;
  readonly operations: Rows;
  readonly connections: Map<number, Connection>;
}

const emptyState = (): HostState => ({
  messages: new MessageLog(),
  operations: new Rows(LoopOperation.Count),
  connections: new Map(),
});

/** Keeps the logs and connections of the local hosts. */
export abstract class LoopProgram<Own extends JobTraffic> implements Program {
  protected readonly traffic: Own;
  private readonly states = new Map<number, HostState>();

  constructor(
    protected readonly job: Job<Own>,
    protected readonly messaging: Messaging,
    protected readonly repeats: Repeats,
  ) {
    this.traffic = job.traffic;
  }

  abstract start(): void;
  abstract onTimer(host: number, tag: number): void;
  abstract onReceived(label: number, src: number, dst: number): void;

  onSent(entry: number, src: number): void {
    this.stateOf(src).messages.end(entry, this.messaging.nowPs());
  }

  records(): HostLog[] {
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
    const ports = portsOfConnection(index % 2 ** 15);
    const key = dst + NODE_SPAN * index;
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
    return this.stateOf(src).messages.start(this.messaging.nowPs(), dst + NODE_SPAN * (ports >>> 0), bytes, Number.NaN);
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
    return getOrCreate(this.states, host, emptyState);
  }
}

/** What the traffic models of all loops share. The messages that the hosts sent become the job's flows. */
export const LOOP = {
  isListed: false,
  stopsAtOnce: true,
  merge(job: Job, parts: readonly HostLog[][]): JobRecords {
    const hostLogs = parts.flat().sort((a, b) => a.host - b.host);
    const { flows, ...sent } = flowsOfLogs(hostLogs, job.startPs, {
      dstOf: (connection) => connection % NODE_SPAN,
      portsOf: (connection) => Math.floor(connection / NODE_SPAN),
    });
    return { job: { ...job, flows }, hostLogs, ...sent };
  },
};
