import type { Collective } from "../ranks/schedule.js";
import { dissemination, exchange, star } from "./direct.js";
import { halvingDoubling } from "./halving-doubling.js";
import { chain, hierarchical, ringAllReduce, roundRing } from "./ring.js";
import { oneStrand, type Part, type Strand } from "./steps.js";
import { doubleTree } from "./tree.js";

/** Each collective's algorithms, the default first. */
export const ALGORITHMS: Readonly<Record<Collective, Readonly<Record<string, (part: Part) => Strand[]>>>> = {
  "all-reduce": {
    ring: (part) => oneStrand(ringAllReduce(part)),
    "halving-doubling": (part) => oneStrand(halvingDoubling(part, "all-reduce")),
    tree: (part) => doubleTree(part, "all-reduce"),
    hierarchical: (part) => oneStrand(hierarchical(part)),
  },
  "all-gather": {
    ring: (part) => oneStrand(roundRing(part, "take")),
    "halving-doubling": (part) => oneStrand(halvingDoubling(part, "all-gather")),
    direct: (part) => oneStrand(exchange(part, "all-gather", true)),
  },
  "reduce-scatter": {
    ring: (part) => oneStrand(roundRing(part, "add")),
    "halving-doubling": (part) => oneStrand(halvingDoubling(part, "reduce-scatter")),
    direct: (part) => oneStrand(exchange(part, "reduce-scatter", true)),
  },
  "all-to-all": {
    direct: (part) => oneStrand(exchange(part, "all-to-all", true)),
    pairwise: (part) => oneStrand(exchange(part, "all-to-all", false)),
  },
  broadcast: { ring: (part) => oneStrand(chain(part, "take"), true), tree: (part) => doubleTree(part, "broadcast") },
  reduce: { ring: (part) => oneStrand(chain(part, "add"), true), tree: (part) => doubleTree(part, "reduce") },
  gather: { direct: (part) => oneStrand(star(part, "gather")) },
  scatter: { direct: (part) => oneStrand(star(part, "scatter")) },
  barrier: { dissemination: (part) => oneStrand(dissemination(part)) },
};

/** As nccl-tests has it: bus bandwidth over algorithm bandwidth. */
export function busFactor(kind: Collective, ranks: number): number {
  if (kind === "broadcast" || kind === "reduce") return 1;
  return ((kind === "all-reduce" ? 2 : 1) * (ranks - 1)) / ranks;
}
