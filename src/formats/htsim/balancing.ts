/** htsim's ways to choose paths, as balancers. */
import { LIMITS } from "../../base/settings/limits.js";
import { BIT_PS, formatTime } from "../../base/settings/units.js";
import type { Clos } from "../../topology/generators/clos.js";
import type { HtsimFlags } from "./flags.js";
import { treeOf } from "./trees.js";

const STRATEGIES = ["ecmp_host", "ecmp_host_ecn", "reactive_ecn", "ecmp_ar"] as const;
const OTHER_STRATEGIES = ["ecmp_host_ar", "ecmp_rr", "rr_ecmp"];
const ALGORITHMS = ["mixed", "bitmap", "oblivious", "reps", "reps_legacy", "ecmp", "freezing", "incremental"] as const;
const OTHER_ALGORITHMS = ["flowlet", "mp", "mprdma", "nvidia", "plb"];
/** An entropy value has 16 bits. */
const MAX_PATHS = 65_536;
const FREEZE_PS = 1e10;

/** htsim tells queues apart at this share of their size, and at twice and four times as much. */
const STEP_SHARE = 0.05;

export function adaptiveRouting(flags: HtsimFlags, clos: Clos, queueBytes: number) {
  flags.modelled("ar_method", ["queue", "pq"], ["pause", "bandwidth", "flowcount", "pb", "qb", "pqb"]);
  return { kind: "adaptive", step: formatTime(Math.round((STEP_SHARE * queueBytes * BIT_PS) / clos.tiers[1].rateBps)) };
}

/** These strategies also swap the switches' queues for ones that mark every packet above half their size. */
export function marksAtHalf(flags: HtsimFlags): boolean {
  return flags.modelled("strat", STRATEGIES, OTHER_STRATEGIES).endsWith("_ecn");
}

export function uecBalancing(flags: HtsimFlags, clos: Clos, queueBytes: number): object {
  const algorithm = flags.modelled("load_balancing_algo", ALGORITHMS, OTHER_ALGORITHMS);
  if (flags.modelled("strat", STRATEGIES, OTHER_STRATEGIES) !== "ecmp_ar") return senderBalancing(flags, algorithm);
  if (flags.has("load_balancing_algo") && algorithm !== "oblivious") {
    flags.warnAbout("load_balancing_algo", "is not used: -strat ecmp_ar chooses the paths.");
  }
  flags.modelled("ar_granularity", ["packet"], ["flow"]);
  return adaptiveRouting(flags, clos, queueBytes);
}

function senderBalancing(flags: HtsimFlags, algorithm: (typeof ALGORITHMS)[number]): object {
  const entropies = flags.whole("paths", 1, MAX_PATHS) ?? 64;
  const tree = treeOf(flags);
  // In the REPS tree, reps is what the others call reps_legacy.
  switch (algorithm === "reps" && (tree === "reps" || tree === "fork") ? "reps_legacy" : algorithm) {
    // The flow's id is hashed too, so the number of values does not matter.
    case "ecmp":
      return { kind: "ecmp" };
    case "reps":
    case "freezing": {
      const freezePs = flags.whole("exit_freeze", 0, LIMITS.timePs) ?? FREEZE_PS;
      return { kind: "reps", entropies, ring: 8, freeze: formatTime(freezePs), explore: 16 };
    }
    case "reps_legacy":
      return { kind: "reps", entropies, ring: 1024, freeze: "0us", explore: 0 };
    case "incremental":
      return { kind: "spray", entropies };
  }
  if (!Number.isInteger(Math.log2(entropies)) && tree === "uec") {
    flags.warnAbout("paths", "is not a power of two, so htsim uses only some of the values. Here all are used.");
  }
  return { kind: algorithm === "oblivious" ? "spray" : algorithm, entropies };
}
