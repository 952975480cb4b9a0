import type { Engine } from "../engine/engine.js";
import type { Message, Program } from "../engine/messaging.js";
import { BIT_PS } from "../settings/units.js";
import type { FastestPaths, PathFinder } from "../topology/paths.js";
import type { Wiring } from "../topology/wiring.js";
import type { Ack } from "./congestion-control.js";
import type { JobCounters } from "./counters.js";
import { HeaderView } from "./header.js";
import { idealTimePs } from "./ideal.js";
import { Nic, type Timeouts } from "./nic.js";
import { EventKind, Flag, Packet, TimeoutTimer } from "./packet.js";
import type { Ports } from "./ports.js";
import type { Router } from "./router.js";
import { Sender, SenderState } from "./sender.js";
import type { PathPlan, Transport } from "./transport.js";

/** What the host side of the network shares. Lists of jobs are in the scenario's order. */
export interface HostContext {
  readonly engine: Engine;
  readonly ports: Ports;
  readonly wiring: Wiring;
  readonly router: Router;
  readonly transports: readonly Transport[];
  readonly counters: readonly JobCounters[];
  readonly programs: readonly Program[];
  readonly patiencePs: number;
}

/** A flow that was not finished when the run ended. */
export interface OpenFlow {
  readonly job: number;
  readonly tag: number;
  readonly ackedBytes: number;
  readonly gaveUp: boolean;
}

/** Opens the sending halves of connections, and gives them their ACKs and timeouts. */
export class Senders implements Timeouts {
  /** By port. */
  readonly nics: Nic[];
  /** By host, then by connection. A closed connection leaves a hole. */
  private readonly byConnection: (Sender | undefined)[][];
  /** By job, path there and path back. */
  private readonly plans: PathPlan[][][];
  /** By job and tag: the flows that probes ask about. */
  private readonly watchList: (Map<number, Sender | undefined> | undefined)[];
  private readonly abandoned: Sender[] = [];
  private readonly ack: AckView;
  private readonly engine: Engine;

  constructor(
    private readonly context: HostContext,
    private readonly paths: PathFinder,
    queues: number,
    watched: readonly { job: number; tag: number }[],
  ) {
    const { engine, ports, wiring, transports } = context;
    const { nodes } = wiring.topology;
    this.engine = engine;
    this.nics = [];
    wiring.nodeOf.forEach((node, port) => {
      if (!nodes[node].isSwitch) this.nics[port] = new Nic(port, wiring.rateBps[port], queues, engine, ports, this);
    });
    this.byConnection = nodes.map(() => []);
    this.plans = transports.map(() => []);
    this.ack = new AckView(engine);
    this.watchList = transports.map(() => undefined);
    for (const { job, tag } of watched) this.watchList[job] = (this.watchList[job] ?? new Map()).set(tag, undefined);
  }

  send(job: number, message: Readonly<Message>, queue: number): void {
    const { router, transports, counters } = this.context;
    const { src, dst, ports } = message;
    const { balancer } = transports[job];
    const port = router.hostPort(balancer, src, dst, ports);
    const route = router.routeFrom(port, balancer, dst, ports);
    const plan = this.planFor(job, this.paths.through(port, dst), this.paths.between(dst, src));
    const connections = this.byConnection[src];
    const sender = new Sender(
      message,
      connections.length,
      port,
      route,
      queue,
      job,
      transports[job],
      counters[job],
      plan,
      this.engine.nowPs,
    );
    if (this.watchList[job]?.has(sender.tag)) this.watchList[job].set(sender.tag, sender);
    connections.push(sender);
    this.nics[port].offer(sender);
  }

  /** Takes an ACK, NACK or CNP. */
  readonly receive = (packet: number, flags: number): void => {
    const { engine } = this;
    const { i32 } = engine.arena;
    const sender = this.byConnection[i32[packet + Packet.Dst]][i32[packet + Packet.Connection]];
    if (sender === undefined) return;
    if ((flags & Flag.Cnp) !== 0) sender.onNotification(engine.nowPs);
    else {
      const psn = i32[packet + Packet.Psn];
      const knownPsn = sender.ackedPsn;
      if (psn >= sender.packets) {
        this.close(sender);
        this.context.programs[sender.job].onSent(sender.tag);
        return;
      }
      if (psn > knownPsn) {
        sender.acknowledge(psn, engine.nowPs);
        if (sender.deadlinePs < sender.timerPs) this.setTimer(sender);
      }
      if ((flags & Flag.Nack) !== 0 && psn >= knownPsn) {
        sender.goBackForNack();
        sender.onLoss(engine.nowPs, "nack");
      }
      sender.rttPs = engine.nowPs - engine.arena.f64[(packet >> 1) + Packet.SentPs];
      sender.onAck(engine.nowPs, this.ack.of(sender, packet, knownPsn));
    }
    const nic = this.nics[sender.port];
    if (sender.transport.support.repace) nic.repace(sender);
    if (sender.state === SenderState.Waiting) nic.offer(sender);
  };

  start(sender: Sender): void {
    if (sender.deadlinePs === Number.POSITIVE_INFINITY) sender.startTimeout(this.engine.nowPs);
    if (sender.deadlinePs < sender.timerPs) this.setTimer(sender);
  }

  /** ACKs move the deadline without an event. The timer follows it when it fires. */
  onTimer(host: number, timer: number): void {
    const { nowPs, arena } = this.engine;
    const sender = this.byConnection[host][arena.i32[timer + TimeoutTimer.Connection]];
    if (sender?.timerPs !== nowPs) return;
    sender.timerPs = Number.POSITIVE_INFINITY;
    if (sender.deadlinePs <= nowPs) this.timeOut(sender);
    else if (sender.deadlinePs < sender.timerPs) this.setTimer(sender);
  }

  /** One of the flows given as `watched`, while it is under way. */
  watched(job: number, tag: number): Sender | undefined {
    const sender = this.watchList[job]?.get(tag);
    return sender?.state === SenderState.Closed ? undefined : sender;
  }

  openFlows(): OpenFlow[] {
    const open = this.byConnection.flatMap((senders) => senders.filter((sender) => sender !== undefined));
    return [...this.abandoned, ...open].map((sender) => ({
      job: sender.job,
      tag: sender.tag,
      ackedBytes: sender.bytesBefore(sender.ackedPsn),
      gaveUp: sender.state === SenderState.Closed,
    }));
  }

  private setTimer(sender: Sender): void {
    const { engine } = this;
    sender.timerPs = sender.deadlinePs;
    const afterPs = sender.deadlinePs - engine.nowPs;
    const timer = engine.post(engine.partition, afterPs, EventKind.Timeout, sender.host, TimeoutTimer.Words);
    engine.arena.i32[timer + TimeoutTimer.Connection] = sender.connection;
  }

  private timeOut(sender: Sender): void {
    sender.counters.timeouts++;
    sender.goBackForTimeout();
    if (sender.retries > sender.transport.retries) {
      this.close(sender);
      this.abandoned.push(sender);
      return;
    }
    sender.onLoss(this.engine.nowPs, "timeout");
    this.nics[sender.port].offer(sender);
  }

  private close(sender: Sender): void {
    sender.state = SenderState.Closed;
    this.byConnection[sender.host][sender.connection] = undefined;
  }

  private planFor(job: number, there: FastestPaths, back: FastestPaths): PathPlan {
    this.plans[job][there.id] ??= [];
    const plans = this.plans[job][there.id];
    if (plans[back.id] === undefined) {
      const transport = this.context.transports[job];
      const { mtuBytes } = transport.framing;
      const baseRttPs = transport.baseRttPs ?? idealTimePs(mtuBytes, there, back, transport.framing);
      const bottleneckBps = Math.max(...there.paths.map((path) => Math.min(...path.ratesBps)));
      const bdpBytes = (baseRttPs * bottleneckBps) / BIT_PS;
      plans[back.id] = {
        timeoutPs: transport.timeoutPs ?? 3 * baseRttPs + this.context.patiencePs,
        createControl: transport.controlFor({ lineRateBps: there.paths[0].ratesBps[0], baseRttPs, bdpBytes, mtuBytes }),
      };
    }
    return plans[back.id];
  }
}

/** Works out only what the congestion control asks for. */
class AckView implements Ack {
  private sender!: Sender;
  private packet = 0;
  private knownPsn = 0;
  private readonly view: HeaderView;

  constructor(private readonly engine: Engine) {
    this.view = new HeaderView(engine.arena);
  }

  of(sender: Sender, packet: number, knownPsn: number): Ack {
    this.sender = sender;
    this.packet = packet;
    this.knownPsn = knownPsn;
    return this;
  }

  get bytes(): number {
    return (this.sender.ackedPsn - this.knownPsn) * this.sender.mtuBytes;
  }

  get ackedBytes(): number {
    return this.sender.ackedPsn * this.sender.mtuBytes;
  }

  get sentBytes(): number {
    return this.sender.bytesBefore(this.sender.nextPsn);
  }

  get marked(): boolean {
    return (this.engine.arena.i32[this.packet + Packet.Flags] & Flag.Marked) !== 0;
  }

  get rttPs(): number {
    return this.sender.rttPs;
  }

  get header(): HeaderView {
    this.view.moveTo(this.packet);
    return this.view;
  }
}
