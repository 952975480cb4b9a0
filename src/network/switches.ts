import type { Arena } from "../engine/arena.js";
import type { Engine } from "../engine/engine.js";
import type { Wiring } from "../topology/wiring.js";
import type { SwitchBuffer } from "./buffers.js";
import type { Departure } from "./congestion-control.js";
import { ControlFault } from "./control-fault.js";
import type { EcnMarker } from "./ecn.js";
import { HeaderView } from "./header.js";
import { EventKind, Flag, Packet, Queue, Size } from "./packet.js";
import { Lane, type Ports, PortValue } from "./ports.js";
import { NO_ROUTE, type Router } from "./router.js";
import type { Transport } from "./transport.js";

/** Store-and-forward switches with output queues in a shared buffer. */
export class Switches {
  private readonly arena: Arena;
  private readonly firstPort: Int32Array;
  private readonly anyHook: boolean;
  private readonly departure: DepartureView;

  constructor(
    engine: Engine,
    private readonly ports: Ports,
    wiring: Wiring,
    private readonly router: Router,
    private readonly buffer: SwitchBuffer,
    private readonly ecn: EcnMarker,
    private readonly transports: readonly Transport[],
  ) {
    this.arena = engine.arena;
    this.firstPort = wiring.firstPort;
    this.anyHook = transports.some((transport) => transport.support.onDeparture);
    this.departure = new DepartureView(engine, ports, wiring);
  }

  readonly receive = (inPort: number, packet: number): void => {
    const { ports } = this;
    const { i32 } = this.arena;
    const node = ports.nodeOf(inPort);
    const outPort = this.route(node, packet);
    const flags = i32[packet + Packet.Flags];
    const queue = flags & Flag.QueueMask;
    const bytes = i32[packet + Packet.Sizes] & Size.WireMask;
    if (queue !== Queue.Control && !this.buffer.admit(node, inPort, outPort, queue, bytes)) {
      this.overflow(outPort, packet);
    } else if (ports.isClear(outPort, queue)) {
      const copy = ports.forward(outPort, packet);
      if (this.anyHook) this.runHook(outPort, copy);
      if (queue !== Queue.Control) this.buffer.release(node, inPort, queue, bytes);
    } else {
      ports.enqueue(outPort, queue, packet);
      if (ports.sendable(outPort) !== 0) ports.wakeWhenFree(outPort, EventKind.SwitchPortFree);
    }
  };

  /** Sends the next queued packet if the port may, and asks to be woken for the one after. */
  readonly serve = (port: number): void => {
    const { ports } = this;
    if (ports.sendable(port) === 0) return;
    if (!ports.isBusy(port)) {
      const queue = ports.pickQueue(port);
      const packet = ports.first(port, queue);
      const { i32 } = this.arena;
      const inPort = i32[packet + Packet.Port];
      const bytes = i32[packet + Packet.Sizes] & Size.WireMask;
      if (ports.value(port, PortValue.QueuedBytes) > this.ecn.lowestKminBytes) this.mark(port, queue, packet);
      const copy = ports.forward(port, packet);
      ports.removeFirst(port, queue);
      if (this.anyHook) this.runHook(port, copy);
      if (queue !== Queue.Control) this.buffer.release(ports.nodeOf(port), inPort, queue, bytes);
      if (ports.sendable(port) === 0) return;
    }
    ports.wakeWhenFree(port, EventKind.SwitchPortFree);
  };

  /** An ACK that may ignore pauses can outlast any headroom. PFC is to lose nothing, so it takes the control queue. */
  private overflow(outPort: number, packet: number): void {
    const { i32 } = this.arena;
    const flags = i32[packet + Packet.Flags];
    const ignoresPauses = (flags & Flag.NotData) !== 0 && this.transports[flags >> Flag.JobShift].ackPriority === "nic";
    if (ignoresPauses && this.buffer.pauses) {
      i32[packet + Packet.Flags] = (flags & ~Flag.QueueMask) | Queue.Control;
      this.ports.enqueue(outPort, Queue.Control, packet);
      this.ports.wakeWhenFree(outPort, EventKind.SwitchPortFree);
    } else this.ports.countDrop(outPort, i32[packet + Packet.Sizes], flags);
  }

  private mark(port: number, queue: number, packet: number): void {
    const { ports } = this;
    const flags = this.arena.i32[packet + Packet.Flags];
    if ((flags & (Flag.NotData | Flag.Marked)) !== 0) return;
    if (!this.ecn.marks(flags >> Flag.JobShift, port, ports.f64[ports.laneOf(port, queue) + Lane.OutBytes])) return;
    this.arena.i32[packet + Packet.Flags] = flags | Flag.Marked;
    ports.counters.marks[port]++;
  }

  private route(node: number, packet: number): number {
    const { i32 } = this.arena;
    const route = i32[packet + Packet.Route];
    if (route === NO_ROUTE) return this.lookUp(node, packet);
    i32[packet + Packet.Route] = route >> this.router.bits;
    return this.firstPort[node] + (route & this.router.mask);
  }

  private lookUp(node: number, packet: number): number {
    const { i32 } = this.arena;
    const { balancer } = this.transports[i32[packet + Packet.Flags] >> Flag.JobShift];
    return this.router.switchPort(
      balancer,
      node,
      i32[packet + Packet.Src],
      i32[packet + Packet.Dst],
      i32[packet + Packet.Ports],
    );
  }

  private readonly runHook = (port: number, packet: number): void => {
    const flags = this.arena.i32[packet + Packet.Flags];
    if (packet === 0 || (flags & Flag.NotData) !== 0) return;
    const { departure } = this;
    departure.port = port;
    departure.wireBytes = this.arena.i32[packet + Packet.Sizes] & Size.WireMask;
    departure.header.moveTo(packet);
    const transport = this.transports[flags >> Flag.JobShift];
    try {
      transport.support.onDeparture?.(departure);
    } catch (error) {
      const flow = { src: this.arena.i32[packet + Packet.Src], dst: this.arena.i32[packet + Packet.Dst] };
      throw new ControlFault(transport, "onDeparture", flow, departure.nowPs, error);
    }
  };
}

class DepartureView implements Departure {
  port = 0;
  wireBytes = 0;
  readonly header: HeaderView;

  constructor(
    private readonly engine: Engine,
    private readonly ports: Ports,
    private readonly wiring: Wiring,
  ) {
    this.header = new HeaderView(engine.arena);
  }

  get nowPs(): number {
    return this.engine.nowPs;
  }

  get rateBps(): number {
    return this.wiring.rateBps[this.port];
  }

  get queueBytes(): number {
    return this.ports.value(this.port, PortValue.QueuedBytes);
  }

  get sentBytes(): number {
    return this.ports.value(this.port, PortValue.WireBytes) - this.wireBytes;
  }
}
