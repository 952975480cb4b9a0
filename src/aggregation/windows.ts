/** Congestion control of aggregation. A tenant's server keeps its window, in fragments. */

/** What the server saw in one round trip. */
export interface Round {
  fragments: number;
  marked: number;
  collided: number;
  /** Those that were complete soon after their grant. */
  prompt: number;
}

export interface WindowRule {
  /** The most fragments that may be open, and the most of those that may try a switch. */
  readonly window: number;
  readonly tries: number;
  /** Before each buffer. */
  begin(isIna: boolean): void;
  onRound(round: Readonly<Round>): void;
  /** At most once a round. */
  onResend(): void;
}

/** In fragments. */
export interface WindowLimits {
  readonly most: number;
  readonly firstIna: number;
  readonly firstPs: number;
  readonly increase: number;
}

export class FixedWindow implements WindowRule {
  readonly tries = Number.POSITIVE_INFINITY;

  constructor(readonly window: number) {}

  begin(): void {}
  onRound(): void {}
  onResend(): void {}
}

/** Doubles until the first sign of congestion, and then grows by a step in each round without marks. */
abstract class AdaptiveWindow implements WindowRule {
  window = 0;
  tries = Number.POSITIVE_INFINITY;
  protected isIna = false;
  /** The share of fragments that were marked, averaged with a gain of 1/8. */
  protected alpha = 1;
  private isStarting = true;

  constructor(private readonly limits: WindowLimits) {}

  begin(isIna: boolean): void {
    this.isIna = isIna;
    if (this.window === 0) this.resize(isIna ? this.limits.firstIna : this.limits.firstPs);
  }

  onRound({ fragments, marked }: Readonly<Round>): void {
    this.alpha += (marked / fragments - this.alpha) / 8;
    if (marked > 0) this.cut(this.share());
    else this.resize(this.window + (this.isStarting ? this.window : this.limits.increase));
  }

  onResend(): void {
    this.cut(1 / 2);
  }

  /** Of the window, to give up after marks. */
  protected abstract share(): number;

  protected get least(): number {
    return 1;
  }

  private cut(share: number): void {
    this.isStarting = false;
    this.resize(this.window * (1 - share));
  }

  private resize(window: number): void {
    this.window = Math.min(this.limits.most, Math.max(this.least, window));
  }
}

export class AtpWindow extends AdaptiveWindow {
  protected share(): number {
    return 1 / 2;
  }
}

/** A2TP's window on the link, and its second window on the switch's memory. */
export class A2tpWindow extends AdaptiveWindow {
  private beta = 0;
  /** Low for a job with stragglers, which therefore gives up more slots. */
  private gamma = 1;

  override onRound(round: Readonly<Round>): void {
    const tries = Math.min(this.tries, this.window);
    super.onRound(round);
    this.beta += (Math.min(1, round.collided / tries) - this.beta) / 8;
    this.gamma += (round.prompt / round.fragments - this.gamma) / 64;
    const isCrowded = round.collided > 0 && this.beta > 0.1;
    // Until its first collision, the second window follows the first.
    if (!isCrowded && this.tries === Number.POSITIVE_INFINITY) return;
    const next = isCrowded ? tries * (1 - pow(this.beta - 0.1, this.gamma) / 1.9) : tries + 1;
    this.tries = Math.max(1, Math.min(this.window, next));
  }

  protected share(): number {
    return this.alpha / 2;
  }
}

/** An INA job cuts `priority` times less than a PS job, unless nearly all its fragments are marked. */
export class InaAwareWindow extends AdaptiveWindow {
  constructor(
    limits: WindowLimits,
    private readonly priority: number,
    private readonly psFloor: number,
  ) {
    super(limits);
  }

  protected share(): number {
    return this.alpha / (this.isIna && this.alpha <= 0.9 ? 2 * this.priority : 2);
  }

  protected override get least(): number {
    return this.isIna ? 1 : this.psFloor;
  }
}

/** `base` to a power from 0 to 1, by square roots, which are the same on every engine. */
function pow(base: number, exponent: number): number {
  let result = 1;
  for (let bit = 0, root = base, rest = exponent; bit < 24; bit++, root = Math.sqrt(root)) {
    if (rest >= 1) result *= root;
    rest = 2 * (rest % 1);
  }
  return result;
}
