import { type BalancedFlow, type Balancer, BIT_PS, defineBalancer, type Feedback, param, type Values } from "./api.js";

const params = {
  paths: param.integer(256, "Most paths that a flow uses", { min: 1, max: 65_536 }),
  gain: param.number(0.5, "How fast weight leaves a path with more delay than the others; 0 for even spraying", {
    max: 16,
  }),
  recovery: param.number(1 / 16, "Weight that a path regains in a round trip"),
  minWeight: param.number(1 / 64, "No weight falls below this, so data finds a path that has healed", { min: 1e-4 }),
  locate: param.flag(true, "Leave out the wait at the last hop, which no path avoids"),
  header: param.integer(8, "Bytes of the segment routing header, before its segments", { max: 1000 }),
  segment: param.integer(4, "Bytes for each segment: one for every tier of switches above the first", { max: 100 }),
};

/** The mean delay follows about this many packets. */
const MEAN_PACKETS = 32;
/** One sample counts for at most this many round trips, however rarely its path is used. */
const MAX_SAMPLE_RTTS = 4;

/** A path's place in `Libra.state`. */
const WEIGHT = 0;
const CREDIT = 1;
const HEARD_PS = 2;
/** When the first packet left since the path was last heard from; Infinity for none. */
const SENT_PS = 3;
const PER_PATH = 4;

/** Goes round its paths. Each gains its weight, at most 1, in credit, and a packet costs 1. */
class Libra implements Balancer {
  readonly stateBytes: number;
  private path: number;
  private meanDelayPs = 0;
  /** The paths of packets sent before this should have answered by now. */
  private overduePs = 0;
  /** Until the first feedback all weights are 1, and most short flows never need more. */
  private state: Float64Array | undefined = undefined;

  constructor(
    private readonly settings: Values<typeof params>,
    private readonly flow: BalancedFlow,
  ) {
    this.path = flow.random(flow.paths);
    this.stateBytes = 8 + 6 * flow.paths;
  }

  choose(nowPs: number): number {
    const { state } = this;
    for (;;) {
      if (++this.path === this.flow.paths) this.path = 0;
      if (state === undefined) return this.path;
      const at = this.path * PER_PATH;
      state[at + CREDIT] += state[at + WEIGHT];
      if (state[at + CREDIT] < 1) continue;
      state[at + CREDIT] -= 1;
      // A dead or very slow path sends no news, and would take the whole window before a timeout.
      if (state[at + SENT_PS] < this.overduePs)
        state[at + WEIGHT] = Math.max(this.settings.minWeight, state[at + WEIGHT] / 2);
      state[at + SENT_PS] = Math.min(nowPs, state[at + SENT_PS]);
      return this.path;
    }
  }

  /**
   * Per round trip, dw = recovery - gain w x, where x = (d - mean) / (baseRtt + mean) compares the path's
   * queueing delay d with that of all the flow's packets. Delay that every path has cancels out.
   */
  onFeedback(nowPs: number, { path, signal, pathDelayPs, lastHopDelayPs }: Feedback): void {
    const { gain, recovery, minWeight, locate } = this.settings;
    if (gain === 0 || this.flow.paths === 1) return;
    const state = this.state ?? this.start(nowPs);
    const at = path * PER_PATH;
    let weight = state[at + WEIGHT];
    if (signal === "lost" || signal === "trimmed") weight /= 2;
    else {
      const { baseRttPs } = this.flow;
      const delayPs = locate ? pathDelayPs : pathDelayPs + lastHopDelayPs;
      this.meanDelayPs += (delayPs - this.meanDelayPs) / MEAN_PACKETS;
      const excess = (delayPs - this.meanDelayPs) / (baseRttPs + this.meanDelayPs);
      const rtts = Math.min(MAX_SAMPLE_RTTS, (nowPs - state[at + HEARD_PS]) / baseRttPs);
      // Dividing keeps the weight positive, however long the step.
      const change = gain * excess * rtts;
      weight = (weight + recovery * rtts) * (change > 0 ? 1 / (1 + change) : 1 - change);
      if (weight < minWeight) state[at + CREDIT] = Math.min(state[at + CREDIT], -minWeight * this.roundsIn(delayPs));
      this.overduePs = nowPs - 2 * (baseRttPs + this.meanDelayPs + lastHopDelayPs);
      state[at + SENT_PS] = Number.POSITIVE_INFINITY;
    }
    state[at + WEIGHT] = Math.min(1, Math.max(minWeight, weight));
    state[at + HEARD_PS] = nowPs;
  }

  /** A path that even the least weight overloads rests for this many rounds, while its queue drains. */
  private roundsIn(delayPs: number): number {
    const { lineRateBps, packetBytes, paths } = this.flow;
    return (delayPs * lineRateBps) / (BIT_PS * packetBytes * paths);
  }

  /** Credits start apart, or flows would all return to a weak path at the same moment. */
  private start(nowPs: number): Float64Array {
    const state = new Float64Array(this.flow.paths * PER_PATH);
    for (let at = 0; at < state.length; at += PER_PATH) {
      state[at + WEIGHT] = 1;
      state[at + CREDIT] = this.flow.random(256) / 256;
      state[at + HEARD_PS] = nowPs;
      state[at + SENT_PS] = Number.POSITIVE_INFINITY;
    }
    this.state = state;
    return state;
  }
}

export default defineBalancer({
  name: "libra",
  summary: "Weighted round-robin over source routes, led by each path's queueing delay (Wang et al., ICNP 2025)",
  params,
  transport: { ackEvery: 0 },
  network: ({ paths, header, segment }, { longestPathSwitches }) => ({
    sourceRoutes: paths,
    queueDelays: true,
    headerBytes: header + segment * Math.max(1, Math.floor(longestPathSwitches / 2)),
  }),
  flowEngine: {
    split: "by-rate",
    pathCount: "paths",
    feedbackGain: "gain",
    uses: ["header", "segment"],
    needsPackets: ["minWeight", "recovery"],
  },
  create: (settings, flow) => new Libra(settings, flow),
});
