import type { Collective } from "../ranks/schedule.js";
import { dissemination, exchange, star } from "./direct.js";
import { halvingDoubling } from "./halving-doubling.js";
import { chain, hierarchical, ringAllReduce, roundRing } from "./ring.js";
import type { Part, Strand } from "./steps.js";
import { doubleTree } from "./tree.js";

/** Up to this many peers are served side by side, however large their messages. */
const TO_EACH_PEER = { window: 64, oncePerPeer: true };

/** Each collective's algorithms, the default first. */
export const ALGORITHMS: Readonly<Record<Collective, Readonly<Record<string, (part: Part) => Strand>>>> = {
  "all-reduce": {
    ring: (part) => ({ steps: ringAllReduce(part) }),
    "halving-doubling": (part) => ({ steps: halvingDoubling(part, "all-reduce") }),
    tree: (part) => ({ steps: doubleTree(part, "all-reduce") }),
    hierarchical: (part) => ({ steps: hierarchical(part) }),
  },
  "all-gather": {
    ring: (part) => ({ steps: roundRing(part, "take") }),
    "halving-doubling": (part) => ({ steps: halvingDoubling(part, "all-gather") }),
    direct: (part) => ({ steps: exchange(part, "all-gather", true), ...TO_EACH_PEER }),
  },
  "reduce-scatter": {
    ring: (part) => ({ steps: roundRing(part, "add") }),
    "halving-doubling": (part) => ({ steps: halvingDoubling(part, "reduce-scatter") }),
    direct: (part) => ({ steps: exchange(part, "reduce-scatter", true), ...TO_EACH_PEER }),
  },
  "all-to-all": {
    direct: (part) => ({ steps: exchange(part, "all-to-all", true), ...TO_EACH_PEER }),
    pairwise: (part) => ({ steps: exchange(part, "all-to-all", false), ...TO_EACH_PEER }),
  },
  broadcast: {
    ring: (part) => ({ steps: chain(part, "take"), window: 1 }),
    tree: (part) => ({ steps: doubleTree(part, "broadcast") }),
  },
  reduce: {
    ring: (part) => ({ steps: chain(part, "add"), window: 1 }),
    tree: (part) => ({ steps: doubleTree(part, "reduce"), window: 1 }),
  },
  gather: { direct: (part) => ({ steps: star(part, "gather") }) },
  scatter: { direct: (part) => ({ steps: star(part, "scatter") }) },
  barrier: { dissemination: (part) => ({ steps: dissemination(part) }) },
};

/** As nccl-tests has it: bus bandwidth over algorithm bandwidth. */
export function busFactor(kind: Collective, ranks: number): number {
  if (kind === "broadcast" || kind === "reduce") return 1;
  return ((kind === "all-reduce" ? 2 : 1) * (ranks - 1)) / ranks;
}
