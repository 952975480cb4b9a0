import { mix32 } from "../base/random.js";

/** The wait grows with the silence, so an outage costs few probes, and its end is noticed at most this share late. */
const SHARE_OF_SILENCE = 1 / 8;

/** After more timeouts in a row than this, one packet is enough to find out when a silence ends. */
export const WHOLE_RESENDS = 6;

/** When a sender stops trying. */
export interface RetryLimits {
  readonly giveUpPs: number;
  readonly retries: number;
}

/** A sender's timeouts since it last had an answer. It exists from the first of them. */
export class BackOff {
  retries = 0;
  private silentPs = 0;

  /** `sender` is any number that tells it from the others. */
  constructor(
    private readonly sincePs: number,
    private readonly sender: number,
  ) {}

  onTimeout(nowPs: number): void {
    this.retries++;
    this.silentPs = nowPs - this.sincePs;
  }

  /** Up to half as long again, by a hash, so that senders fall out of step with each other and with a flapping link. */
  waitPs(timeoutPs: number): number {
    const jitter = (mix32(mix32(this.sender + (this.sincePs % 2 ** 30)) + this.retries) >>> 1) / 2 ** 32;
    return Math.round(Math.max(timeoutPs, SHARE_OF_SILENCE * this.silentPs) * (1 + jitter));
  }

  exceeds({ giveUpPs, retries }: RetryLimits): boolean {
    return this.silentPs > giveUpPs || this.retries > retries;
  }
}
