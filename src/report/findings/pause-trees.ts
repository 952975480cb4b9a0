import { lastPausedPs, peakQueuePs } from "./blame.js";
import { ranked } from "./cause.js";
import type { Traffic } from "./traffic.js";

/** Only the strongest roots are followed, which bounds the work. */
const MAX_TREES = 64;
/** A port that was paused for more than this share of its upstream port's time passes pauses on, and is no root. */
const PASSES_ON = 0.2;

/** When flows went from one port to the next. */
interface Period {
  fromPs: number;
  toPs: number;
  /** A bit for each lane that they used. */
  lanes: number;
}

export interface PauseTree extends Readonly<Period> {
  /** The congested port. */
  readonly root: number;
  /** The paused ports, and how many links upstream of the root each is. */
  readonly depths: ReadonlyMap<number, number>;
  readonly strength: number;
}

/** Follows pauses upstream from the ports that caused them, along the paths of flows. The strongest tree comes first. */
export function findPauseTrees(traffic: Traffic): PauseTree[] {
  const { results } = traffic;
  const { pausedPs, pausesCaused, firstCausedPs } = results.ports;
  if (!pausesCaused.some((pauses) => pauses > 0)) return [];
  const feeders = pausedFeeders(traffic);
  const strengthOf = (port: number) => pausesCaused[port] * peakQueuePs(results, port);
  const roots = [...feeders]
    .filter(
      ([port, own]) =>
        pausesCaused[port] > 0 && [...own.keys()].some((feeder) => pausedPs[port] < PASSES_ON * pausedPs[feeder]),
    )
    .map(([port]) => port);

  return ranked(roots, strengthOf)
    .slice(0, MAX_TREES)
    .map((root): PauseTree => {
      const fromPs = firstCausedPs[root] - 1;
      let toPs = fromPs;
      let lanes = 0;
      for (const period of feeders.get(root)?.values() ?? []) {
        toPs = Math.max(toPs, period.toPs);
        lanes |= period.lanes;
      }
      const depths = new Map([[root, 0]]);
      // A map's iterator also visits what is added on the way, so this is a breadth-first search.
      for (const [port, depth] of depths) {
        for (const [feeder, period] of feeders.get(port) ?? []) {
          if (!depths.has(feeder) && period.toPs > fromPs && period.fromPs < toPs) depths.set(feeder, depth + 1);
        }
      }
      depths.delete(root);
      return { root, fromPs, toPs, lanes, depths, strength: strengthOf(root) };
    })
    .filter((tree) => tree.depths.size > 0);
}

/** By port: the ports before it on the paths of flows, and when those were both in use and being paused. */
function pausedFeeders(traffic: Traffic): Map<number, Map<number, Period>> {
  const { results, hops, firstHop } = traffic;
  const { pausedPs, pausesCaused, firstPausedPs } = results.ports;
  const feeders = new Map<number, Map<number, Period>>();
  for (let flow = 0; flow < traffic.count; flow++) {
    for (let hop = firstHop[flow] + 1; hop < firstHop[flow + 1]; hop++) {
      const feeder = hops[hop - 1];
      const port = hops[hop];
      if (pausedPs[feeder] === 0 || pausedPs[port] + pausesCaused[port] === 0) continue;
      const fromPs = Math.max(traffic.startPs[flow], firstPausedPs[feeder] - 1);
      const toPs = Math.min(traffic.endPs(flow), lastPausedPs(results, feeder));
      if (fromPs >= toPs) continue;
      let own = feeders.get(port);
      if (!own) {
        own = new Map();
        feeders.set(port, own);
      }
      const period = own.get(feeder) ?? { fromPs, toPs, lanes: 0 };
      period.toPs = Math.max(period.toPs, toPs);
      period.lanes |= traffic.laneBit(flow);
      own.set(feeder, period);
    }
  }
  return feeders;
}
