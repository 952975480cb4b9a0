import type { Message } from "../engine/messaging.js";
import { mix32 } from "../engine/random.js";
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
  /** The time of its timer event, which is never after the deadline. Events at other times are out of date. */
  timerPs = Number.POSITIVE_INFINITY;
  private nackedPsn = -1;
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

  /**
   * Whether it has a packet that the window allows. One is always allowed when none is in flight. After two timeouts in
   * a row it is the only one, or senders that overflow a buffer together would do so for ever.
   */
  canSend(): boolean {
    const inFlight = this.nextPsn - this.ackedPsn;
    if (this.nextPsn === this.packets) return false;
    return inFlight === 0 || (inFlight * this.mtuBytes < this.control.windowBytes && this.retries < 2);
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
    this.nextPsn = Math.max(this.nextPsn, psn);
    this.deadlinePs = this.nextPsn > psn ? nowPs + this.plan.timeoutPs : Number.POSITIVE_INFINITY;
  }

  /** From the second timeout on, each sender waits up to half as long again, so that they fall out of step. */
  startTimeout(nowPs: number): void {
    const { retries } = this;
    const jitter = retries < 2 ? 0 : (mix32(mix32(this.host ^ (this.ports << 8)) + retries) >>> 1) / 2 ** 32;
    this.deadlinePs = nowPs + Math.round(this.plan.timeoutPs * (1 << Math.min(retries, MAX_DOUBLINGS)) * (1 + jitter));
  }

  /** A NACK that repeats an earlier one is no progress, and leaves the timeout running. */
  goBackForNack(): void {
    if (this.nackedPsn !== this.ackedPsn) this.deadlinePs = Number.POSITIVE_INFINITY;
    this.nackedPsn = this.ackedPsn;
    this.nextPsn = this.ackedPsn;
  }

  /** The timeout starts again with the next packet, so a paused sender spends no retries. */
  goBackForTimeout(): void {
    this.retries++;
    this.nextPsn = this.ackedPsn;
    this.deadlinePs = Number.POSITIVE_INFINITY;
  }
}
