/** htsim's `.topo` description of a fat tree. */

import { quote, suggestion, type Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { buildClos, type Clos, countClos, type Tier } from "../../topology/generators/clos.js";
import type { Topology } from "../../topology/topology.js";
import { joinUnits } from "../text/fields.js";
import { Lines } from "../text/lines.js";
import { Place } from "../text/place.js";
import { badValue, checkCount, numberIn, readRateBps, readTimePs, readWhole } from "../text/values.js";
import { onceEach } from "../text/warnings.js";

const HEADER_KEYS = ["Nodes", "Tiers", "Podsize"] as const;
const TIER_KEYS = [
  "Downlink_speed_Gbps",
  "Downlink_Latency_ns",
  "Radix_Down",
  "Radix_Up",
  "Switch_Latency_ns",
  "Oversubscribed",
  "Bundle",
  "Queue_Down",
  "Queue_Up",
] as const;
const KEYS = [...HEADER_KEYS, "Tier", ...TIER_KEYS] as const;
type Key = (typeof KEYS)[number];

/** The header, or the settings of one tier. */
class Block {
  private readonly entries = new Map<Key, { value: number; line: number }>();

  constructor(
    private readonly title: string,
    private readonly place: Place,
    readonly line: number,
  ) {}

  set(key: Key, value: number): void {
    const earlier = this.entries.get(key);
    if (earlier) throw this.place.error(`${this.title} already has ${key}, on line ${earlier.line}. Keep one.`);
    this.entries.set(key, { value, line: this.place.line });
  }

  optional(key: Key): number | undefined {
    return this.entries.get(key)?.value;
  }

  required(key: Key): number {
    const value = this.optional(key);
    if (value === undefined) throw this.place.error(`${this.title} needs a line for ${key}.`, this.line);
    return value;
  }

  lineOf(key: Key): number {
    return this.entries.get(key)?.line ?? this.line;
  }

  error(key: Key, allowed: string): Error {
    return this.place.error(`${key} is ${this.optional(key)}, but must be ${allowed}.`, this.lineOf(key));
  }

  /** How many times `divisor` goes into the value of `key`. */
  quotient(key: Key, divisor: number, divisorName: string): number {
    const value = this.required(key);
    if (value % divisor !== 0) throw this.error(key, `a multiple of ${divisorName} (${divisor})`);
    return value / divisor;
  }
}

export function parseHtsimTopology(file: string, text: string, warn: Warn): Topology {
  return buildClos(parseHtsimClos(file, text, warn));
}

export function parseHtsimClos(file: string, text: string, warn: Warn): Clos {
  const lines = new Lines(file, text);
  const { header, blocks } = readBlocks(lines, warn);
  const clos = toClos(header, blocks);
  const counts = countClos(clos);
  for (const part of ["switches", "links"] as const)
    checkCount(new Place(file, header.lineOf("Nodes")), part, counts[part]);
  checkRedundantKeys(clos, blocks, lines, warn);
  return clos;
}

function readBlocks(lines: Lines, warn: Warn): { header: Block; blocks: Block[] } {
  let header: Block | undefined;
  const blocks: (Block | undefined)[] = [];
  let current: Block | undefined;
  const warnOnce = onceEach(warn);
  while (lines.next()) {
    const [word, ...rest] = lines.fields;
    const key = KEYS.find((known) => known.toLowerCase() === word.toLowerCase());
    const values = joinUnits(rest);
    if (!header && (key === undefined || !/^[-+.]?\d/.test(values[0] ?? "0"))) continue;
    if (key === undefined) {
      throw lines.error(`${quote(word)} is not a key.${suggestion(word, KEYS) || ` The keys are ${KEYS.join(", ")}.`}`);
    }
    if (values.length !== 1) throw lines.unexpected(`${key} and one value`);
    const value = readValue(lines, key, values[0]);
    header ??= new Block("The header", lines, lines.line);
    if (key === "Tier") {
      if (blocks[value]) throw lines.error(`Tier ${value} already began on line ${blocks[value].line}. Keep one.`);
      current = new Block(`Tier ${value}`, lines, lines.line);
      blocks[value] = current;
    } else if (HEADER_KEYS.some((known) => known === key)) header.set(key, value);
    else if (current) current.set(key, value);
    else throw lines.error(`${key} belongs to a tier. Put a line such as "Tier 0" above it.`);
    if (key.startsWith("Queue"))
      warnOnce(lines, "Queue_Up and Queue_Down are not used: the scenario's fabric sets the buffers.");
  }
  if (!header) throw lines.error("Expected a header with Nodes, Tiers and Podsize.", 1);
  const tiers = header.required("Tiers");
  const described = blocks.filter((block) => block !== undefined);
  if (blocks.length !== tiers || described.length !== tiers) {
    const found = blocks.flatMap((_, level) => [`Tier ${level}`]).join(", ") || "none";
    const reason = `Tiers is ${tiers}, which needs a block for each of Tier 0 to Tier ${tiers - 1}. The file has ${found}.`;
    throw lines.error(reason, header.lineOf("Tiers"));
  }
  return { header, blocks: described };
}

function readValue(place: Place, key: Key, text: string): number {
  switch (key) {
    case "Tiers":
      return readWhole(place, key, text, 2, 3);
    case "Tier":
      return readWhole(place, key, text, 0, 2);
    case "Downlink_speed_Gbps":
      return readRateBps(place, key, text, "Gbps");
    case "Downlink_Latency_ns":
    case "Switch_Latency_ns":
      return readTimePs(place, key, text, "ns", LIMITS.linkDelayPs);
    case "Queue_Down":
    case "Queue_Up":
      return readWhole(place, key, text, 0, LIMITS.flowBytes);
    case "Oversubscribed":
      if (numberIn(place, text) > 0) return numberIn(place, text);
      throw badValue(place, key, text, "a number above 0");
    case "Radix_Up":
      return readWhole(place, key, text, 0, LIMITS.hosts);
    default:
      return readWhole(place, key, text, 1, LIMITS.hosts);
  }
}

function toClos(header: Block, blocks: readonly Block[]): Clos {
  const tiers = blocks.map(
    (block): Tier => ({
      rateBps: block.required("Downlink_speed_Gbps"),
      delayPs: block.required("Downlink_Latency_ns"),
      parallelLinks: block.optional("Bundle") ?? 1,
      switchDelayPs: block.optional("Switch_Latency_ns"),
    }),
  );
  if (tiers[0].parallelLinks !== 1) throw blocks[0].error("Bundle", "1 in Tier 0: a host has one cable");
  const [spinesPerPod, coresPerSpine = 0] = blocks.map((block, level) => {
    if (level === blocks.length - 1) {
      if (block.optional("Radix_Up")) throw block.error("Radix_Up", "left out of the top tier");
      return 0;
    }
    if (block.required("Radix_Up") === 0) throw block.error("Radix_Up", "at least 1 below the top tier");
    return block.quotient("Radix_Up", tiers[level + 1].parallelLinks, `the Bundle of Tier ${level + 1}`);
  });
  const pods = header.quotient("Nodes", header.required("Podsize"), "Podsize");
  if (tiers.length === 2 && pods !== 1) throw header.error("Podsize", "equal to Nodes when there are 2 tiers");
  const hostsPerLeaf = blocks[0].required("Radix_Down");
  const leavesPerPod = header.quotient("Podsize", hostsPerLeaf, "the Radix_Down of Tier 0");
  return { pods, leavesPerPod, hostsPerLeaf, spinesPerPod, coresPerSpine, tiers };
}

/**
 * The wiring fixes the upper tiers' Radix_Down and every Oversubscribed, so a file can contradict itself. htsim
 * derives them from capacities instead of ports; where speeds differ, a file that satisfies htsim is accepted too.
 */
function checkRedundantKeys(clos: Clos, blocks: readonly Block[], place: Place, warn: Warn): void {
  const { tiers } = clos;
  const switches = [0, clos.pods * clos.spinesPerPod, clos.spinesPerPod * clos.coresPerSpine];
  const neighboursBelow = [clos.hostsPerLeaf, clos.leavesPerPod, clos.pods];
  let capacityBps = countClos(clos).hosts * tiers[0].rateBps;
  for (let level = 1; level < blocks.length; level++) {
    const [below, block] = [blocks[level - 1], blocks[level]];
    const stated = below.optional("Oversubscribed");
    capacityBps /= stated ?? 1;
    const radix = block.required("Radix_Down");
    const satisfiesHtsim = isClose(radix * switches[level] * tiers[level].rateBps, capacityBps);
    const cables = neighboursBelow[level] * tiers[level].parallelLinks;
    if (radix !== cables) {
      const wiring = `${neighboursBelow[level]} switches below, with a Bundle of ${tiers[level].parallelLinks}`;
      if (!satisfiesHtsim) throw block.error("Radix_Down", `${cables}: each switch of Tier ${level} joins ${wiring}`);
      const message = `Radix_Down is ${radix}, but each switch gets ${cables} cables, since it joins ${wiring}.`;
      warn(place.note(message, block.lineOf("Radix_Down")));
    }
    const ports = below.required("Radix_Down") / below.required("Radix_Up");
    const ratio = (ports * tiers[level - 1].rateBps) / tiers[level].rateBps;
    if (stated !== undefined && !satisfiesHtsim && !isClose(stated, ratio)) {
      throw below.error("Oversubscribed", `${Number(ratio.toFixed(3))}, which the radixes and speeds give`);
    }
  }
}

function isClose(a: number, b: number): boolean {
  return Math.abs(a - b) <= 1e-3 * b;
}
