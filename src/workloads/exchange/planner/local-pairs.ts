import { scheduleExactly } from "./exact.js";
import { taperedGroups } from "./matching.js";
import type { Pairs } from "./pairs.js";
import { RunLog } from "./run-log.js";
import type { Tree } from "./tree.js";

/**
 * A pair within a tapered leaf needs its hosts but no uplink, which a circulation cannot express. This plans the other
 * pairs exactly, fits those into the gaps, and puts the rest at the end. It gives nothing if there are no such pairs.
 */
export function scheduleLocalPairsLast(pairs: Pairs, tree: Tree): RunLog | undefined {
  const { from, to, leafOf, portOf } = tree;
  const tapered = new Set(taperedGroups(tree, pairs.units).flat());
  const local = pairs.units.map((units, pair) =>
    leafOf[from[pair]] === leafOf[to[pair]] && (tapered.has(from[pair]) || tapered.has(to[pair])) ? units : 0,
  );
  if (local.every((units) => units === 0)) return undefined;
  const log = new RunLog(pairs);
  const others = pairs.units.map((units, pair) => units - local[pair]);
  if (!scheduleExactly(pairs, tree, others, log)) return undefined;

  const gaps = gapsOf(tree, log);
  local.forEach((units, pair) => {
    if (units === 0) return;
    const path = log.pathOf(pair, [portOf[from[pair]], portOf[to[pair]]]);
    const [a, b] = [gaps[from[pair]], gaps[to[pair]]];
    for (let i = 0, j = 0; i < a.length && j < b.length && local[pair] > 0; ) {
      const start = Math.max(a[i], b[j]);
      const end = Math.min(a[i + 1], b[j + 1], start + local[pair]);
      if (start < end) {
        log.add(pair, path, start, end);
        local[pair] -= end - start;
        occupy(a, i, start, end);
        occupy(b, j, start, end);
      } else if (a[i + 1] < b[j + 1]) i += 2;
      else j += 2;
    }
  });
  scheduleExactly(pairs, tree, local, log);
  return log;
}

/** By terminal: the start and end of each stretch in which it is idle. A terminal's runs are logged in order. */
function gapsOf({ from, to, portOf }: Tree, log: RunLog): number[][] {
  const gaps = portOf.map(() => [0, log.endSlot]);
  for (let run = 0; run < log.count; run++) {
    for (const list of [gaps[from[log.pair[run]]], gaps[to[log.pair[run]]]]) {
      occupy(list, list.length - 2, log.startSlot[run], log.startSlot[run] + log.slots[run]);
    }
  }
  return gaps;
}

function occupy(gaps: number[], at: number, start: number, end: number): void {
  const before = gaps[at] < start ? [gaps[at], start] : [];
  const after = end < gaps[at + 1] ? [end, gaps[at + 1]] : [];
  gaps.splice(at, 2, ...before, ...after);
}
