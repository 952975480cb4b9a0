/** htsim's two ways to spoil links, as a scenario's faults. */

import { LIMITS } from "../../settings/limits.js";
import { formatRate } from "../../settings/units.js";
import type { Clos } from "../../topology/clos.js";
import type { FailedLink } from "../../workloads/flow-list.js";
import { Place } from "../text/place.js";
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

/** A matrix's `failure` line cuts the first cable of one of a spine's uplinks. */
export function cutLinks(flags: HtsimFlags, clos: Clos, path: string, failures: readonly FailedLink[]): object[] {
  const place = new Place(path);
  const spines = clos.pods * clos.spinesPerPod;
  return failures.flatMap(({ tier, switchId, uplink, line }) => {
    if (tier !== 1 || clos.coresPerSpine === 0) {
      flags.warn(place.note("This failure is not applied: htsim has them only for AGG switches of three tiers.", line));
      return [];
    }
    if (switchId >= spines || uplink >= clos.coresPerSpine) {
      const allowed = `switch_id from 0 to ${spines - 1} and link_id from 0 to ${clos.coresPerSpine - 1}`;
      throw place.error(`AGG switch ${switchId} has no link ${uplink}. Expected ${allowed}.`, line);
    }
    return [{ link: [`spine${switchId}`, coreOf(clos, switchId, uplink), 0], down: true }];
  });
}

function coreOf({ spinesPerPod }: Clos, spine: number, uplink: number): string {
  return `core${(spine % spinesPerPod) + uplink * spinesPerPod}`;
}
