import {
  type Ack,
  type CongestionControl,
  defineCongestionControl,
  type FlowPath,
  param,
  RateBasedControl,
  rateParams,
  type Values,
} from "./api.js";

// The periods of HPCC's evaluation hold up to a round trip of 16 us, and stretch with it beyond.
const params = {
  gain: param.number(1 / 256, "Weight g of each period in alpha"),
  alphaPeriod: param.time("max(1us, 0.0625rtt)", "How often alpha is updated"),
  cutPeriod: param.time("max(4us, 0.25rtt)", "The rate is cut at most once in this time"),
  increasePeriod: param.time("max(300us, 18.75rtt)", "Time without a cut before each increase"),
  fastRecoverySteps: param.integer(1, "Increases that only return towards the target rate"),
  additiveIncrease: param.rate("0.02%", "Added to the target rate in the next increase", { allowZero: true }),
  hyperIncrease: param.rate("0.2%", "Added to the target rate in all later increases", { allowZero: true }),
  clampTarget: param.flag(false, "Every cut lowers the target rate, not only the first after an increase"),
  notifyBy: param.oneOf(["cnp", "ack"], "How receivers report marks"),
  cnpInterval: param.time("4us", "A receiver sends at most one CNP per flow in this time", { allowZero: true }),
  ...rateParams("unlimited"),
};

const NEVER = Number.POSITIVE_INFINITY;

/** Its three timers have no events: they catch up whenever the flow acts. None runs before the first notification. */
class Dcqcn extends RateBasedControl implements CongestionControl {
  private targetBps: number;
  private alpha = 1;
  private stage = 0;
  private notifiedForAlpha = false;
  private firstCutPs = NEVER;
  private alphaPs = NEVER;
  private cutPs = NEVER;
  private increasePs = NEVER;

  constructor(
    private readonly settings: Values<typeof params>,
    path: FlowPath,
  ) {
    super(settings, path);
    this.targetBps = path.lineRateBps;
  }

  beforeSend(nowPs: number): void {
    while (this.cutPs <= nowPs || this.increasePs <= nowPs) {
      if (this.increasePs <= this.cutPs) this.increase();
      else this.cut();
    }
  }

  onAck(nowPs: number, ack: Ack): void {
    if (ack.marked && this.settings.notifyBy === "ack") this.onNotification(nowPs);
    else this.beforeSend(nowPs);
  }

  onNotification(nowPs: number): void {
    const { alphaPeriod, cutPeriod } = this.settings;
    if (this.firstCutPs === NEVER) {
      this.alphaPs = nowPs + alphaPeriod;
      this.firstCutPs = nowPs + cutPeriod;
    } else {
      this.beforeSend(nowPs);
      this.updateAlpha(nowPs);
      this.notifiedForAlpha = true;
    }
    this.cutPs = this.firstCutPs + cutPeriod * (Math.floor((nowPs - this.firstCutPs) / cutPeriod) + 1);
  }

  /** Each period, alpha = (1 - g) alpha, plus g if a notification came in it. */
  private updateAlpha(untilPs: number): void {
    if (this.alphaPs > untilPs) return;
    const { gain, alphaPeriod } = this.settings;
    const quietPeriods = Math.floor((untilPs - this.alphaPs) / alphaPeriod);
    this.alpha = ((1 - gain) * this.alpha + (this.notifiedForAlpha ? gain : 0)) * power(1 - gain, quietPeriods);
    this.notifiedForAlpha = false;
    this.alphaPs += (quietPeriods + 1) * alphaPeriod;
  }

  private cut(): void {
    this.updateAlpha(this.cutPs);
    if (this.stage > 0 || this.settings.clampTarget) this.targetBps = this.rateBps;
    this.setRate(this.rateBps * (1 - this.alpha / 2));
    this.stage = 0;
    this.increasePs = this.cutPs + this.settings.increasePeriod;
    this.cutPs = NEVER;
  }

  private increase(): void {
    const { fastRecoverySteps, additiveIncrease, hyperIncrease, increasePeriod } = this.settings;
    const { lineRateBps } = this.path;
    if (this.stage >= fastRecoverySteps) {
      const stepBps = this.stage === fastRecoverySteps ? additiveIncrease : hyperIncrease;
      this.targetBps = Math.min(lineRateBps, this.targetBps + stepBps);
    }
    this.setRate(Math.ceil((this.rateBps + this.targetBps) / 2));
    this.stage++;
    this.increasePs = this.rateBps < lineRateBps ? this.increasePs + increasePeriod : NEVER;
  }
}

/** By squaring: unlike `Math.pow`, it gives the same bits in every JavaScript engine. */
function power(base: number, exponent: number): number {
  let result = 1;
  for (let rest = exponent, square = base; rest > 0; rest = Math.floor(rest / 2), square *= square) {
    if (rest % 2 === 1) result *= square;
  }
  return result;
}

export default defineCongestionControl({
  name: "dcqcn",
  summary: "Cuts the rate on ECN marks and recovers by timers, as RoCE adapters do (Zhu et al., SIGCOMM 2015)",
  params,
  network: ({ notifyBy, cnpInterval }) => (notifyBy === "cnp" ? { notificationIntervalPs: cnpInterval } : {}),
  create: (settings, path) => new Dcqcn(settings, path),
});
