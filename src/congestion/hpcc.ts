import {
  type Ack,
  BIT_PS,
  type CongestionControl,
  type Departure,
  defineCongestionControl,
  type FlowPath,
  param,
  RateBasedControl,
  rateParams,
  type Values,
} from "./api.js";

const params = {
  targetUtilization: param.number(0.95, "Utilisation eta that it holds the busiest link at", { min: 0.01, max: 2 }),
  additiveIncrease: param.rate("0.04%", "Added to the rate in every update", { allowZero: true }),
  maxStage: param.integer(0, "Additive increases before a multiplicative one"),
  fastReact: param.flag(true, "React to every ACK, not once a round trip"),
  sampleFeedback: param.flag(false, "Within a round trip, ignore hops that have no queue"),
  ratePerHop: param.flag(false, "Keep a rate for each hop, and send at the lowest"),
  hops: param.integer(0, "Hop records that a packet has room for; 0 for as many as the longest path needs", {
    max: 22,
  }),
  byteUnit: param.integer(1, "Switches round their count of sent bytes down to a multiple of this", { min: 1 }),
  queueUnit: param.integer(1, "Switches round their queue down to a multiple of this many bytes", { min: 1 }),
  ...rateParams("1bdp"),
};

/** The header is a count of hops, then these five numbers for each. */
const TIME_PS = 0;
const SENT_BYTES = 1;
const QUEUE_BYTES = 2;
const RATE_BPS = 3;
const PORT = 4;
const PER_HOP = 5;

class Hpcc extends RateBasedControl implements CongestionControl {
  private referenceBps: number;
  private utilization = 1;
  private stage = 0;
  /** The round ends with the first ACK beyond this. */
  private roundEndBytes = -1;
  /** The last record from each port, those of the first path in its order. */
  private readonly previous: number[] = [];
  private otherPorts: Map<number, number> | undefined = undefined;
  /** With `ratePerHop`, by record. */
  private hopStates: { utilization: number; referenceBps: number; stage: number }[] | undefined = undefined;
  private lowestBps = 0;
  /** A queue of this many bytes counts as 1 on a link at line rate. */
  private readonly fullQueueBytes: number;

  constructor(
    private readonly settings: Values<typeof params>,
    path: FlowPath,
  ) {
    super(settings, path);
    this.referenceBps = path.lineRateBps;
    this.fullQueueBytes = Number.isFinite(settings.window) ? settings.window : path.bdpBytes;
  }

  onAck(_nowPs: number, ack: Ack): void {
    if (this.roundEndBytes < 0) {
      const { header } = ack;
      for (let i = 0; i < header.get(0) * PER_HOP; i++) this.previous.push(header.get(1 + i));
      this.roundEndBytes = ack.sentBytes;
      return;
    }
    const { fastReact, targetUtilization, maxStage, additiveIncrease, ratePerHop } = this.settings;
    const endsRound = ack.ackedBytes > this.roundEndBytes;
    if (!(endsRound || fastReact) || !this.measure(ack, endsRound)) return;

    const load = this.utilization / targetUtilization;
    const multiply = load >= 1 || this.stage >= maxStage;
    const wholePathBps = (multiply ? this.referenceBps / load : this.referenceBps) + additiveIncrease;
    this.setRate(ratePerHop ? this.lowestBps : wholePathBps);
    if (!endsRound) return;
    this.referenceBps = this.rateBps;
    this.stage = multiply ? 0 : this.stage + 1;
    this.roundEndBytes = ack.sentBytes;
  }

  /** Averages the busiest hop's u = txRate / B + queue / (B T) over one round trip T. False if no hop had news. */
  private measure({ header }: Ack, endsRound: boolean): boolean {
    const { previous } = this;
    const { lineRateBps, baseRttPs } = this.path;
    const skipIdle = this.settings.sampleFeedback && !endsRound;
    const { ratePerHop } = this.settings;
    this.lowestBps = lineRateBps;
    let worst = -1;
    let worstIntervalPs = 0;
    for (let hop = 0, end = header.get(0) * PER_HOP; hop < end; hop += PER_HOP) {
      const last = previous[hop + PORT] === header.get(1 + hop + PORT) ? hop : this.findRecord(header, hop);
      const queueBytes = header.get(1 + hop + QUEUE_BYTES);
      const timePs = header.get(1 + hop + TIME_PS);
      const intervalPs = timePs - previous[last + TIME_PS];
      if (intervalPs <= 0 || (skipIdle && queueBytes === 0)) {
        if (ratePerHop) this.lowestBps = Math.min(this.lowestBps, this.hopState(last).referenceBps);
        continue;
      }
      const sentBytes = header.get(1 + hop + SENT_BYTES);
      const txRateBps = ((sentBytes - previous[last + SENT_BYTES]) * BIT_PS) / intervalPs;
      const standingBytes = Math.min(queueBytes, previous[last + QUEUE_BYTES]);
      const u = (txRateBps + (standingBytes * lineRateBps) / this.fullQueueBytes) / header.get(1 + hop + RATE_BPS);
      if (ratePerHop) this.lowestBps = Math.min(this.lowestBps, this.hopRateBps(last, u, intervalPs, endsRound));
      if (u > worst) {
        worst = u;
        worstIntervalPs = intervalPs;
      }
      previous[last + TIME_PS] = timePs;
      previous[last + SENT_BYTES] = sentBytes;
      previous[last + QUEUE_BYTES] = queueBytes;
    }
    if (worst < 0) return false;
    const weight = Math.min(1, worstIntervalPs / baseRttPs);
    this.utilization += weight * (worst - this.utilization);
    return true;
  }

  private hopState(record: number) {
    this.hopStates ??= [];
    this.hopStates[record / PER_HOP] ??= { utilization: 1, referenceBps: this.path.lineRateBps, stage: 0 };
    return this.hopStates[record / PER_HOP];
  }

  /** The flow's rules, applied to one hop's own utilisation, reference rate and stage. */
  private hopRateBps(record: number, u: number, intervalPs: number, endsRound: boolean): number {
    const { targetUtilization, maxStage, additiveIncrease, minRate } = this.settings;
    const state = this.hopState(record);
    state.utilization += Math.min(1, intervalPs / this.path.baseRttPs) * (u - state.utilization);
    const load = state.utilization / targetUtilization;
    const multiply = load >= 1 || state.stage >= maxStage;
    const wantedBps = (multiply ? state.referenceBps / load : state.referenceBps) + additiveIncrease;
    const rateBps = Math.min(this.path.lineRateBps, Math.max(minRate, wantedBps));
    if (endsRound) {
      state.referenceBps = rateBps;
      state.stage = multiply ? 0 : state.stage + 1;
    }
    return rateBps;
  }

  /** Off the first path. A port's first record only starts its history. */
  private findRecord(header: Ack["header"], hop: number): number {
    const port = header.get(1 + hop + PORT);
    this.otherPorts ??= new Map();
    if (!this.otherPorts.has(port)) {
      this.otherPorts.set(port, this.previous.length);
      for (let i = 0; i < PER_HOP; i++) this.previous.push(header.get(1 + hop + i));
    }
    return this.otherPorts.get(port) as number;
  }
}

export default defineCongestionControl({
  name: "hpcc",
  summary: "Sets rate and window from per-hop telemetry (Li et al., SIGCOMM 2019)",
  params,
  // Its window has no room for packets whose ACK is held back.
  transport: { ackEvery: 0 },
  network({ hops, byteUnit, queueUnit }, { longestPathSwitches }) {
    if (hops > 0 && hops < longestPathSwitches) {
      throw new RangeError(`hops is ${hops}, but the longest path has ${longestPathSwitches} switches`);
    }
    return {
      headerBytes: 2 + 8 * (hops || longestPathSwitches),
      headerNumbers: 1 + PER_HOP * longestPathSwitches,
      repace: true,
      onDeparture({ header, nowPs, sentBytes, queueBytes, rateBps, port }: Departure) {
        const count = header.get(0);
        // A detour round a fault can be longer than any healthy path.
        if (count === longestPathSwitches) return;
        const hop = 1 + count * PER_HOP;
        header.set(0, count + 1);
        header.set(hop + TIME_PS, nowPs);
        header.set(hop + SENT_BYTES, Math.floor(sentBytes / byteUnit) * byteUnit);
        header.set(hop + QUEUE_BYTES, Math.floor(queueBytes / queueUnit) * queueUnit);
        header.set(hop + RATE_BPS, rateBps);
        header.set(hop + PORT, port);
      },
    };
  },
  flowEngine: { limits: ["window"], uses: ["hops"], needsPackets: ["targetUtilization"] },
  create: (settings, path) => new Hpcc(settings, path),
});
