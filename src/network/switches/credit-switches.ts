import { type Arena, Chain, doublesOver } from "../../engine/arena.js";
import type { Engine } from "../../engine/engine.js";
import { invariant } from "../../settings/errors.js";
import type { Wiring } from "../../topology/wiring.js";
import type { Credits } from "../credits.js";
import type { Accept, Datagrams } from "../datagrams.js";
import { type Framing, serialisationPs } from "../framing.js";
import { EventKind, Flag, NO_PORT, Packet, Queue, Size } from "../packet.js";
import { Port, PortValue } from "../port-record.js";
import type { Ports, PortWait } from "../ports.js";
import { Forwarding, type ForwardingParts } from "./forwarding.js";
import type { PortControls } from "./port-controls.js";

/** The words of one lane of a port, as an input and then as an output. Lanes are numbered `port << bits | queue`. */
const enum LaneWord {
  /** The buffer's packets, and the credits that they stand for. */
  Chain = 0,
  Held = 2,
  /** The port that is reading from the buffer, or last did. */
  Reader = 3,
  /** Two doubles: when that port has finished, and when the last bit of the newest packet can leave. */
  ReadUntilPs = 2,
  TailPs = 3,
  /** The input lane behind this one in its line, or 0. */
  NextInLine = 8,
  /** The ends of the line of input lanes whose first packets wait for this output, in turn from `LastServed`. */
  FirstInLine = 9,
  LastInLine = 10,
  LastServed = 11,
  Shift = 4,
}

/**
 * Switches with a first-in, first-out buffer for each lane of each input. Only a buffer's first packet can leave, so it
 * blocks those behind it while it waits. An output serves the inputs in turn, and only with credit from the next buffer.
 */
export class CreditSwitches {
  private readonly engine: Engine;
  private readonly arena: Arena;
  private readonly ports: Ports;
  private readonly credits: Credits;
  private readonly wiring: Wiring;
  private readonly forwarding: Forwarding;
  private readonly controls: PortControls | undefined;
  private readonly datagrams: Datagrams | undefined;
  private readonly bits: number;
  private readonly i32: Int32Array;
  private readonly f64: Float64Array;
  /** By port: the input lane whose next packet must wait until this port has finished the last one, or 0. */
  private readonly blocked: Int32Array;

  constructor(
    parts: ForwardingParts,
    private readonly framing: Framing,
    queues: number,
  ) {
    this.engine = parts.engine;
    this.arena = parts.engine.arena;
    this.ports = parts.ports;
    this.credits = parts.ports.credits as Credits;
    this.wiring = parts.routing.healthy.routes.wiring;
    this.forwarding = new Forwarding(parts);
    this.controls = parts.controls;
    this.bits = 32 - Math.clz32(queues - 1);
    this.i32 = new Int32Array((this.wiring.portCount * (parts.datagrams ? 2 : 1)) << (this.bits + LaneWord.Shift));
    this.datagrams = parts.datagrams;
    this.f64 = doublesOver(this.i32);
    this.blocked = new Int32Array(this.wiring.portCount);
  }

  readonly receive = (inPort: number, packet: number): void => {
    const { ports, forwarding, credits, i32, f64 } = this;
    const node = ports.nodeOf(inPort);
    if (forwarding.nvSwitches !== undefined && forwarding.isNvSwitch[node] === 1) {
      forwarding.nvSwitches.receive(node, packet);
      return;
    }
    const { nowPs } = this.engine;
    const queue = this.arena.i32[packet + Packet.Flags] & Flag.QueueMask;
    const bytes = this.arena.i32[packet + Packet.Sizes] & Size.WireMask;
    const tailPs = nowPs + credits.headStartPs(this.wiring.peerOf[inPort], bytes);
    if (this.datagrams !== undefined && (this.arena.i32[packet + Packet.Flags] & Flag.Datagram) !== 0) {
      ports.returnCredit(inPort, queue, credits.costOf(bytes), tailPs - nowPs);
      this.datagrams.arriveAtSwitch(node, inPort, packet, tailPs);
      return;
    }
    const outPort = forwarding.route(node, packet);
    if (outPort === NO_PORT) {
      forwarding.dropUnrouted(inPort, packet);
      if (queue !== Queue.Control) ports.returnCredit(inPort, queue, credits.costOf(bytes), tailPs - nowPs);
    } else if (queue === Queue.Control) this.passOn(outPort, packet, tailPs - this.sendingPs(outPort, bytes) - nowPs);
    else {
      const lane = (inPort << this.bits) | queue;
      const at = lane << LaneWord.Shift;
      f64[(at >> 1) + LaneWord.TailPs] = tailPs;
      const isFirst = i32[at + LaneWord.Held] === 0 && f64[(at >> 1) + LaneWord.ReadUntilPs] <= nowPs;
      if (isFirst && this.isIdle(outPort, queue) && tailPs - this.sendingPs(outPort, bytes) <= nowPs) {
        forwarding.sendAtOnce(outPort, packet);
        this.afterSending(lane, outPort, bytes);
      } else this.hold(lane, outPort, packet, bytes);
    }
  };

  /** Datagrams leave the input at once, and wait for their output from when their last bit can follow without a gap. */
  readonly accept: Accept = (_inPort, outPort, packet) => {
    const sendingPs = this.sendingPs(outPort, this.arena.i32[packet + Packet.Sizes] & Size.WireMask);
    this.passOn(outPort, packet, (this.datagrams as Datagrams).tailPs - sendingPs - this.engine.nowPs);
  };

  /** Sends the next packet if the port may, and asks to be woken for the one after. */
  readonly serve = (port: number): void => {
    const { ports, blocked } = this;
    const lane = blocked[port];
    if (lane !== 0 && this.f64[(lane << (LaneWord.Shift - 1)) + LaneWord.ReadUntilPs] <= this.engine.nowPs) {
      blocked[port] = 0;
      this.request(lane, port);
    }
    const sendable = ports.sendable(port);
    if (sendable !== 0 && !ports.isBusy(port)) {
      if ((sendable & 1) === 0 && this.credits.capacityOf(port) !== 0)
        this.sendHeld(port, ports.pickLane(port, sendable));
      else ports.forwardNext(port);
    }
    if ((ports.sendable(port) | blocked[port]) !== 0) ports.wakeWhenFree(port, EventKind.SwitchPortFree);
  };

  /** The event is for an input lane, or for the output of the control packet or datagram that it carries. */
  onInputReady(target: number, record: number): void {
    if (record !== 0 && this.arena.wordsOf(record) >= Packet.Words) this.passOn(target, record, 0);
    else this.request(target, NO_PORT);
  }

  /** Empties the buffers: call it once, when the run is over. */
  finish(): PortWait[] {
    const { arena, ports, i32 } = this;
    const waits: PortWait[] = [];
    for (let lane = 0; lane < i32.length >> LaneWord.Shift; lane++) {
      const chain = (lane << LaneWord.Shift) + LaneWord.Chain;
      if (i32[chain + Chain.First] === 0) continue;
      const outPort = arena.i32[i32[chain + Chain.First] + Packet.Port];
      if (this.hasCable(lane) && ports.isPaused(outPort, this.queueOf(lane)))
        waits.push({ inPort: lane >> this.bits, outPort });
      do {
        const packet = i32[chain + Chain.First];
        const payloadBytes = arena.i32[packet + Packet.Sizes] >>> Size.PayloadShift;
        ports.counters.queuedPayloadBytes[arena.i32[packet + Packet.Port]] += payloadBytes;
      } while (arena.shift(i32, chain));
    }
    return waits;
  }

  /** Control packets need no credit, and wait at their output. Datagrams have an input for each output, with no limit. */
  private passOn(outPort: number, packet: number, earlyPs: number): void {
    const { engine, arena } = this;
    const words = arena.wordsOf(packet);
    const flags = arena.i32[packet + Packet.Flags];
    if (earlyPs > 0) {
      arena.copyBody(packet, engine.post(engine.partition, earlyPs, EventKind.InputReady, outPort, words), words);
    } else if (this.datagrams !== undefined && (flags & Flag.Datagram) !== 0) {
      const lane = ((this.wiring.portCount + outPort) << this.bits) | (flags & Flag.QueueMask);
      this.hold(lane, outPort, packet, arena.i32[packet + Packet.Sizes] & Size.WireMask);
    } else this.ports.sendOrQueue(outPort, Queue.Control, packet, EventKind.SwitchPortFree);
  }

  private hasCable(lane: number): boolean {
    return lane >> this.bits < this.wiring.portCount;
  }

  private queueOf(lane: number): number {
    return lane & ((1 << this.bits) - 1);
  }

  private readonly isIdle = (port: number, queue: number): boolean =>
    this.blocked[port] === 0 && this.ports.isClear(port, queue);

  private readonly sendingPs = (port: number, bytes: number): number =>
    bytes * this.ports.value(port, PortValue.PsPerByte) ||
    serialisationPs(bytes, this.ports.links.rateBps(port), this.framing.timeStepPs);

  private readonly hold = (lane: number, outPort: number, packet: number, bytes: number): void => {
    const { arena, ports, credits, i32 } = this;
    const at = lane << LaneWord.Shift;
    const queue = this.queueOf(lane);
    const wasEmpty = i32[at + LaneWord.Held] === 0;
    i32[at + LaneWord.Held] += credits.costOf(bytes);
    const capacity = this.hasCable(lane) ? credits.capacityOf(this.wiring.peerOf[lane >> this.bits]) : 2 ** 30;
    invariant(i32[at + LaneWord.Held] <= capacity, "a buffer has room for all that was sent on credit");
    if ((arena.i32[packet + Packet.Flags] & Flag.Timed) !== 0) this.forwarding.stampDelay(outPort, packet, -1);
    const copy = arena.appendCopy(i32, at + LaneWord.Chain, packet);
    arena.i32[copy + Packet.Port] = outPort;
    ports.countQueued(outPort, queue, bytes);
    this.controls?.enqueued(outPort, copy);
    if (2 * i32[at + LaneWord.Held] > capacity) {
      const blocker = arena.i32[i32[at + LaneWord.Chain + Chain.First] + Packet.Port];
      if (!ports.isPaused(blocker, queue)) ports.blameForPause(blocker);
    }
    if (!wasEmpty) return;
    if (this.f64[(at >> 1) + LaneWord.ReadUntilPs] <= this.engine.nowPs) this.request(lane, NO_PORT);
    else {
      this.blocked[i32[at + LaneWord.Reader]] = lane;
      ports.wakeWhenFree(i32[at + LaneWord.Reader], EventKind.SwitchPortFree);
    }
  };

  /** Puts the input lane in the line for its first packet's output. The caller is about to serve `servedPort`. */
  private readonly request = (lane: number, servedPort: number): void => {
    const { arena, ports, i32 } = this;
    const at = lane << LaneWord.Shift;
    const packet = i32[at + LaneWord.Chain + Chain.First];
    const outPort = arena.i32[packet + Packet.Port];
    if (packet + arena.wordsOf(packet) === i32[at + LaneWord.Chain + Chain.End]) {
      // The last bit cannot leave before it has come in.
      const sendingPs = this.sendingPs(outPort, arena.i32[packet + Packet.Sizes] & Size.WireMask);
      const earlyPs = this.f64[(at >> 1) + LaneWord.TailPs] - sendingPs - this.engine.nowPs;
      if (earlyPs > 0) {
        this.engine.wake(earlyPs, EventKind.InputReady, lane);
        return;
      }
    }
    const queue = this.queueOf(lane);
    this.joinLine(((outPort << this.bits) | queue) << LaneWord.Shift, lane);
    ports.i32[ports.wordsOf(outPort) + Port.Waiting] |= 1 << queue;
    if (outPort !== servedPort && !ports.isPaused(outPort, queue))
      ports.wakeWhenFree(outPort, EventKind.SwitchPortFree);
  };

  /** As unsigned numbers, the inputs up to the one served last come after all those beyond it. */
  private readonly joinLine = (out: number, lane: number): void => {
    const { i32 } = this;
    const from = i32[out + LaneWord.LastServed] + 1;
    const turn = (lane - from) >>> 0;
    const last = i32[out + LaneWord.LastInLine];
    let link = out + LaneWord.FirstInLine;
    if (i32[link] !== 0 && (last - from) >>> 0 < turn) link = (last << LaneWord.Shift) + LaneWord.NextInLine;
    while (i32[link] !== 0 && (i32[link] - from) >>> 0 < turn)
      link = (i32[link] << LaneWord.Shift) + LaneWord.NextInLine;
    i32[(lane << LaneWord.Shift) + LaneWord.NextInLine] = i32[link];
    if (i32[link] === 0) i32[out + LaneWord.LastInLine] = lane;
    i32[link] = lane;
  };

  private readonly sendHeld = (port: number, queue: number): void => {
    const { arena, ports, i32 } = this;
    const out = ((port << this.bits) | queue) << LaneWord.Shift;
    const lane = i32[out + LaneWord.FirstInLine];
    const at = lane << LaneWord.Shift;
    i32[out + LaneWord.FirstInLine] = i32[at + LaneWord.NextInLine];
    if (i32[at + LaneWord.NextInLine] === 0) ports.i32[ports.wordsOf(port) + Port.Waiting] &= ~(1 << queue);

    const packet = i32[at + LaneWord.Chain + Chain.First];
    const bytes = arena.i32[packet + Packet.Sizes] & Size.WireMask;
    ports.countQueued(port, queue, -bytes);
    this.forwarding.sendQueued(port, queue, packet);
    i32[at + LaneWord.Held] -= this.credits.costOf(bytes);
    if (arena.shift(i32, at + LaneWord.Chain)) this.blocked[port] = lane;
    this.afterSending(lane, port, bytes);
  };

  /** A packet's room is free once its last bit has left. */
  private readonly afterSending = (lane: number, outPort: number, bytes: number): void => {
    const { ports } = this;
    const at = lane << LaneWord.Shift;
    const queue = this.queueOf(lane);
    const untilPs = ports.value(outPort, PortValue.BusyUntilPs);
    this.f64[(at >> 1) + LaneWord.ReadUntilPs] = untilPs;
    this.i32[(((outPort << this.bits) | queue) << LaneWord.Shift) + LaneWord.LastServed] = lane;
    this.i32[at + LaneWord.Reader] = outPort;
    if (this.hasCable(lane))
      ports.returnCredit(lane >> this.bits, queue, this.credits.costOf(bytes), untilPs - this.engine.nowPs);
    if (this.controls !== undefined && ports.isPaused(outPort, queue)) this.controls.onPause(outPort, queue, true);
  };
}
