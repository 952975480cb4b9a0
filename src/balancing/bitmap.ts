import { type BalancedFlow, type Balancer, defineBalancer, type Feedback } from "./api.js";
import { entropiesParam, Spray } from "./spray.js";

const MAX_PENALTY = 15;
const PENALTIES = { good: 0, marked: 1, trimmed: 4, lost: MAX_PENALTY };

/** Sprays, but steps past values that have a penalty. */
export class Bitmap implements Balancer {
  readonly stateBytes: number;
  private readonly spray: Spray;
  private penalties: Uint8Array | undefined = undefined;

  constructor(
    private readonly entropies: number,
    flow: BalancedFlow,
  ) {
    this.spray = new Spray(entropies, flow);
    this.stateBytes = this.spray.stateBytes + entropies / 2;
  }

  choose(): number {
    const { penalties, spray } = this;
    let value = spray.choose();
    if (penalties === undefined || penalties[value] === 0) return value;
    // Only the first that is passed over is forgiven a step.
    penalties[value]--;
    for (let skips = 0; skips < this.entropies; skips++) {
      value = spray.choose();
      if (penalties[value] === 0) break;
    }
    return value;
  }

  onFeedback(_nowPs: number, { path, signal }: Feedback): void {
    if (signal === "good") return;
    this.penalties ??= new Uint8Array(this.entropies);
    this.penalties[path] = Math.min(MAX_PENALTY, this.penalties[path] + PENALTIES[signal]);
  }
}

export const bitmapParams = { entropies: entropiesParam(64) };

export default defineBalancer({
  name: "bitmap",
  summary: "Sprays, and skips entropy values that were lately marked, trimmed or lost",
  params: bitmapParams,
  flowEngine: { split: "by-rate", pathCount: "entropies" },
  create: ({ entropies }, flow) => new Bitmap(entropies, flow),
});
