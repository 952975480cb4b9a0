import { type BalancedFlow, type Balancer, defineBalancer, param } from "./api.js";

export function entropiesParam(fallback: number) {
  return param.integer(fallback, "Entropy values that a flow uses; switches hash them to paths", {
    min: 1,
    max: 65_536,
  });
}

/** Takes each entropy value once a round, from a new start every round. */
export class Spray implements Balancer {
  readonly stateBytes = 4;
  private value = 0;
  private left = 0;

  constructor(
    private readonly entropies: number,
    private readonly flow: BalancedFlow,
  ) {}

  choose(): number {
    if (this.left === 0) {
      this.left = this.entropies;
      this.value = this.flow.random(this.entropies);
    }
    this.left--;
    if (++this.value === this.entropies) this.value = 0;
    return this.value;
  }
}

export default defineBalancer({
  name: "spray",
  summary: "Another entropy value for every packet, with no feedback",
  params: { entropies: entropiesParam(65_536) },
  flowEngine: { pathCount: "entropies" },
  create: ({ entropies }, flow) => new Spray(entropies, flow),
});
