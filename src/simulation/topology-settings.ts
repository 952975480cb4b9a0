import * as z from "zod/mini";
import { SettingError } from "../settings/errors.js";
import { LIMITS } from "../settings/limits.js";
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
} from "../settings/schema.js";
import { formatCount } from "../settings/units.js";
import { buildClos, type Clos, countClos, type Tier } from "../topology/clos.js";
import type { Topology } from "../topology/topology.js";

const count = (min = 1) => integer(min, LIMITS.hosts);

const cables = () => ({
  rate: withDefault(rate(), "100Gbps", "Rate of every link"),
  delay: withDefault(time(0, LIMITS.linkDelayPs), "1us", "One-way delay of every link"),
});

const uplinks = () => ({
  uplinkRate: optional(rate(), "Rate of the links between switches; the same as rate by default"),
  parallelLinks: withDefault(integer(1, 1024), 1, "Cables between each pair of joined switches"),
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
  file: {
    path: required(text("the path of a topology file"), "An HPCC, ConWeave or htsim topology file"),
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

export function generateTopology(settings: Generated): Topology {
  const clos = closOf(settings);
  const counts = countClos(clos);
  for (const what of ["hosts", "switches", "links"] as const) {
    if (counts[what] <= LIMITS[what]) continue;
    const problem = `has ${formatCount(counts[what])} ${what}; the limit is ${formatCount(LIMITS[what])}.`;
    throw new SettingError(["topology"], problem);
  }
  return buildClos(clos);
}

function closOf(settings: Generated): Clos {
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
