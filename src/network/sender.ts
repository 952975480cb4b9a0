import type { Message } from "../engine/messaging.js";
import type { Ack, CongestionControl } from "./congestion-control.js";
import { ControlFault, checkControl } from "./control-fault.js";
import type { JobCounters } from "./counters.js";
import { packetCount } from "./framing.js";
import type { PathPlan, Transport } from "./transport.js";

export const enum SenderState {
  /** It has nothing to send, or its window is full: only an ACK or a timeout can change that. */
  Waiting,
  /** In its port's turn order. */
  Ready,
  /** In its port's pacing heap. */
  Paced,
  Closed,
}

/** The timeout doubles with each retry, up to this many times. */
const MAX_DOUBLINGS = 6;

/** The sending half of a connection, with go-back-N. */
export class Sender {
  readonly host: number;
  readonly dst: number;
  readonly tag: number;
  readonly ports: number;
  readonly packets: number;
  readonly mtuBytes: number;
  readonly lastPayloadBytes: number;
  readonly control: CongestionControl;
  state = SenderState.Waiting;
  /** The sender behind it in the turn order. */
  next: Sender | undefined = undefined;
  nextPsn = 0;
  ackedPsn = 0;
  /** Packets below this have been sent at least once. */
  newPsn = 0;
  /** Timeouts since the last progress. */
  retries = 0;
  lastWireBytes = 0;
  lastSendPs = Number.NEGATIVE_INFINITY;
  nextSendPs = Number.NEGATIVE_INFINITY;
  /** The time of its entry in the pacing heap. Entries with another time are out of date. */
  pacedUntilPs = Number.NEGATIVE_INFINITY;
  deadlinePs = Number.POSITIVE_INFINITY;
  /** Of the latest ACK. */
  rttPs = Number.NaN;

  constructor(
    message: Readonly<Message>,
    readonly connection: number,
    readonly port: number,
    readonly route: number,
    readonly queue: number,
    readonly job: number,
    readonly transport: Transport,
    readonly counters: JobCounters,
    private readonly plan: PathPlan,
    nowPs: number,
  ) {
    this.host = message.src;
    this.dst = message.dst;
    this.tag = message.tag;
    this.ports = message.ports;
    this.mtuBytes = transport.framing.mtuBytes;
    this.packets = packetCount(message.bytes, transport.framing) | 0;
    this.lastPayloadBytes = (message.bytes - (this.packets - 1) * this.mtuBytes) | 0;
    try {
      this.control = plan.createControl();
      checkControl(this.control);
    } catch (error) {
      throw this.fault("create", nowPs, error);
    }
  }

  beforeSend(nowPs: number): void {
    try {
      this.control.beforeSend?.(nowPs);
      checkControl(this.control);
    } catch (error) {
      throw this.fault("beforeSend", nowPs, error);
    }
  }

  onAck(nowPs: number, ack: Ack): void {
    try {
      this.control.onAck?.(nowPs, ack);
      checkControl(this.control);
    } catch (error) {
      throw this.fault("onAck", nowPs, error);
    }
  }

  onNotification(nowPs: number): void {
    try {
      this.control.onNotification?.(nowPs);
      checkControl(this.control);
    } catch (error) {
      throw this.fault("onNotification", nowPs, error);
    }
  }

  onLoss(nowPs: number, cause: "nack" | "timeout"): void {
    try {
      this.control.onLoss?.(nowPs, cause);
      checkControl(this.control);
    } catch (error) {
      throw this.fault("onLoss", nowPs, error);
    }
  }

  private fault(hook: string, nowPs: number, error: unknown): ControlFault {
    return new ControlFault(this.transport, hook, { src: this.host, dst: this.dst }, nowPs, error);
  }

  /** Payload in the packets before `psn`. */
  bytesBefore(psn: number): number {
    return psn * this.mtuBytes - (psn === this.packets ? this.mtuBytes - this.lastPayloadBytes : 0);
  }

  /** Whether it has a packet that the window allows. One is always allowed when none is in flight. */
  canSend(): boolean {
    const inFlight = this.nextPsn - this.ackedPsn;
    return this.nextPsn < this.packets && (inFlight * this.mtuBytes < this.control.windowBytes || inFlight === 0);
  }

  /** Returns the sequence number of the packet to send. */
  takePsn(): number {
    const psn = this.nextPsn++;
    if (psn < this.newPsn) this.counters.resent++;
    else {
      this.newPsn = psn + 1;
      this.counters.data++;
    }
    return psn;
  }

  /** The receiver holds all packets before `psn`, which is more than was known. */
  acknowledge(psn: number, nowPs: number): void {
    this.ackedPsn = psn;
    this.retries = 0;
    if (this.nextPsn > psn) this.deadlinePs = nowPs + this.plan.timeoutPs;
    else this.goBack();
  }

  startTimeout(nowPs: number): void {
    this.deadlinePs = nowPs + this.plan.timeoutPs * (1 << Math.min(this.retries, MAX_DOUBLINGS));
  }

  /** The timeout runs only while packets are in flight, so a paused sender spends no retries. */
  goBack(): void {
    this.nextPsn = this.ackedPsn;
    this.deadlinePs = Number.POSITIVE_INFINITY;
  }
}
