/** The links that htsim's `-failed` slows, as a scenario's faults. */

import { LIMITS } from "../../base/settings/limits.js";
import { formatRate } from "../../base/settings/units.js";
import type { Clos } from "../../topology/generators/clos.js";
import type { HtsimFlags } from "./flags.js";

/** What `-failed` leaves of a link's rate. */
const SLOWED_SHARE = 0.25;

/** `-failed N` slows whole spines in two tiers. In three it slows links from cores, downwards only. */
export function slowedLinks(flags: HtsimFlags, clos: Clos): object[] {
  const count = flags.whole("failed", 0, LIMITS.links) ?? 0;
  const { pods, leavesPerPod, spinesPerPod, coresPerSpine, tiers } = clos;
  const rate = formatRate(tiers[tiers.length - 1].rateBps * SLOWED_SHARE);
  const faults: object[] = [];
  for (let spine = 0; spine < Math.min(count, pods * spinesPerPod); spine++) {
    if (tiers.length === 2) {
      for (let leaf = 0; leaf < leavesPerPod; leaf++) faults.push({ link: [`leaf${leaf}`, `spine${spine}`], rate });
    }
    for (let uplink = 0; uplink < Math.min(coresPerSpine, count - spine * spinesPerPod); uplink++) {
      faults.push({ link: [coreOf(clos, spine, uplink), `spine${spine}`], rate, oneWay: true });
    }
  }
  return faults;
}

function coreOf({ spinesPerPod }: Clos, spine: number, uplink: number): string {
  return `core${(spine % spinesPerPod) + uplink * spinesPerPod}`;
}
