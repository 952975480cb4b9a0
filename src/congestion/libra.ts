import {
  type Ack,
  BIT_PS,
  type CongestionControl,
  defineCongestionControl,
  type FlowPath,
  param,
  type Values,
} from "./api.js";

const params = {
  window: param.bytes("1.5bdp", "The first and largest window"),
  target: param.time("0.5rtt", "Queueing delay that all paths may share"),
  gain: param.number(0.5, "The share of its error that the window corrects in a round trip"),
  additiveIncrease: param.bytes("0.03bdp", "Added to the largest window each round trip; smaller ones get less", {
    allowZero: true,
  }),
  locate: param.flag(true, "React only to delay that no path avoids; without it, to each packet's whole delay"),
};

/** The window may fall to this share of a packet. */
const MIN_PACKETS = 1 / 64;

/** Its window follows the delay that all paths share. The rest is the balancer's business. */
class Libra implements CongestionControl {
  rateBps: number;
  windowBytes: number;
  private readonly maxBytes: number;
  /** The window at the latest ACK. */
  private answeredBytes: number;
  private sharedPs = 0;
  /** The least delay between switches in this half of a round trip, and in the one before. */
  private leastPs = 0;
  private leastBeforePs = 0;
  private halfEndsPs = 0;

  constructor(
    private readonly settings: Values<typeof params>,
    private readonly path: FlowPath,
  ) {
    this.rateBps = path.lineRateBps;
    this.maxBytes = Math.max(path.mtuBytes, Math.min(settings.window, Number.MAX_SAFE_INTEGER));
    this.windowBytes = this.maxBytes;
    this.answeredBytes = this.maxBytes;
  }

  /**
   * Per round trip, dW = gain W ((baseRtt + target) / (baseRtt + shared) - 1) + increase sqrt(W / window). The root
   * favours small windows, which makes shares even, yet lets a thousand flows fit one link.
   */
  onAck(nowPs: number, { bytes, pathDelayPs, lastHopDelayPs }: Ack): void {
    const { target, gain, additiveIncrease, locate } = this.settings;
    const { baseRttPs, mtuBytes } = this.path;
    this.sharedPs = lastHopDelayPs + (locate ? this.leastDelayPs(nowPs, pathDelayPs) : pathDelayPs);
    const error = (baseRttPs + target) / (baseRttPs + this.sharedPs) - 1;
    const rounds = Math.min(1, bytes / this.windowBytes);
    const increase = additiveIncrease * Math.sqrt(this.windowBytes / this.maxBytes);
    // Below one packet a flow is heard from less than once a round trip, so an idle path must count for more.
    if (this.windowBytes < mtuBytes && this.sharedPs === 0) this.setWindow(2 * this.windowBytes);
    else this.setWindow(this.windowBytes + rounds * (gain * this.windowBytes * error + increase));
    this.answeredBytes = this.windowBytes;
  }

  /** A full queue cannot show how far it is overloaded. */
  onTrim(_nowPs: number, _nack: Ack, atLastHop: boolean): void {
    if (atLastHop || !this.settings.locate || this.sharedPs > this.settings.target) this.giveUpPacket();
  }

  /**
   * Nothing says where a packet was dropped, and an outage takes a whole window. So all the losses between two ACKs take
   * at most half of it. If a path was at fault, it is back within a few round trips.
   */
  onLoss(_nowPs: number, _cause: string, isSameOutage?: boolean): void {
    if (isSameOutage) return;
    if (2 * (this.windowBytes - this.path.mtuBytes) >= this.answeredBytes) this.giveUpPacket();
    else this.setWindow(Math.min(this.windowBytes, this.answeredBytes / 2));
  }

  private giveUpPacket(): void {
    this.setWindow(Math.max(this.windowBytes - this.path.mtuBytes, this.windowBytes / 2));
  }

  private leastDelayPs(nowPs: number, delayPs: number): number {
    if (nowPs >= this.halfEndsPs) {
      const halfPs = this.path.baseRttPs / 2;
      this.leastBeforePs = nowPs < this.halfEndsPs + halfPs ? this.leastPs : delayPs;
      this.leastPs = delayPs;
      this.halfEndsPs = nowPs + halfPs;
    } else if (delayPs < this.leastPs) this.leastPs = delayPs;
    return Math.min(this.leastPs, this.leastBeforePs);
  }

  /** A window below one packet is kept by pacing. */
  private setWindow(bytes: number): void {
    const { mtuBytes, packetBytes, baseRttPs, lineRateBps } = this.path;
    this.windowBytes = Math.min(this.maxBytes, Math.max(MIN_PACKETS * mtuBytes, bytes));
    const packets = this.windowBytes / mtuBytes;
    const pacedBps = (packets * packetBytes * BIT_PS) / (baseRttPs + this.settings.target);
    this.rateBps = packets >= 1 ? lineRateBps : Math.max(1, pacedBps);
  }
}

export default defineCongestionControl({
  name: "libra",
  summary: "Slows down only for congestion that every path shares (Wang et al., ICNP 2025)",
  params,
  // With a target of its own, a flow from nearby would be starved by those from afar.
  transport: { balancing: "libra", ackPriority: "control", ackEvery: 0, baseRtt: "longest" },
  // Below one packet, a rate that applied only from the next packet would act a whole gap late, and queues would swing.
  network: () => ({ queueDelays: true, repace: true }),
  flowEngine: { limits: ["window"] },
  create: (settings, path) => new Libra(settings, path),
});
