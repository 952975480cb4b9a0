/** Which of htsim's source trees a command line is for. They disagree on the units of time. */
import { LIMITS } from "../../base/settings/limits.js";
import { PS_PER_NS, PS_PER_US } from "../../base/settings/units.js";
import { type FlowList, type StartUnit, SUSPECT_START_US } from "../../workloads/flow-list.js";
import type { HtsimFlags } from "./flags.js";
import { FORK_FLAGS, type HtsimFlag } from "./program.js";

/** `fork` is the tree of REPS or that of ATLAHS, where the flags do not tell which. */
export function treeOf(flags: HtsimFlags): "broadcom" | "uec" | "reps" | "atlahs" | "fork" {
  const hasAny = (names: readonly string[]) => names.some((flag) => flags.has(flag as HtsimFlag));
  const balances = (algorithm: string) => flags.says("load_balancing_algo", algorithm);
  if (flags.program === "roce") return hasAny(["dcqcn", "out_of_order", "failed", "nic_burst"]) ? "uec" : "broadcom";
  if (flags.has("print_stats_flows")) return "atlahs";
  if (hasAny(Object.keys(FORK_FLAGS)) || balances("freezing") || balances("incremental")) return "reps";
  // That is the number in the REPS tree's scripts. The Ultra Ethernet tree wants a power of two.
  return balances("ecmp") || flags.says("paths", "65535") ? "fork" : "uec";
}

/** Infinity for never. The ATLAHS tree counts `-end` in milliseconds. */
export function endUsOf(flags: HtsimFlags): number {
  const tree = treeOf(flags);
  const end = flags.whole("end", 0, Number.MAX_SAFE_INTEGER) ?? (tree === "reps" || tree === "fork" ? 100_000 : 1000);
  const endUs = tree === "atlahs" ? 1000 * end : end;
  return endUs === 0 || endUs * PS_PER_US > LIMITS.timePs ? Number.POSITIVE_INFINITY : endUs;
}

/** The tree's own unit, unless the starts are implausible in it. `startPs` holds them as they are written. */
export function startUnitOf(flags: HtsimFlags, { startPs }: FlowList, endUs: number): StartUnit {
  const tree = treeOf(flags);
  const unit = tree === "broadcom" ? "ignored" : tree === "uec" ? "us" : "ps";
  const last = startPs.reduce((most, start) => Math.max(most, start || 0), 0);
  if (last === 0) return unit;
  const unclear = (doubt: string) =>
    flags.error("tm", `has starts up to ${last}, ${doubt}. Before the --, give --start-unit us, ns, ps or ignored.`);
  if (unit === "ignored") throw unclear("which Broadcom's htsim_roce ignores, and UEC's reads as microseconds");
  if (unit === "ps") {
    if (last >= PS_PER_NS) return unit;
    throw unclear("which is very early in the picoseconds of the REPS and ATLAHS trees");
  }
  if (last < Math.min(endUs, SUSPECT_START_US)) return unit;
  const late = last < endUs ? "very late" : "after -end";
  throw unclear(`which is ${late} in the microseconds of UEC's tree. The REPS and ATLAHS trees count picoseconds`);
}
