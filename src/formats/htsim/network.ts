/** The fat tree that htsim's flags describe. */
import { existsSync } from "node:fs";
import { InputError } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatRate, formatTime, PS_PER_US } from "../../base/settings/units.js";
import { buildClos, type Clos, countClos } from "../../topology/generators/clos.js";
import type { Topology } from "../../topology/topology.js";
import { recognise } from "../recognise.js";
import { readTextFile } from "../text/files.js";
import type { HtsimFlags } from "./flags.js";
import { parseHtsimClos } from "./topology.js";

export const MAX_DELAY_US = LIMITS.linkDelayPs / PS_PER_US;

export interface HtsimNetwork {
  readonly clos: Clos;
  /** `-linkspeed`. htsim's hosts send at this rate even when a file gives the links' rates. */
  readonly sendRateBps: number;
  /** The scenario's `topology` and `fabric.switchDelay`. */
  readonly setting: object;
  readonly switchDelay?: string;
  /** If it was read from a file. */
  readonly topology?: Topology;
}

/** Large files are often kept gzipped, while the flags still name the unpacked one. */
export function locate(path: string): string {
  return !existsSync(path) && existsSync(`${path}.gz`) ? `${path}.gz` : path;
}

export function readNetwork(flags: HtsimFlags, hosts: number, refer: (path: string) => string): HtsimNetwork {
  const givenMbps = flags.decimal("linkspeed", "Mb/s", LIMITS.minRateBps / 1e6, LIMITS.maxRateBps / 1e6);
  const rateBps = Math.round((givenMbps ?? 100_000) * 1e6);
  const delayPs = Math.round((flags.decimal("hop_latency", "us", 0, MAX_DELAY_US) ?? 1) * PS_PER_US);
  const switchDelayPs = Math.round((flags.decimal("switch_latency", "us", 0, MAX_DELAY_US) ?? 0) * PS_PER_US);
  const written = flags.text("topo");
  if (written === undefined) {
    const tierCount = flags.whole("tiers", 2, 3) ?? 3;
    const { shape, counts } = shapeOf(tierCount, hosts);
    const tiers = Array.from({ length: tierCount }, () => ({ rateBps, delayPs, switchDelayPs, parallelLinks: 1 }));
    const setting = { ...shape, rate: formatRate(rateBps), delay: formatTime(delayPs) };
    return { clos: { ...counts, tiers }, sendRateBps: rateBps, setting, switchDelay: formatTime(switchDelayPs) };
  }
  const path = locate(written);
  const clos = readFile(flags, path, hosts);
  for (const [flag, differs] of [
    ["switch_latency", switchDelayPs !== 0],
    ["hop_latency", delayPs !== PS_PER_US],
    ["tiers", (flags.whole("tiers", 2, 3) ?? clos.tiers.length) !== clos.tiers.length],
  ] as const) {
    if (differs) flags.warnAbout(flag, "has no effect beside -topo, here or in htsim: the file decides.");
  }
  return { clos, sendRateBps: rateBps, setting: { kind: "file", path: refer(path) }, topology: buildClos(clos) };
}

function readFile(flags: HtsimFlags, path: string, hosts: number): Clos {
  const text = readTextFile(path);
  if (recognise(path, text) !== "htsim-topology") {
    throw flags.error("topo", "is not an htsim topology, which gives Nodes, Tiers and Podsize.");
  }
  const clos = parseHtsimClos(path, text, flags.warn);
  const found = countClos(clos).hosts;
  if (found === hosts) return clos;
  throw flags.error("topo", `has ${found} hosts, but the matrix says Nodes ${hosts}. They must be equal.`);
}

/** Switches of k ports make a tree of k³/4 hosts in three tiers, or of k²/2 in two. */
function shapeOf(tiers: number, hosts: number) {
  const hostsFor = (k: number) => (tiers === 3 ? (k * k * k) / 4 : (k * k) / 2);
  let k = 2;
  while (hostsFor(k) < hosts) k += 2;
  if (hostsFor(k) !== hosts) {
    const nearest = [k - 2, k].map(hostsFor).filter(Boolean).join(" or ");
    throw new InputError(`A fat tree of ${tiers} tiers cannot have ${hosts} hosts. Give -nodes ${nearest}, or -topo.`);
  }
  const half = k / 2;
  if (tiers === 3) {
    return {
      shape: { kind: "fat-tree", k },
      counts: { pods: k, leavesPerPod: half, hostsPerLeaf: half, spinesPerPod: half, coresPerSpine: half },
    };
  }
  return {
    shape: { kind: "leaf-spine", leaves: k, spines: half, hostsPerLeaf: half },
    counts: { pods: 1, leavesPerPod: k, hostsPerLeaf: half, spinesPerPod: half, coresPerSpine: 0 },
  };
}
