import { dissemination, star, toEachPeer } from "./direct.js";
import { halvingDoubling } from "./halving-doubling.js";
import type { Collective } from "./kinds.js";
import { chain, hierarchical, ringAllReduce, roundRing } from "./ring.js";
import type { ChannelSchedule, Part } from "./steps.js";
import { doubleTree } from "./tree.js";

/** Up to this many peers are served side by side, however large their messages. */
const SIDE_BY_SIDE = { window: 64, oncePerPeer: true };

/** Each collective's algorithms, the default first. */
export const ALGORITHMS: Readonly<Record<Collective, Readonly<Record<string, (part: Part) => ChannelSchedule>>>> = {
  "all-reduce": {
    ring: (part) => ({ steps: ringAllReduce(part) }),
    "halving-doubling": (part) => ({ steps: halvingDoubling(part, "all-reduce") }),
    tree: (part) => ({ steps: doubleTree(part, "all-reduce") }),
    hierarchical: (part) => ({ steps: hierarchical(part) }),
  },
  "all-gather": {
    ring: (part) => ({ steps: roundRing(part, "take") }),
    "halving-doubling": (part) => ({ steps: halvingDoubling(part, "all-gather") }),
    direct: (part) => ({ steps: toEachPeer(part, "all-gather", true), ...SIDE_BY_SIDE }),
  },
  "reduce-scatter": {
    ring: (part) => ({ steps: roundRing(part, "add") }),
    "halving-doubling": (part) => ({ steps: halvingDoubling(part, "reduce-scatter") }),
    direct: (part) => ({ steps: toEachPeer(part, "reduce-scatter", true), ...SIDE_BY_SIDE }),
  },
  "all-to-all": {
    direct: (part) => ({ steps: toEachPeer(part, "all-to-all", true), ...SIDE_BY_SIDE }),
    pairwise: (part) => ({ steps: toEachPeer(part, "all-to-all", false), ...SIDE_BY_SIDE, blocking: true }),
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
