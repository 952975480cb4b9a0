import type { Routes } from "../../../routing/routes.js";
import { lowerBound } from "./bound.js";
import { scheduleExactly } from "./exact.js";
import type { Exchange, ExchangePlan, SlottedSchedule } from "./exchange.js";
import { scheduleGreedily } from "./greedy.js";
import { scheduleLocalPairsLast } from "./local-pairs.js";
import { Pairs } from "./pairs.js";
import { RunLog } from "./run-log.js";
import { findTree, type Tree } from "./tree.js";
import { scheduleVirtualDestinations } from "./virtual-destinations.js";

export interface PlanOptions {
  readonly schedule: SlottedSchedule;
  readonly unitBytes: number;
}

/** Every pair with bytes must be connected. docs/models/planner.md has the methods and what they guarantee. */
export function planExchange(exchange: Exchange, routes: Routes, { schedule, unitBytes }: PlanOptions): ExchangePlan {
  const pairs = new Pairs(exchange, unitBytes);
  const bound = lowerBound(pairs, routes);
  const tree = findTree(pairs, routes);
  const log =
    schedule === "optimal"
      ? scheduleOptimally(pairs, routes, tree, bound.slots)
      : scheduleVirtualDestinations(pairs, routes, tree);
  return { schedule, unitBytes, bound, ...log.finish() };
}

/** The first method that meets the bound, or else the best. */
function scheduleOptimally(pairs: Pairs, routes: Routes, tree: Tree | undefined, boundSlots: number): RunLog {
  let best = tree && scheduleLocalPairsLast(pairs, tree);
  if (best?.endSlot === boundSlots) return best;
  const exact = new RunLog(pairs);
  if (tree && scheduleExactly(pairs, tree, pairs.units, exact)) best = shorter(best, exact);
  if (best?.endSlot === boundSlots) return best;
  // A tree's paths are alike, so one pass spreads the load evenly.
  return shorter(best, scheduleGreedily(pairs, routes, boundSlots, tree ? 1 : 3));
}

function shorter(best: RunLog | undefined, other: RunLog): RunLog {
  return best && best.endSlot <= other.endSlot ? best : other;
}
