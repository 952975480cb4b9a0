import {
  BIT_PS,
  type CongestionControl,
  defineCongestionControl,
  type FlowPath,
  type Notification,
  type PortControl,
  param,
  type SwitchPacket,
  type SwitchPort,
  type Values,
} from "./api.js";

/** In a short queue the three thresholds keep their proportions, with `floorAbove` at 0.8 of it. */
const shareOfQueue = (us: number) => ({
  defaultAtMost: ({ queuePs }: { queuePs: number }) => (0.8 * queuePs * us) / 52.8,
});

// The published settings for 100 Gb/s. Queues are given as the time that they take to send: 24 us is 300 KB.
const params = {
  period: param.time("max(40us, 2rtt)", "How often a port works out its fair rate and sends it", {
    defaultAtMost: ({ baseRttPs, queuePs }) => Math.max(2 * baseRttPs, 0.6 * queuePs),
  }),
  target: param.time("max(24us, 1.2rtt)", "The queue Qref that a port aims for", shareOfQueue(24)),
  halveAbove: param.time(
    "max(48us, 2.4rtt)",
    "Qmid: a queue that grows by this much in a period halves the rate",
    shareOfQueue(48),
  ),
  floorAbove: param.time(
    "max(52.8us, 2.64rtt)",
    "Qmax: a queue this long sets the rate to its least",
    shareOfQueue(52.8),
  ),
  alpha: param.number(0.45, "Gain on the queue's distance from the target", { max: 100 }),
  beta: param.number(2.25, "Gain on the queue's growth", { max: 100 }),
  minShare: param.number(0.001, "The least fair rate, as a share of the port's", { min: 1e-6 }),
  recovery: param.time("max(100us, 5rtt)", "A sender doubles its rate after each such time without feedback", {
    defaultAtMost: ({ baseRttPs, queuePs }) => Math.max(5 * baseRttPs, 1.5 * queuePs),
  }),
};
type Settings = Values<typeof params>;

/** The paper counts rate in 10 Mb/s and queues in 600 B, so a gain of 1 turns 480 us of queue into 100 Gb/s. */
const GAIN_PERIODS = 480 / 40;

/** The numbers of a notification. */
const RATE_BPS = 0;
const PORT = 1;

class RoccPort implements PortControl {
  /** The packets that each flow has in the queue. */
  private readonly queued = new Map<number, number>();
  /** The fair rate, as a share of the port's. */
  private share = 1;
  private lastQueuePs = 0;
  private running = false;

  constructor(
    private readonly settings: Settings,
    private readonly port: SwitchPort,
  ) {}

  onEnqueue({ flow }: SwitchPacket): void {
    this.queued.set(flow, (this.queued.get(flow) ?? 0) + 1);
    if (this.running) return;
    this.running = true;
    this.port.setTimer(this.settings.period - (this.port.nowPs % this.settings.period));
  }

  onDequeue({ flow }: SwitchPacket): void {
    const left = (this.queued.get(flow) as number) - 1;
    if (left === 0) this.queued.delete(flow);
    else this.queued.set(flow, left);
  }

  /** An empty port at its full rate would stay as it is, so its timer rests. */
  onTimer(): void {
    const { port, settings } = this;
    const queuePs = (port.queueBytes * BIT_PS) / port.rateBps;
    this.share = Math.min(1, Math.max(settings.minShare, this.nextShare(queuePs)));
    this.lastQueuePs = queuePs;
    for (const flow of this.queued.keys()) port.notify(flow, this.share * port.rateBps, port.id);
    this.running = queuePs > 0 || this.share < 1;
    if (this.running) port.setTimer(settings.period);
  }

  /** The loop's gain grows with the number of flows, so the gains halve with the fair rate, five times at most. */
  private nextShare(queuePs: number): number {
    const { period, target, halveAbove, floorAbove, alpha, beta } = this.settings;
    const growthPs = queuePs - this.lastQueuePs;
    if (this.share > 1 / 8 && queuePs >= floorAbove) return 0;
    if (this.share > 1 / 8 && growthPs >= halveAbove) return this.share / 2;
    let divisor = 1;
    while (divisor < 32 && 2 * divisor * this.share < 1) divisor *= 2;
    return this.share - (alpha * (queuePs - target) + beta * growthPs) / (divisor * GAIN_PERIODS * period);
  }
}

class Rocc implements CongestionControl {
  rateBps: number;
  readonly windowBytes = Number.POSITIVE_INFINITY;
  wakePs = Number.POSITIVE_INFINITY;
  private obeyedPort = -1;

  constructor(
    private readonly settings: Settings,
    private readonly path: FlowPath,
  ) {
    this.rateBps = path.lineRateBps;
  }

  beforeSend(nowPs: number): void {
    while (this.wakePs <= nowPs) this.setRate(2 * this.rateBps, this.wakePs);
  }

  onNotification(nowPs: number, numbers: Notification): void {
    this.beforeSend(nowPs);
    if (numbers.get(RATE_BPS) > this.rateBps && numbers.get(PORT) !== this.obeyedPort) return;
    this.obeyedPort = numbers.get(PORT);
    this.setRate(numbers.get(RATE_BPS), nowPs);
  }

  private setRate(rateBps: number, atPs: number): void {
    const { lineRateBps } = this.path;
    this.rateBps = Math.max(1, Math.min(lineRateBps, rateBps));
    this.wakePs = this.rateBps < lineRateBps ? atPs + this.settings.recovery : Number.POSITIVE_INFINITY;
  }
}

export default defineCongestionControl({
  name: "rocc",
  summary: "Each port works out a fair rate by PI control and sends it to its flows (Taheri et al., CoNEXT 2020)",
  params,
  network(settings, { longestQueuePs }) {
    if (settings.target > longestQueuePs) {
      throw new RangeError(
        `target can never be reached: a full queue takes ${(longestQueuePs / 1e6).toFixed(1)} us to send. Lower it, or give the switches more room`,
      );
    }
    return { repace: true, createPort: (port) => new RoccPort(settings, port) };
  },
  create: (settings, path) => new Rocc(settings, path),
});
