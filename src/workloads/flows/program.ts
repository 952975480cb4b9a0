import { append } from "../../base/collections/maps.js";
import type { Message, Messaging, Program } from "../../fabric/messaging.js";
import { emptyTimes, type FlowTimes, portsOf, type Trigger } from "../flow-list.js";
import { type Job, laneOf } from "../job.js";

/** Starts a list of flows, each at its time or when its trigger releases it. */
export class FlowProgram implements Program {
  private readonly times: FlowTimes;
  /** By row: the next flow of the same host that starts by time, or -1. Each host has one timer, for the next. */
  private readonly following: Int32Array;
  private readonly triggers: readonly Trigger[];
  private readonly activations: Int32Array;
  /** A trigger whose flows all belong to one host needs no signal, and so takes no time. */
  private readonly onOneHost: readonly boolean[];
  private readonly activatedOnSent: Map<number, number[]>;
  private readonly activatedOnReceived: Map<number, number[]>;
  private readonly message: Message = { src: 0, dst: 0, bytes: 0, tag: 0, ports: 0, lane: 0 };

  constructor(
    private readonly job: Job,
    private readonly messaging: Messaging,
  ) {
    const { count, src, dst, triggers = [] } = job.flows;
    this.times = emptyTimes(count);
    this.following = new Int32Array(count).fill(-1);
    this.triggers = triggers;
    this.activations = new Int32Array(triggers.length);
    this.onOneHost = triggers.map(({ targets, onSent, onReceived }) => {
      const hosts = [...targets, ...onSent].map((row) => src[row]).concat(onReceived.map((row) => dst[row]));
      return hosts.every((host) => host === hosts[0]);
    });
    this.activatedOnSent = triggersByRow(triggers.map((trigger) => trigger.onSent));
    this.activatedOnReceived = triggersByRow(triggers.map((trigger) => trigger.onReceived));
  }

  start(): void {
    const { count, src, startPs } = this.job.flows;
    const rowsByHost = new Map<number, number[]>();
    for (let row = 0; row < count; row++) {
      if (!Number.isNaN(startPs[row]) && this.messaging.isLocal(src[row])) append(rowsByHost, src[row], row);
    }
    for (const [host, rows] of rowsByHost) {
      rows.sort((a, b) => startPs[a] - startPs[b]);
      for (let i = 1; i < rows.length; i++) this.following[rows[i - 1]] = rows[i];
      this.messaging.setTimer(host, this.job.startPs + startPs[rows[0]], rows[0]);
    }
  }

  onTimer(host: number, firstRow: number): void {
    const nowPs = this.messaging.nowPs();
    this.send(firstRow, nowPs);
    for (let row = this.following[firstRow]; row >= 0; row = this.following[row]) {
      const atPs = this.job.startPs + this.job.flows.startPs[row];
      if (atPs > nowPs) {
        this.messaging.setTimer(host, atPs, row);
        return;
      }
      this.send(row, nowPs);
    }
  }

  onSent(row: number): void {
    this.times.endPs[row] = this.messaging.nowPs();
    if (this.activatedOnSent.size > 0) this.raise(this.activatedOnSent.get(row));
  }

  onReceived(row: number): void {
    if (this.activatedOnReceived.size > 0) this.raise(this.activatedOnReceived.get(row));
  }

  onSignal(atPs: number, trigger: number): void {
    this.activate(trigger, atPs + this.messaging.signalDelayPs);
  }

  records(): FlowTimes {
    return this.times;
  }

  private send(row: number, nowPs: number): void {
    const { message, job } = this;
    this.times.startPs[row] = nowPs;
    message.src = job.flows.src[row];
    message.dst = job.flows.dst[row];
    message.bytes = job.flows.bytes[row];
    message.tag = row;
    message.ports = portsOf(job.flows, row);
    message.lane = laneOf(job, row);
    this.messaging.send(message);
  }

  private raise(triggers: readonly number[] = []): void {
    for (const trigger of triggers) {
      if (this.onOneHost[trigger]) this.activate(trigger, this.messaging.nowPs());
      else this.messaging.signal(trigger);
    }
  }

  private activate(trigger: number, releasePs: number): void {
    const { kind, count, targets } = this.triggers[trigger];
    const activations = ++this.activations[trigger];
    if (kind === "barrier" && activations !== count) return;
    for (const row of kind === "barrier" ? targets : targets.slice(activations - 1, activations)) {
      const host = this.job.flows.src[row];
      if (this.messaging.isLocal(host)) this.messaging.setTimer(host, releasePs, row);
    }
  }
}

function triggersByRow(rowsByTrigger: readonly (readonly number[])[]): Map<number, number[]> {
  const byRow = new Map<number, number[]>();
  for (const [trigger, rows] of rowsByTrigger.entries()) for (const row of rows) append(byRow, row, trigger);
  return byRow;
}
