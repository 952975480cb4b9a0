import { BIT_PS } from "../base/settings/units.js";

/** What packets take on the wire, preamble and gap included. */
export interface Framing {
  readonly mtuBytes: number;
  /** Added to every data packet's payload. */
  readonly headerBytes: number;
  /** Shorter payloads are padded. */
  readonly minPayloadBytes: number;
  readonly ackBytes: number;
  /** Whether every data packet is answered. */
  readonly ackPerPacket: boolean;
  readonly cnpBytes: number;
  readonly pauseBytes: number;
  /** Serialisation times are cut down to a multiple of this. */
  readonly timeStepPs: number;
  /** Whether switches may forward a packet before they have all of it. */
  readonly cutThrough: boolean;
  /** Undefined where hosts take no time. */
  readonly host: HostCosts | undefined;
}

export interface HostCosts {
  readonly overheadPs: number;
  /** The least time between the starts of one job's messages on one host. */
  readonly gapPs: number;
  /** The first `copyBytes` of a message are fetched at this rate before any is sent. */
  readonly copyBps: number;
  readonly copyBytes: number;
}

/** From the posting of a message until its first packet may leave. */
export function hostDelayPs(bytes: number, host: HostCosts | undefined): number {
  return host === undefined ? 0 : host.overheadPs + serialisationPs(Math.min(bytes, host.copyBytes), host.copyBps, 1);
}

/** When the hosts have prepared one job's messages. They work side by side, and begin a gap apart. */
export class Preparation {
  /** By host. */
  private readonly nextStartPs = new Map<number, number>();

  constructor(private readonly costs: HostCosts) {}

  /** Takes a message that is posted now, and returns when it may leave. */
  add(src: number, bytes: number, nowPs: number): number {
    const startPs = Math.max(nowPs, this.nextStartPs.get(src) ?? 0);
    this.nextStartPs.set(src, startPs + this.costs.gapPs);
    return startPs + hostDelayPs(bytes, this.costs);
  }
}

/** The one source of serialisation times: ports, pacing and ideal times all use it. */
export function serialisationPs(bytes: number, rateBps: number, timeStepPs: number): number {
  return Math.floor((bytes * BIT_PS) / (rateBps * timeStepPs)) * timeStepPs;
}

export function packetCount(bytes: number, framing: Framing): number {
  return Math.max(1, Math.ceil(bytes / framing.mtuBytes));
}

export function dataWireBytes(payloadBytes: number, framing: Framing): number {
  return Math.max(payloadBytes, framing.minPayloadBytes) + framing.headerBytes;
}
