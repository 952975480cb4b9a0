import { SettingError } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { type Quantity, toBps, toPs } from "../../base/settings/schema.js";
import { formatCount, formatRate } from "../../base/settings/units.js";
import type { TopologySettings } from "../settings.js";
import type { Topology } from "../topology.js";
import { buildClos, type Clos, countClos, type Tier } from "./clos.js";
import { buildRail, countRail, type Rail } from "./rail.js";

type Generated = Exclude<TopologySettings, { kind: "file" }>;

export function generateTopology(settings: Generated): Topology {
  if (settings.kind === "rail") {
    const rail = railOf(settings);
    checkCounts(countRail(rail));
    return buildRail(rail);
  }
  const clos = closOf(settings);
  checkCounts(countClos(clos));
  return buildClos(clos);
}

function checkCounts(counts: Record<"hosts" | "switches" | "links", number>): void {
  for (const what of ["hosts", "switches", "links"] as const) {
    if (counts[what] <= LIMITS[what]) continue;
    const problem = `has ${formatCount(counts[what])} ${what}; the limit is ${formatCount(LIMITS[what])}.`;
    throw new SettingError(["topology"], problem);
  }
}

/** The number of spines is rounded up, and the uplinks are slowed to keep the ratio exact. */
function railOf(settings: Extract<Generated, { kind: "rail" }>): Rail {
  const { servers, gpusPerServer, oversubscription, uplinkRate } = settings;
  if (servers * gpusPerServer < 2) {
    throw new SettingError(["topology", "servers"], "1 is not allowed with one GPU a server. Expected at least 2.");
  }
  const serversPerLeaf = Math.min(servers, settings.serversPerLeaf);
  const fullUplinks = serversPerLeaf / oversubscription;
  // 21 / 0.7 is a little over 30 in a double.
  const spines = Math.ceil(fullUplinks - 1e-9);
  const nic = { rateBps: toBps(settings.rate), delayPs: toPs(settings.delay) };
  const uplinkBps = uplinkRate === undefined ? Math.round((nic.rateBps * fullUplinks) / spines) : toBps(uplinkRate);
  if (uplinkBps < LIMITS.minRateBps) {
    const problem = `${oversubscription} is not allowed. It would slow the uplinks to under ${formatRate(LIMITS.minRateBps)}.`;
    throw new SettingError(["topology", "oversubscription"], problem);
  }
  const nvLink = { rateBps: toBps(settings.nvlinkRate), delayPs: toPs(settings.nvlinkDelay) };
  return { servers, gpusPerServer, serversPerLeaf, spines, nic, uplink: { ...nic, rateBps: uplinkBps }, nvLink };
}

function closOf(settings: Exclude<Generated, { kind: "rail" }>): Clos {
  const tier = (linkRate: Quantity, parallelLinks = 1): Tier => ({
    rateBps: toBps(linkRate),
    delayPs: toPs(settings.delay),
    parallelLinks,
  });
  const edge = tier(settings.rate);
  if (settings.kind === "star") {
    return { pods: 1, leavesPerPod: 1, hostsPerLeaf: settings.hosts, spinesPerPod: 0, coresPerSpine: 0, tiers: [edge] };
  }
  const inner = tier(settings.uplinkRate ?? settings.rate, settings.parallelLinks);
  if (settings.kind === "leaf-spine") {
    const { leaves, spines, hostsPerLeaf } = settings;
    return {
      pods: 1,
      leavesPerPod: leaves,
      hostsPerLeaf,
      spinesPerPod: spines,
      coresPerSpine: 0,
      tiers: [edge, inner],
    };
  }
  const shape = fatTreeShape(settings);
  const spines = shape.hostsPerLeaf / settings.oversubscription;
  if (Math.abs(spines - Math.round(spines)) > 0.001 * spines) {
    const problem = `${settings.oversubscription} is not allowed. It must divide a leaf's ${shape.hostsPerLeaf} hosts into a whole number of uplinks.`;
    throw new SettingError(["topology", "oversubscription"], problem);
  }
  return { ...shape, spinesPerPod: Math.round(spines), coresPerSpine: shape.leavesPerPod, tiers: [edge, inner, inner] };
}

function fatTreeShape({ k, pods, leavesPerPod, hostsPerLeaf }: Extract<Generated, { kind: "fat-tree" }>) {
  const either = "Give either k, or pods, leavesPerPod and hostsPerLeaf.";
  for (const [key, given] of Object.entries({ pods, leavesPerPod, hostsPerLeaf })) {
    if (k === undefined && given === undefined) throw new SettingError(["topology", key], `is missing. ${either}`);
    if (k !== undefined && given !== undefined)
      throw new SettingError(["topology", key], `cannot go with k. ${either}`);
  }
  if (k === undefined)
    return { pods, leavesPerPod, hostsPerLeaf } as Pick<Clos, "pods" | "leavesPerPod" | "hostsPerLeaf">;
  if (k % 2 === 1) throw new SettingError(["topology", "k"], `${k} is not allowed. Expected an even number.`);
  return { pods: k, leavesPerPod: k / 2, hostsPerLeaf: k / 2 };
}
