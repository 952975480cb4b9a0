import type { Engine } from "../engine/engine.js";
import type { DelayRecorder } from "./delays.js";
import { EventKind, Flag, Packet, Queue, Size } from "./packet.js";
import type { HostContext } from "./senders.js";

/** What an ACK carries when the whole message has arrived and its length is forgotten. */
const ALL_PACKETS = 0x7fffffff;

/** The receiving half of a connection. It learns everything from packets. */
class Receiver {
  nackedPsn = -1;
  nextNackPs = Number.NEGATIVE_INFINITY;
  nextCnpPs = Number.NEGATIVE_INFINITY;

  constructor(
    readonly port: number,
    readonly route: number,
    public expectedPsn: number,
  ) {}
}

/** Takes data in order only, and answers with ACKs, NACKs and CNPs. */
export class Receivers {
  /** By sending host, then by connection. `null` remembers that a message is whole, in case a repeat arrives. */
  private readonly byConnection: (Receiver | null | undefined)[][];
  private readonly engine: Engine;

  constructor(
    private readonly context: HostContext,
    private readonly delays: DelayRecorder,
  ) {
    this.engine = context.engine;
    this.byConnection = context.wiring.topology.nodes.map(() => []);
  }

  /** The packet's own record becomes its ACK, which so echoes the send time and the header. */
  readonly receive = (packet: number, flags: number): void => {
    const { engine, context } = this;
    const { i32, f64 } = engine.arena;
    const job = flags >> Flag.JobShift;
    const transport = context.transports[job];
    const counters = context.counters[job];
    const src = i32[packet + Packet.Src];
    const host = i32[packet + Packet.Dst];
    const psn = i32[packet + Packet.Psn];
    const payloadBytes = i32[packet + Packet.Sizes] >>> Size.PayloadShift;
    const ports = i32[packet + Packet.Ports];
    i32[packet + Packet.Src] = host;
    i32[packet + Packet.Dst] = src;
    i32[packet + Packet.Ports] = (ports << 16) | (ports >>> 16);
    this.delays.add(host, f64[(packet >> 1) + Packet.SentPs], engine.nowPs);

    const connection = i32[packet + Packet.Connection];
    const connections = this.byConnection[src];
    const receiver = (connection < connections.length && connections[connection]) || this.open(packet, job);
    i32[packet + Packet.Route] = receiver.route;
    const inOrder = psn === receiver.expectedPsn;
    let kind = Flag.Ack;
    if (inOrder) {
      receiver.expectedPsn = psn + 1;
      counters.deliveredBytes += payloadBytes;
    } else {
      counters.discardedBytes += payloadBytes;
      if (psn > receiver.expectedPsn) kind = Flag.Nack;
    }

    if (kind === Flag.Ack || this.mayNack(receiver, transport.nackIntervalPs)) {
      const { ackPriority } = transport;
      const queue = ackPriority === "control" ? Queue.Control : flags & Flag.QueueMask;
      i32[packet + Packet.Psn] = receiver.expectedPsn;
      i32[packet + Packet.Sizes] = transport.framing.ackBytes;
      i32[packet + Packet.Flags] = (flags & ~Flag.QueueMask) | kind | queue;
      this.reply(receiver.port, ackPriority === "data" ? queue : Queue.Control, packet);
    }
    if ((flags & Flag.Marked) !== 0) this.notify(receiver, packet, job);
    if (inOrder && (flags & Flag.Last) !== 0) {
      connections[connection] = null;
      context.programs[job].onReceived(f64[((packet + engine.arena.wordsOf(packet)) >> 1) - 1]);
    }
  };

  /** `packet` is already addressed to the sender. */
  private open(packet: number, job: number): Receiver {
    const { router, transports } = this.context;
    const { balancer } = transports[job];
    const { i32 } = this.engine.arena;
    const sender = i32[packet + Packet.Dst];
    const connection = i32[packet + Packet.Connection];
    const ports = i32[packet + Packet.Ports];
    const port = router.hostPort(balancer, i32[packet + Packet.Src], sender, ports);
    const route = router.routeFrom(port, balancer, sender, ports);
    const connections = this.byConnection[sender];
    while (connections.length <= connection) connections.push(undefined);
    if (connections[connection] === null) return new Receiver(port, route, ALL_PACKETS);
    connections[connection] = new Receiver(port, route, 0);
    return connections[connection];
  }

  /** One NACK for each gap, and another only if the gap outlasts `intervalPs`. */
  private mayNack(receiver: Receiver, intervalPs: number): boolean {
    const { nowPs } = this.engine;
    if (receiver.nackedPsn === receiver.expectedPsn && nowPs < receiver.nextNackPs) return false;
    receiver.nackedPsn = receiver.expectedPsn;
    receiver.nextNackPs = nowPs + intervalPs;
    return true;
  }

  private notify(receiver: Receiver, packet: number, job: number): void {
    const { support, framing } = this.context.transports[job];
    const { nowPs, arena } = this.engine;
    if (support.notificationIntervalPs === undefined || nowPs < receiver.nextCnpPs) return;
    receiver.nextCnpPs = nowPs + support.notificationIntervalPs;
    this.context.counters[job].notifications++;
    arena.i32[packet + Packet.Sizes] = framing.cnpBytes;
    arena.i32[packet + Packet.Flags] = (job << Flag.JobShift) | Flag.Cnp | Queue.Control;
    this.reply(receiver.port, Queue.Control, packet);
  }

  private readonly reply = (port: number, queue: number, packet: number): void => {
    const { ports } = this.context;
    if (ports.isClear(port, queue)) ports.forward(port, packet);
    else {
      ports.enqueue(port, queue, packet);
      if (ports.sendable(port) !== 0) ports.wakeWhenFree(port, EventKind.HostPortFree);
    }
  };
}
