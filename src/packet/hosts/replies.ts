import { ackPorts } from "../../routing/header-fields.js";
import type { Transport } from "../../transport/transport.js";
import type { NetworkContext } from "../context.js";
import { EventKind, Flag, Packet, Queue } from "../packet.js";

/** What an ACK carries when the whole message has arrived and its length is forgotten. */
export const ALL_PACKETS = 0x7fffffff;

/** How receivers of either kind answer. A data packet's own record becomes its ACK, and so echoes all that it holds. */
export class Replies {
  constructor(private readonly context: NetworkContext) {}

  /** Addresses the record to the packet's sender. */
  readonly turnRound = (packet: number): void => {
    const { i32 } = this.context.engine.arena;
    const src = i32[packet + Packet.Src];
    const ports = i32[packet + Packet.Ports];
    i32[packet + Packet.Src] = i32[packet + Packet.Dst];
    i32[packet + Packet.Dst] = src;
    i32[packet + Packet.Ports] = ackPorts(ports);
  };

  /** `flags` are the data packet's, with `Ack` or `Nack`. */
  readonly acknowledge = (port: number, packet: number, flags: number, transport: Transport): void => {
    const { i32 } = this.context.engine.arena;
    const { ackPriority } = transport;
    const queue = ackPriority === "control" ? Queue.Control : flags & Flag.QueueMask;
    i32[packet + Packet.Sizes] = transport.framing.ackBytes;
    i32[packet + Packet.Flags] = (flags & ~Flag.QueueMask) | queue;
    this.context.ports.sendOrQueue(
      port,
      ackPriority === "data" ? queue : Queue.Control,
      packet,
      EventKind.HostPortFree,
    );
  };

  /** Answers a mark with a CNP, if the congestion control wants one and its interval has passed. */
  notify(port: number, packet: number, job: number, receiver: { nextCnpPs: number }): void {
    const { support, framing } = this.context.transports[job];
    const { nowPs, arena } = this.context.engine;
    if (support.notificationIntervalPs === undefined || nowPs < receiver.nextCnpPs) return;
    receiver.nextCnpPs = nowPs + support.notificationIntervalPs;
    this.context.counters[job].notifications++;
    arena.i32[packet + Packet.Sizes] = framing.cnpBytes;
    arena.i32[packet + Packet.Flags] = (job << Flag.JobShift) | Flag.Cnp | Queue.Control;
    this.context.ports.sendOrQueue(port, Queue.Control, packet, EventKind.HostPortFree);
  }
}
