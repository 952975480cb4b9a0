import { type Balancer, defineBalancer, type Feedback } from "./api.js";
import { Bitmap, bitmapParams } from "./bitmap.js";

class Mixed implements Balancer {
  private readonly good: number[] = [];

  constructor(private readonly bitmap: Bitmap) {}

  get stateBytes(): number {
    return this.bitmap.stateBytes + 2 * this.good.length;
  }

  choose(): number {
    return this.good.shift() ?? this.bitmap.choose();
  }

  onFeedback(nowPs: number, feedback: Feedback): void {
    if (feedback.signal === "good") this.good.push(feedback.path);
    else this.bitmap.onFeedback(nowPs, feedback);
  }
}

export default defineBalancer({
  name: "mixed",
  summary:
    "Reuses entropy values that came back unmarked, and otherwise asks bitmap; htsim's default for Ultra Ethernet",
  params: bitmapParams,
  flowEngine: { split: "by-rate", pathCount: "entropies" },
  create: ({ entropies }, flow) => new Mixed(new Bitmap(entropies, flow)),
});
