/** htsim's ways to choose paths, as balancers. */
import { BIT_PS, formatTime, PS_PER_US } from "../../settings/units.js";
import type { Clos } from "../../topology/clos.js";
import type { HtsimFlags } from "./flags.js";
import { MAX_DELAY_US } from "./network.js";

const STRATEGIES = [
  "ecmp_host",
  "ecmp_host_ecn",
  "reactive_ecn",
  "ecmp_ar",
  "ecmp_host_ar",
  "ecmp_rr",
  "rr_ecmp",
] as const;
const SWITCH_STRATEGIES = ["ecmp_ar", "ecmp_rr", "rr_ecmp"];
const ALGORITHMS = ["mixed", "bitmap", "oblivious", "reps", "reps_legacy"] as const;
const MAX_PATHS = 10_000;
const MAX_BITMAP_PATHS = 4096;

/** htsim tells queues apart at this share of their size, and at twice and four times as much. */
const STEP_SHARE = 0.05;

export function adaptiveRouting(flags: HtsimFlags, clos: Clos, queueBytes: number) {
  const method = flags.oneOf("ar_method", ["queue", "pq", "pause", "bandwidth", "flowcount", "pb", "qb", "pqb"]);
  if (method !== "queue" && method !== "pq") flags.unmodelled("ar_method", "ports are compared by pause and queue");
  return { kind: "adaptive", step: formatTime(Math.round((STEP_SHARE * queueBytes * BIT_PS) / clos.tiers[1].rateBps)) };
}

/** These strategies also swap the switches' queues for ones that mark every packet above half their size. */
export function marksAtHalf(flags: HtsimFlags): boolean {
  return ["ecmp_host_ecn", "reactive_ecn", "rr_ecmp"].includes(flags.oneOf("strat", STRATEGIES));
}

export function uecBalancing(flags: HtsimFlags, clos: Clos, queueBytes: number): object {
  const strategy = flags.oneOf("strat", STRATEGIES);
  const algorithm = flags.oneOf("load_balancing_algo", ALGORITHMS);
  if (strategy === "ecmp_host_ar") {
    flags.unmodelled("strat", "switches always follow the hash, as with ecmp_host");
    flags.unmodelled("ar_method", "routing is not adaptive");
  }
  if (!SWITCH_STRATEGIES.includes(strategy)) return senderBalancing(flags, algorithm);
  if (flags.has("load_balancing_algo") && algorithm !== "oblivious") {
    flags.warnAbout("load_balancing_algo", `is not used: -strat ${strategy} chooses the paths.`);
  }
  if (strategy !== "ecmp_ar") {
    flags.unmodelled("strat", "each packet takes its switches' least loaded ports, and not the next in turn");
    return { kind: "adaptive" };
  }
  if (flags.oneOf("ar_granularity", ["packet", "flow"]) === "packet") return adaptiveRouting(flags, clos, queueBytes);
  flags.unmodelled("ar_granularity", "each flowlet takes a random path from its sender, and not the switches' best");
  flags.unmodelled("ar_method", "routing is not adaptive");
  const gapUs = flags.decimal("ar_sticky_delta", "us", 0, MAX_DELAY_US) ?? 10;
  return { kind: "flowlet", gap: formatTime(Math.max(1, Math.round(gapUs * PS_PER_US))) };
}

function senderBalancing(flags: HtsimFlags, algorithm: (typeof ALGORITHMS)[number]): object {
  const entropies = flags.whole("paths", 1, MAX_PATHS) ?? 64;
  if (algorithm === "reps") return { kind: "reps", entropies, ring: 8, freeze: "10ms", explore: 16 };
  if (algorithm === "reps_legacy") {
    flags.warnAbout("load_balancing_algo", "becomes reps with a long ring. Its first window is random, not in order.");
    return { kind: "reps", entropies, ring: 1024, freeze: "0us", explore: 0 };
  }
  if (!Number.isInteger(Math.log2(entropies))) {
    flags.warnAbout("paths", "is not a power of two, so htsim uses only some of the values. Here all are used.");
  }
  if (algorithm === "oblivious") return { kind: "spray", entropies };
  if (entropies > MAX_BITMAP_PATHS) flags.unmodelled("paths", `${algorithm} has ${MAX_BITMAP_PATHS} values at most`);
  return { kind: algorithm, entropies: Math.min(entropies, MAX_BITMAP_PATHS) };
}
