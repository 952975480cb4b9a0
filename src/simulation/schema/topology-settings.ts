import * as z from "zod/mini";
import { SettingError } from "../../settings/errors.js";
import { LIMITS } from "../../settings/limits.js";
import {
  choice,
  integer,
  number,
  optional,
  type Quantity,
  rate,
  required,
  text,
  time,
  toBps,
  toPs,
  value,
  withDefault,
} from "../../settings/schema.js";
import { formatCount, formatRate } from "../../settings/units.js";
import { buildClos, type Clos, countClos, type Tier } from "../../topology/clos.js";
import { buildRail, countRail, type Rail } from "../../topology/rail.js";
import type { Topology } from "../../topology/topology.js";

const count = (min = 1) => integer(min, LIMITS.hosts);

const CABLES = { rate: "100Gbps", delay: "1us" };

const cables = () => ({
  rate: withDefault(rate(), CABLES.rate, "Rate of every link"),
  delay: withDefault(time(0, LIMITS.linkDelayPs), CABLES.delay, "One-way delay of every link"),
});

const uplinks = () => ({
  uplinkRate: optional(rate(), "Rate of the links between switches; the same as rate by default"),
  parallelLinks: withDefault(integer(1, LIMITS.parallelLinks), 1, "Cables between each pair of joined switches"),
});

export const topologySchema = choice({
  star: { hosts: required(count(2), "Hosts on the one switch"), ...cables() },
  "leaf-spine": {
    leaves: required(count(), "Leaf switches"),
    spines: required(count(), "Spine switches, each joined to every leaf"),
    hostsPerLeaf: required(count(), "Hosts on each leaf"),
    ...cables(),
    ...uplinks(),
  },
  "fat-tree": {
    k: optional(count(2), "Ports per switch: k pods of k/2 leaves of k/2 hosts"),
    pods: optional(count(), "Pods, in place of k"),
    leavesPerPod: optional(count(), "Leaves in each pod, in place of k"),
    hostsPerLeaf: optional(count(), "Hosts on each leaf, in place of k"),
    oversubscription: withDefault(number(0.001, 1000), 1, "A leaf's hosts for each spine of its pod"),
    ...cables(),
    ...uplinks(),
  },
  rail: {
    servers: required(count(), "GPU servers"),
    gpusPerServer: withDefault(integer(1, 1024), 8, "GPUs in each server, each a host with one NIC and one NVLink"),
    serversPerLeaf: withDefault(count(), 32, "Servers in a group, whose GPUs of equal number share a leaf"),
    oversubscription: withDefault(number(0.001, 1000), 1, "A leaf's capacity to its GPUs over that to the spines"),
    rate: withDefault(rate(), "100Gbps", "Rate of every link but NVLinks"),
    delay: withDefault(time(0, LIMITS.linkDelayPs), "1us", "One-way delay of every link but NVLinks"),
    uplinkRate: optional(rate(), "Rate of the links between switches; by default what oversubscription needs"),
    nvlinkRate: withDefault(rate(), "2880Gbps", "Rate of each GPU's NVLink, each way"),
    nvlinkDelay: withDefault(time(0, LIMITS.linkDelayPs), "25ns", "One-way delay of an NVLink"),
  },
  file: {
    path: required(
      text("the path of a topology file"),
      "The output of ibnetdiscover, Slurm's topology.conf, or an HPCC, ConWeave, SimAI or htsim topology file",
    ),
    names: optional(text("the path of a node-name-map"), "Names for the GUIDs in the output of ibnetdiscover"),
    routes: optional(text("the path of forwarding tables"), "The output of dump_fts or ibroute on the same fabric"),
    rate: optional(rate(), "Rate of the links for which a machine's file gives none; the fabric's by default"),
    uplinkRate: optional(rate(), "The same for links between switches; the same as rate by default"),
    parallelLinks: optional(integer(1, LIMITS.parallelLinks), "For topology.conf: cables from a switch to each parent"),
    oversubscription: optional(number(0.001, 1000), "For topology.conf: a leaf's capacity to hosts over that upward"),
    delay: optional(time(0, LIMITS.linkDelayPs), "One-way delay of a machine's links; the fabric's by default"),
    firstAddress: optional(
      value<string>(
        "an IPv4 address such as 11.0.0.1",
        { type: "string" },
        (input) => z.ipv4().safeParse(input).success,
      ),
      "The address of node 0, which ECMP hashes; 11.0.0.1 by default",
    ),
  },
});

export type TopologySettings = z.output<typeof topologySchema>;
type Generated = Exclude<TopologySettings, { kind: "file" }>;

type FileSettings = Extract<TopologySettings, { kind: "file" }>;

/** What the user says of a machine beyond its file, and what the fabric assumes of the rest. */
export function fileOptions(settings: Partial<FileSettings> = {}, fabric: typeof CABLES = CABLES) {
  const { kind: _kind, path: _path, firstAddress: _address, ...keys } = settings;
  const { names, routes, rate: hostRate, uplinkRate, parallelLinks, oversubscription, delay } = keys;
  return {
    given: Object.entries(keys).flatMap(([key, setting]) => (setting === undefined ? [] : [key])),
    names,
    routes,
    rateBps: hostRate === undefined ? undefined : toBps(hostRate),
    uplinkBps: uplinkRate === undefined ? undefined : toBps(uplinkRate),
    parallelLinks,
    oversubscription,
    delayPs: delay === undefined ? undefined : toPs(delay),
    defaults: { rateBps: toBps(fabric.rate), delayPs: toPs(fabric.delay) },
  };
}

export type FileOptions = ReturnType<typeof fileOptions>;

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
