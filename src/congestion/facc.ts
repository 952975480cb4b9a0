import {
  type Ack,
  BIT_PS,
  type CongestionControl,
  defineCongestionControl,
  type FabricFacts,
  type FlowPath,
  type Notification,
  type PortControl,
  param,
  type SwitchPacket,
  type SwitchPort,
  type Values,
} from "./api.js";

// Queues are given as the time that they take to send, so that one setting fits ports of every rate.
const params = {
  target: param.time("0.5rtt", "The queue that a congested port settles at"),
  notifyAbove: param.time("0.125rtt", "A port with a longer queue notifies", { allowZero: true }),
  severeAbove: param.time("1rtt", "A port with a longer queue has rates cut to their share at once"),
  minPackets: param.integer(16, "Where `target` holds fewer packets, these three queues grow in proportion"),
  gap: param.time("0.5rtt", "A port notifies a flow once in this time, unless its queue turns severe", {
    allowZero: true,
  }),
  hold: param.time("2rtt", "A port is silent for this long after a pause", { allowZero: true }),
  blameShare: param.number(0.5, "Flows that hold less than this share of the mean backlog are not notified"),
  kp: param.number(0.25, "Proportional gain, per round trip", { max: 16 }),
  ki: param.number(0.25, "Integral gain, per round trip", { max: 16 }),
  maxStep: param.number(0.5, "The PI controller changes the rate by at most this share", { max: 0.99 }),
  increase: param.number(1 / 16, "The rate's first rise in a round with no notification; it doubles each round"),
  minRate: param.rate("0.1%", "The rate is never cut below this"),
  severeCut: param.flag(true, "Obey severe notifications; without it, only the PI controller acts"),
  victimSilence: param.flag(true, "A port whose queue is due to a pause notifies no one"),
  worstPort: param.flag(true, "Count only the backlog at the worst port, not that of the whole path"),
  wholeFlow: param.flag(true, "A port that sees part of a sprayed flow scales its figures to the whole"),
  notifyBy: param.oneOf(["switch", "ack"], "Ports send notifications, or write them into packets for ACKs to echo"),
};
type Settings = Values<typeof params>;

/** The numbers of a notification. */
const SHARE_BPS = 0;
const TARGET_BYTES = 1;
const DELAY_PS = 2;
const SEVERE = 3;
const NUMBERS = 4;

/** A flow's stride follows about this many of its packets. */
const STRIDE_PACKETS = 32;
/** A flow with nothing queued is forgotten after this many times `target`. */
const MEMORY_TARGETS = 64;

/** What a port knows of one flow. */
class Backlog {
  bytes = 0;
  seenPs = 0;
  notifiedPs = Number.NEGATIVE_INFINITY;
  severe = false;
  highestPsn = 0;
  /** The flow sends this many packets for each that comes here: a mean of `strides` steps in sequence number. */
  stride = 1;
  strides = 0;
}

class FaccPort implements PortControl {
  private readonly backlogs = new Map<number, Backlog>();
  private sweepAt = 64;
  /** Of the flows that have packets queued: their number, and the sums of their bytes and of its squares. */
  private flows = 0;
  private bytes = 0;
  private squares = 0;
  private emptyPs = 0;
  private holding = false;
  private heldBytes = 0;
  /** The three queues in bytes, at this rate. */
  private rateBps = 0;
  private notifyBytes = 0;
  private targetBytes = 0;
  private severeBytes = 0;

  constructor(
    private readonly settings: Settings,
    private readonly port: SwitchPort,
    private readonly fabric: FabricFacts,
  ) {}

  onEnqueue(packet: SwitchPacket): void {
    const { settings, port } = this;
    const { nowPs, queueBytes } = port;
    const { flow, wireBytes } = packet;
    const backlog = this.backlogs.get(flow) ?? this.admit(flow);
    this.follow(backlog, packet.psn, nowPs);
    this.change(backlog, wireBytes);

    if (port.rateBps !== this.rateBps) this.scaleTo(port.rateBps);
    // The packet itself is left out: even a lone flow's short last packet has to wait.
    if (queueBytes - wireBytes <= this.notifyBytes) {
      this.holding = false;
      return;
    }
    if (settings.victimSilence && (this.holding || port.paused)) return;
    if (backlog.bytes * this.flows < settings.blameShare * this.bytes) return;
    const seesPart = settings.wholeFlow && !port.facesHost;
    const severe = queueBytes > this.severeBytes && (!seesPart || backlog.strides > 0);
    if (nowPs - backlog.notifiedPs < settings.gap && (!severe || backlog.severe)) return;
    backlog.notifiedPs = nowPs;
    backlog.severe = severe;

    // bytes^2 / squares is the number of flows that really fill the queue: light ones hardly count.
    const share = ((seesPart ? Math.max(1, backlog.stride) : 1) * this.squares) / (this.bytes * this.bytes);
    this.tell(packet, share * this.rateBps, share * this.targetBytes, (queueBytes * BIT_PS) / this.rateBps, severe);
  }

  onDequeue(packet: SwitchPacket): void {
    this.change(this.backlogs.get(packet.flow) as Backlog, -packet.wireBytes);
    if (this.flows === 0) this.emptyPs = this.port.nowPs;
  }

  onPause(paused: boolean): void {
    if (paused) this.port.setTimer(Number.POSITIVE_INFINITY);
    else if (this.settings.hold > 0) this.holdOn();
  }

  /** A queue that shrinks was only left over from the pause. */
  onTimer(): void {
    if (this.holding && this.port.queueBytes < this.heldBytes) this.holdOn();
    else this.holding = false;
  }

  /** A queue of a few packets is too coarse to share out, and one that the port cannot hold is never seen. */
  private scaleTo(rateBps: number): void {
    const { notifyAbove, target, severeAbove, minPackets } = this.settings;
    const wanted = Math.max(rateBps / BIT_PS, (minPackets * this.fabric.mtuBytes) / target);
    const bytesPerPs = Math.min(wanted, this.fabric.queueBytes(rateBps) / 2 / Math.max(target, severeAbove));
    this.rateBps = rateBps;
    this.notifyBytes = notifyAbove * bytesPerPs;
    this.targetBytes = target * bytesPerPs;
    this.severeBytes = severeAbove * bytesPerPs;
  }

  private holdOn(): void {
    this.holding = true;
    this.heldBytes = this.port.queueBytes;
    this.port.setTimer(this.settings.hold);
  }

  private change(backlog: Backlog, bytes: number): void {
    if (backlog.bytes === 0) this.flows++;
    this.squares += bytes * (2 * backlog.bytes + bytes);
    this.bytes += bytes;
    backlog.bytes += bytes;
    if (backlog.bytes === 0) this.flows--;
  }

  /** Once the queue has been empty, packets may have passed unseen, so the step across that time does not count. */
  private follow(backlog: Backlog, psn: number, nowPs: number): void {
    if (backlog.seenPs > this.emptyPs) {
      if (backlog.strides < STRIDE_PACKETS) backlog.strides++;
      backlog.stride += (Math.max(0, psn - backlog.highestPsn) - backlog.stride) / backlog.strides;
    }
    backlog.highestPsn = Math.max(backlog.highestPsn, psn);
    backlog.seenPs = nowPs;
  }

  private admit(flow: number): Backlog {
    const { backlogs } = this;
    if (backlogs.size >= this.sweepAt) {
      const oldPs = this.port.nowPs - MEMORY_TARGETS * this.settings.target;
      for (const [other, { bytes, seenPs }] of backlogs) if (bytes === 0 && seenPs < oldPs) backlogs.delete(other);
      this.sweepAt = 64 + 2 * backlogs.size;
    }
    const backlog = new Backlog();
    backlogs.set(flow, backlog);
    return backlog;
  }

  private tell(packet: SwitchPacket, shareBps: number, targetBytes: number, delayPs: number, severe: boolean): void {
    if (this.settings.notifyBy === "switch") {
      this.port.notify(packet.flow, shareBps, targetBytes, delayPs, severe ? 1 : 0);
      return;
    }
    const { header } = packet;
    if (targetBytes * header.get(DELAY_PS) > header.get(TARGET_BYTES) * delayPs) return;
    header.set(SHARE_BPS, shareBps);
    header.set(TARGET_BYTES, targetBytes);
    header.set(DELAY_PS, delayPs);
    header.set(SEVERE, severe ? 1 : 0);
  }
}

/** Holds its own backlog at a port's target. Flows that share a queue see one delay, so equal backlogs mean equal rates. */
class Facc implements CongestionControl {
  rateBps = 0;
  windowBytes = 0;
  private queuePs: number;
  private lastError = 0;
  private nextIncrease: number;
  /** A round ends with the ACK of the first packet that was sent in it. */
  private roundStartPs = Number.NEGATIVE_INFINITY;
  /** Since the last ACK before the round. */
  private sincePs = 0;
  private lastAckPs = 0;
  private ackedBytes = 0;
  /** Of the round's worst port: the one at which the flow would meet its target at the lowest rate. */
  private targetBytes = Number.POSITIVE_INFINITY;
  private portDelayPs = 1;

  constructor(
    private readonly settings: Settings,
    private readonly path: FlowPath,
  ) {
    this.queuePs = settings.target;
    this.nextIncrease = settings.increase;
    this.setRate(path.lineRateBps);
  }

  onNotification(nowPs: number, numbers: Pick<Notification, "get">): void {
    const shareBps = numbers.get(SHARE_BPS);
    const targetBytes = numbers.get(TARGET_BYTES);
    const delayPs = this.settings.worstPort ? numbers.get(DELAY_PS) : 1;
    if (targetBytes * this.portDelayPs < this.targetBytes * delayPs) {
      this.targetBytes = targetBytes;
      this.portDelayPs = delayPs;
    }
    // A port's `target` is scaled to the fabric, not to this path.
    this.queuePs = (targetBytes * BIT_PS) / shareBps;
    if (numbers.get(SEVERE) === 0 || !this.settings.severeCut || this.rateBps <= shareBps) return;
    this.setRate(shareBps);
    this.lastError = 0;
    this.nextIncrease = this.settings.increase;
    this.startRound(nowPs);
  }

  onAck(nowPs: number, ack: Ack): void {
    const { rttPs } = ack;
    // Time for which the flow had nothing to send says nothing of its rate.
    const gapPs = (this.path.packetBytes * BIT_PS) / this.rateBps;
    if (this.ackedBytes === 0) this.sincePs = Math.max(this.sincePs, nowPs - rttPs - gapPs);
    this.lastAckPs = nowPs;
    this.ackedBytes += ack.bytes;
    if (this.settings.notifyBy === "ack" && ack.header.get(DELAY_PS) > 0) this.onNotification(nowPs, ack.header);
    if (nowPs - rttPs < this.roundStartPs || this.ackedBytes === 0) return;

    if (this.targetBytes === Number.POSITIVE_INFINITY) {
      this.setRate(this.rateBps * (1 + this.nextIncrease));
      this.nextIncrease = Math.min(1, 2 * this.nextIncrease);
      this.lastError = 0;
    } else this.control(nowPs, rttPs);
    this.targetBytes = Number.POSITIVE_INFINITY;
    this.startRound(nowPs);
  }

  /**
   * A lossless network conserves packets: of the D rtt bytes in flight at the delivery rate D, the empty path holds
   * D baseRtt, and the rest are queued. At most D times its own delay can be at the worst port.
   */
  private control(nowPs: number, rttPs: number): void {
    const { kp, ki, maxStep, increase, worstPort } = this.settings;
    const { baseRttPs, packetBytes, mtuBytes } = this.path;
    const bytesPerPs = (this.ackedBytes * packetBytes) / mtuBytes / (nowPs - this.sincePs);
    const queuedPs = worstPort ? Math.min(rttPs - baseRttPs, this.portDelayPs) : rttPs - baseRttPs;
    const error = clamp((bytesPerPs * queuedPs - this.targetBytes) / (bytesPerPs * rttPs), 1);
    this.setRate(this.rateBps * (1 - clamp(kp * (error - this.lastError) + ki * error, maxStep)));
    this.lastError = error;
    this.nextIncrease = increase;
  }

  private startRound(nowPs: number): void {
    this.roundStartPs = nowPs;
    this.sincePs = this.lastAckPs;
    this.ackedBytes = 0;
  }

  /** The window is part of the loop: after a cut it halts the flow until its excess has drained. */
  private setRate(rateBps: number): void {
    const { lineRateBps, baseRttPs, packetBytes, mtuBytes } = this.path;
    this.rateBps = Math.min(lineRateBps, Math.max(this.settings.minRate, rateBps));
    this.windowBytes = (((this.rateBps * (baseRttPs + this.queuePs)) / BIT_PS) * mtuBytes) / packetBytes;
  }
}

function clamp(value: number, most: number): number {
  return Math.max(-most, Math.min(most, value));
}

export default defineCongestionControl({
  name: "facc",
  summary:
    "Switches notify the flows that fill a queue, whose senders hold their backlog by PI control (He et al., 2025)",
  params,
  // An ACK that waited behind data would pass for backlog.
  transport: { ackPriority: "control", ackEvery: 0 },
  network: (settings, fabric) => ({
    repace: true,
    createPort: (port) => new FaccPort(settings, port, fabric),
    ...(settings.notifyBy === "ack" && { headerNumbers: NUMBERS, headerBytes: 2 * NUMBERS }),
  }),
  create: (settings, path) => new Facc(settings, path),
});
