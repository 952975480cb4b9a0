import type { Arena } from "../engine/arena.js";
import type { Engine } from "../engine/engine.js";
import { AlgorithmError, checkChoice } from "./algorithm-error.js";
import type { SwitchBuffer } from "./buffers.js";
import type { EcnMarker } from "./ecn.js";
import { NvSwitches } from "./nv-switches.js";
import { EventKind, Flag, Packet, Queue, Size, Timed } from "./packet.js";
import type { PortControls } from "./port-controls.js";
import { Lane, type Ports, PortValue } from "./ports.js";
import { NO_PORT, NO_ROUTE, type Router } from "./router.js";
import type { Routing } from "./routing.js";
import { DepartureView, NextHopsView } from "./switch-views.js";
import type { Transport } from "./transport.js";
import type { Trimmer } from "./trimming.js";

export interface SwitchParts {
  readonly engine: Engine;
  readonly ports: Ports;
  readonly routing: Routing;
  readonly buffer: SwitchBuffer;
  readonly ecn: EcnMarker;
  readonly trimmer: Trimmer | undefined;
  readonly controls: PortControls | undefined;
  readonly transports: readonly Transport[];
  readonly seed: number;
}

/** Store-and-forward switches with output queues. */
export class Switches {
  private readonly engine: Engine;
  private readonly arena: Arena;
  private readonly ports: Ports;
  private readonly routing: Routing;
  private readonly router: Router;
  private readonly buffer: SwitchBuffer;
  private readonly ecn: EcnMarker;
  private readonly trimmer: Trimmer | undefined;
  private readonly controls: PortControls | undefined;
  private readonly transports: readonly Transport[];
  private readonly firstPort: Int32Array;
  private readonly anyHook: boolean;
  /** Undefined in a fabric that has none, so that its packets pay for no look-up. */
  private readonly nvSwitches: NvSwitches | undefined;
  /** By node. */
  private readonly isNvSwitch: Uint8Array;
  private readonly departure: DepartureView;
  private readonly nextHops: NextHopsView;

  constructor({ engine, ports, routing, buffer, ecn, trimmer, controls, transports, seed }: SwitchParts) {
    this.engine = engine;
    this.arena = engine.arena;
    this.ports = ports;
    this.routing = routing;
    this.router = routing.healthy;
    this.buffer = buffer;
    this.ecn = ecn;
    this.trimmer = trimmer;
    this.controls = controls;
    this.transports = transports;
    this.firstPort = this.router.routes.wiring.firstPort;
    this.anyHook = transports.some((transport) => transport.support.onDeparture);
    this.isNvSwitch = Uint8Array.from(this.router.routes.wiring.topology.nodes, (node) => (node.isNvSwitch ? 1 : 0));
    this.nvSwitches = this.isNvSwitch.includes(1) ? new NvSwitches(engine.arena, ports, this.router) : undefined;
    this.departure = new DepartureView(engine, ports);
    this.nextHops = new NextHopsView(engine, ports, this.router.routes, seed);
  }

  readonly receive = (inPort: number, packet: number): void => {
    const { ports } = this;
    const { i32 } = this.arena;
    const node = ports.nodeOf(inPort);
    if (this.nvSwitches !== undefined && this.isNvSwitch[node] === 1) {
      this.nvSwitches.receive(node, packet);
      return;
    }
    const outPort = this.route(node, packet);
    const flags = i32[packet + Packet.Flags];
    const queue = flags & Flag.QueueMask;
    const bytes = i32[packet + Packet.Sizes] & Size.WireMask;
    if (outPort === NO_PORT) this.dropUnrouted(inPort, packet);
    else if (queue !== Queue.Control && !this.buffer.admit(node, inPort, outPort, queue, bytes)) {
      this.overflow(outPort, packet);
    } else if (ports.isClear(outPort, queue)) {
      const copy = ports.forward(outPort, packet);
      if (this.anyHook) this.runHook(outPort, copy);
      this.controls?.departed(outPort, copy || packet);
      if (queue !== Queue.Control) this.buffer.release(node, inPort, queue, bytes);
    } else {
      if ((flags & Flag.Timed) !== 0) this.stampDelay(outPort, packet, -1);
      const copy = ports.enqueue(outPort, queue, packet);
      this.trimmer?.noteQueued(outPort, queue, copy);
      if (ports.sendable(outPort) !== 0) ports.wakeWhenFree(outPort, EventKind.SwitchPortFree);
      this.controls?.enqueued(outPort, copy);
    }
  };

  /** Sends the next queued packet if the port may, and asks to be woken for the one after. */
  readonly serve = (port: number): void => {
    const { ports } = this;
    if (ports.sendable(port) === 0) return;
    if (!ports.isBusy(port)) {
      if (this.nvSwitches !== undefined && this.isNvSwitch[ports.nodeOf(port)] === 1) {
        this.nvSwitches.sendNext(port);
        return;
      }
      const queue = ports.pickQueue(port);
      const packet = ports.first(port, queue);
      const { i32 } = this.arena;
      const inPort = i32[packet + Packet.Port];
      const bytes = i32[packet + Packet.Sizes] & Size.WireMask;
      if (ports.value(port, PortValue.QueuedBytes) > this.ecn.lowestKminBytes) this.mark(port, queue, packet);
      if ((i32[packet + Packet.Flags] & Flag.Timed) !== 0) this.stampDelay(port, packet, 1);
      const copy = ports.forward(port, packet);
      if (this.anyHook) this.runHook(port, copy);
      this.controls?.dequeued(port, copy || packet);
      this.controls?.departed(port, copy || packet);
      ports.removeFirst(port, queue);
      if (queue !== Queue.Control) this.buffer.release(ports.nodeOf(port), inPort, queue, bytes);
      if (ports.sendable(port) === 0) return;
    }
    ports.wakeWhenFree(port, EventKind.SwitchPortFree);
  };

  /** A wait is the time of leaving the queue, less the time of joining it. An ACK only echoes its packet's. */
  private stampDelay(port: number, packet: number, sign: number): void {
    if ((this.arena.i32[packet + Packet.Flags] & Flag.NotData) !== 0) return;
    const where = this.ports.facesHost(port) ? Timed.LastHopDelayPs : Timed.PathDelayPs;
    this.arena.f64[(packet >> 1) + where] += sign * this.engine.nowPs;
  }

  /** It counts against the link that it came by. */
  private dropUnrouted(inPort: number, packet: number): void {
    const { i32 } = this.arena;
    const port = this.router.routes.wiring.peerOf[inPort];
    this.ports.counters.outageDrops[port]++;
    this.ports.countDrop(port, i32[packet + Packet.Sizes], i32[packet + Packet.Flags]);
  }

  /** An ACK that may ignore pauses can outlast any headroom. PFC is to lose nothing, so it takes the control queue. */
  private overflow(outPort: number, packet: number): void {
    const { i32 } = this.arena;
    const flags = i32[packet + Packet.Flags];
    const ignoresPauses = (flags & Flag.NotData) !== 0 && this.transports[flags >> Flag.JobShift].ackPriority === "nic";
    if (ignoresPauses && this.buffer.pauses) {
      i32[packet + Packet.Flags] = (flags & ~Flag.QueueMask) | Queue.Control;
      this.ports.enqueue(outPort, Queue.Control, packet);
      this.ports.wakeWhenFree(outPort, EventKind.SwitchPortFree);
    } else if (this.trimmer !== undefined && (flags & Flag.NotData) === 0) {
      if ((flags & Flag.Timed) !== 0) this.stampDelay(outPort, packet, -1);
      this.trimmer.trim(outPort, flags & Flag.QueueMask, packet);
    } else this.ports.countDrop(outPort, i32[packet + Packet.Sizes], flags);
  }

  private mark(port: number, queue: number, packet: number): void {
    const { ports } = this;
    const flags = this.arena.i32[packet + Packet.Flags];
    if ((flags & (Flag.NotData | Flag.Marked | Flag.Trimmed)) !== 0) return;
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

  private readonly lookUp = (node: number, packet: number): number => {
    const { i32 } = this.arena;
    const flags = i32[packet + Packet.Flags];
    const transport = this.transports[flags >> Flag.JobShift];
    const router = this.routing.now();
    const dst = i32[packet + Packet.Dst];
    if (transport.balancing.atSwitch !== undefined && (flags & (Flag.NotData | Flag.Trimmed)) === 0) {
      this.nextHops.moveTo(router.routes, node, dst, flags & Flag.QueueMask);
      if (this.nextHops.count > 1) return this.askBalancer(transport, packet);
    }
    return router.switchPort(transport.hashSalt, node, i32[packet + Packet.Src], dst, i32[packet + Packet.Ports]);
  };

  private askBalancer(transport: Transport, packet: number): number {
    const { nextHops } = this;
    try {
      return nextHops.portOf(checkChoice(transport.balancing.atSwitch?.(nextHops) as number, nextHops.count));
    } catch (error) {
      throw new AlgorithmError(transport, "balancing", "atSwitch", this.flowOf(packet), nextHops.nowPs, error);
    }
  }

  private readonly runHook = (port: number, packet: number): void => {
    const flags = this.arena.i32[packet + Packet.Flags];
    if (packet === 0 || (flags & (Flag.NotData | Flag.Trimmed)) !== 0) return;
    const { departure } = this;
    departure.port = port;
    departure.wireBytes = this.arena.i32[packet + Packet.Sizes] & Size.WireMask;
    departure.header.moveTo(packet);
    const transport = this.transports[flags >> Flag.JobShift];
    try {
      transport.support.onDeparture?.(departure);
    } catch (error) {
      throw new AlgorithmError(transport, "congestion", "onDeparture", this.flowOf(packet), departure.nowPs, error);
    }
  };

  private flowOf(packet: number) {
    return { src: this.arena.i32[packet + Packet.Src], dst: this.arena.i32[packet + Packet.Dst] };
  }
}
