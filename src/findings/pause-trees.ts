import { ranked } from "../base/collections/lists.js";
import { groupBy } from "../base/collections/maps.js";
import { firstPausedPs, lastPausedPs, peakQueuePs } from "../results/ports.js";
import type { Results } from "../simulation/results.js";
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
  const { pausesCaused, firstCausedPs } = results.ports;
  if (!pausesCaused.some((pauses) => pauses > 0)) return [];
  const upstreams = pausedUpstreams(traffic);
  const strengthOf = (port: number) => pausesCaused[port] * peakQueuePs(results, port);
  const roots = [...upstreams]
    .filter(
      ([port, own]) => pausesCaused[port] > 0 && [...own.keys()].some((upstream) => !passesOn(results, port, upstream)),
    )
    .map(([port]) => port);

  return ranked(roots, strengthOf)
    .slice(0, MAX_TREES)
    .map((root): PauseTree => {
      const fromPs = firstCausedPs[root] - 1;
      let toPs = fromPs;
      let lanes = 0;
      for (const period of upstreams.get(root)?.values() ?? []) {
        toPs = Math.max(toPs, period.toPs);
        lanes |= period.lanes;
      }
      const depths = new Map([[root, 0]]);
      // A map's iterator also visits what is added on the way, so this is a breadth-first search.
      for (const [port, depth] of depths) {
        for (const [upstream, period] of upstreams.get(port) ?? []) {
          if (!depths.has(upstream) && period.toPs > fromPs && period.fromPs < toPs) depths.set(upstream, depth + 1);
        }
      }
      depths.delete(root);
      return { root, fromPs, toPs, lanes, depths, strength: strengthOf(root) };
    })
    .filter((tree) => tree.depths.size > 0);
}

/** A port's pauses are taken to be spread over their period. Those of another time than the upstream port's explain nothing. */
function passesOn(results: Results, port: number, upstream: number): boolean {
  const { pausedPs } = results.ports;
  if (pausedPs[port] === 0) return false;
  const [fromPs, toPs] = [firstPausedPs(results, port), lastPausedPs(results, port)];
  const overlapPs =
    Math.min(toPs, lastPausedPs(results, upstream)) - Math.max(fromPs, firstPausedPs(results, upstream));
  return (pausedPs[port] * overlapPs) / (toPs - fromPs) >= PASSES_ON * pausedPs[upstream];
}

type Upstreams = Map<number, Map<number, Period>>;

function addPeriod(upstreams: Upstreams, to: number, from: number, fromPs: number, toPs: number, lanes: number): void {
  if (fromPs >= toPs) return;
  const own = upstreams.get(to) ?? new Map<number, Period>();
  const period = own.get(from) ?? { fromPs, toPs, lanes };
  period.fromPs = Math.min(period.fromPs, fromPs);
  period.toPs = Math.max(period.toPs, toPs);
  period.lanes |= lanes;
  upstreams.set(to, own.set(from, period));
}

/** By port: the ports before it on the paths of flows, and when those were both in use and being paused. */
function pausedUpstreams(traffic: Traffic): Upstreams {
  const { results, links, wiring, hops, firstHop } = traffic;
  const { pausedPs, pausesCaused } = results.ports;
  const upstreams: Upstreams = new Map();
  const add = (port: number, upstream: number, fromPs: number, toPs: number, lanes: number) => {
    if (pausedPs[upstream] === 0 || pausedPs[port] + pausesCaused[port] === 0) return;
    const pausedFromPs = Math.max(fromPs, firstPausedPs(results, upstream));
    addPeriod(upstreams, port, upstream, pausedFromPs, Math.min(toPs, lastPausedPs(results, upstream)), lanes);
  };
  // Flows are summed up by bundle first, since a pair of bundles stands for many pairs of ports.
  const bundled: Upstreams = new Map();
  for (let flow = 0; flow < traffic.count; flow++) {
    for (let hop = firstHop[flow] + 1; hop < firstHop[flow + 1]; hop++) {
      const upstream = hops[hop - 1];
      const link = hops[hop];
      if (pausedPs[links.mostPaused(upstream)] === 0) continue;
      if (links.isBundle(upstream) || links.isBundle(link)) {
        addPeriod(bundled, link, upstream, traffic.startPs[flow], traffic.endPs(flow), traffic.laneBit(flow));
      } else add(link, upstream, traffic.startPs[flow], traffic.endPs(flow), traffic.laneBit(flow));
    }
  }
  for (const [link, own] of bundled) {
    const active = links.portsOf(link).filter((port) => pausedPs[port] + pausesCaused[port] > 0);
    const bySwitch = groupBy(active, (port) => wiring.nodeOf[port]);
    for (const [before, { fromPs, toPs, lanes }] of own) {
      for (const upstream of links.portsOf(before)) {
        for (const port of bySwitch.get(wiring.neighbourOf(upstream)) ?? []) add(port, upstream, fromPs, toPs, lanes);
      }
    }
  }
  return upstreams;
}
