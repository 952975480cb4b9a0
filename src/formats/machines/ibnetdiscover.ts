/** An InfiniBand subnet from the output of `ibnetdiscover`. */

import { tally } from "../../base/collections/maps.js";
import { IdleSettingError, type Warn } from "../../base/settings/errors.js";
import { formatCount, formatRate, parseInfiniBandRateBps } from "../../base/settings/units.js";
import type { FileOptions } from "../../topology/settings.js";
import type { CableEnd, Link, Topology } from "../../topology/topology.js";
import { Place } from "../text/place.js";
import { checkCount } from "../text/values.js";
import { someOf } from "../text/warnings.js";
import { type Cable, type Device, type Dump, type Port, parseDump } from "./ibnetdiscover-dump.js";
import { guidsOf, nameDevices, readNameMap } from "./ibnetdiscover-names.js";
import { hopsToHosts, inStableOrder, type Machine } from "./machine.js";

/** A switch's own SHARP engine shows as an adapter. */
const isAggregationNode = ({ kind, description }: Device) =>
  kind === "adapter" && /aggregation node/i.test(description);
const isKept = (device: Device) => device.kind !== "router" && !isAggregationNode(device);
const isLoopback = ({ ends }: Cable) => ends[0].device === ends[1].device;

const bpsOf = (speed = "") => parseInfiniBandRateBps(speed) ?? Number.NaN;

/** The slower of what its two ends state. */
function speedOf({ speeds }: Cable): string | undefined {
  return [...speeds.values()].filter((speed) => bpsOf(speed) > 0).sort((a, b) => bpsOf(a) - bpsOf(b))[0];
}

function cableEnd({ device, number, ...port }: Port): CableEnd {
  const [lid, guid] = device.kind === "switch" ? [device.lid ?? port.lid, device.guid] : [port.lid, port.guid];
  return { port: number, ...(lid && { lid }), ...(guid && { guid }) };
}

export function parseIbnetdiscover(file: string, text: string, options: FileOptions, warn: Warn): Machine {
  const dump = parseDump(file, text, warn);
  const devices = dump.devices.filter(isKept).sort((a, b) => (a.id < b.id ? -1 : 1));
  const switches = devices.filter(({ kind }) => kind === "switch").length;
  const top = new Place(file, 1);
  checkCount(top, "switches", switches);
  checkCount(top, "hosts", devices.length - switches);

  const map = options.names === undefined ? undefined : readNameMap(options.names, warn);
  if (map && !devices.some((device) => guidsOf(device).some((guid) => map.has(guid)))) {
    throw new Place(String(options.names)).error(`None of these GUIDs is in ${file}. Use the map of that fabric.`);
  }
  const nodes = nameDevices(devices, map);
  const numbers = new Map(devices.map((device, number) => [device, number]));
  const cables = dump.cables.filter(({ ends }) => ends.every(({ device }) => numbers.has(device)));
  const assumed = new Set<number>();
  let unrated = 0;
  const idle = new Set(options.given.filter((key) => key === "rate" || key === "uplinkRate"));
  const links = cables
    .filter((cable) => !isLoopback(cable))
    .map((cable): Link => {
      const [a, b] = cable.ends.map(({ device }) => numbers.get(device) as number);
      let rateBps = bpsOf(speedOf(cable));
      if (Number.isNaN(rateBps)) {
        unrated++;
        const isUplink = nodes[a].isSwitch && nodes[b].isSwitch && options.uplinkBps !== undefined;
        const given = isUplink ? options.uplinkBps : options.rateBps;
        idle.delete(isUplink ? "uplinkRate" : "rate");
        rateBps = given ?? options.defaults.rateBps;
        if (given === undefined) assumed.add(rateBps);
      }
      const delayPs = options.delayPs ?? options.defaults.delayPs;
      return { a, b, rateBps, delayPs, loss: 0, ends: [cableEnd(cable.ends[0]), cableEnd(cable.ends[1])] };
    });

  for (const key of idle) {
    const problem =
      "would change nothing: the dump gives those cables' rates. Leave it out. To slow a link, use faults.";
    throw new IdleSettingError(["topology", key], problem);
  }
  for (const doubt of doubtsAbout(dump)) warn(`${file}: ${doubt}`);
  const topology = inStableOrder({ nodes, links });
  return {
    topology,
    facts: { links: cables.length, ...factsOf(dump, topology) },
    assumptions: [...assumed].map(
      (rateBps) => `Cables of no known rate (${formatCount(unrated)}) run at ${formatRate(rateBps)} (topology.rate).`,
    ),
    defaulted: assumed.size > 0 ? ["rate", "delay"] : ["delay"],
    unusable: faultOf(devices),
  };
}

function faultOf(devices: readonly Device[]): string | undefined {
  const switches = devices.filter(({ kind }) => kind === "switch");
  if (switches.length === 0)
    return "This dump has no switches: the port that ibnetdiscover used was down, or not cabled to a switch. Find an active port with ibstat, and run ibnetdiscover -C ADAPTER -P PORT.";
  const unlisted = switches.filter(({ isListed }) => !isListed).map(({ id }) => id);
  if (unlisted.length === 0) return undefined;
  return `This dump is cut short: it lacks the cables of ${someOf(unlisted)}, which it shows only at the far end of others. Use the whole output of ibnetdiscover.`;
}

function doubtsAbout({ devices, cables }: Dump): string[] {
  const idsOf = (wanted: (device: Device) => boolean) => devices.filter(wanted).map(({ id }) => id);
  const [routers, unlisted] = [idsOf(({ kind }) => kind === "router"), idsOf(({ isListed }) => !isListed)];
  const loops = [...new Set(cables.filter(isLoopback).map(({ ends }) => ends[0].device.id))];
  const doubts: string[] = [];
  if (routers.length > 0) doubts.push(`Routers to other subnets are left out: ${someOf(routers)}.`);
  if (loops.length > 0) doubts.push(`Cables from a node to itself carry nothing, and are left out: ${someOf(loops)}.`);
  if (unlisted.length > 0) {
    doubts.push(`Some nodes appear only at the far end of a cable: ${someOf(unlisted)}. Is the dump cut short?`);
  }
  return doubts;
}

function factsOf({ layout, devices, cables, uncabledPorts, progressLines }: Dump, topology: Topology) {
  const { nodes, links } = topology;
  const adapters = devices.filter(({ kind }) => kind === "adapter");
  const descriptions = new Set(adapters.filter(isKept).map(({ description }) => description));
  const between = cables.filter(({ ends }) => ends.every(({ device }) => device.kind === "switch"));
  const pairOf = ({ ends }: Cable) => String(ends.map(({ device }) => device.id).sort());
  const hops = hopsToHosts(topology);
  const counts = (keys: (string | number)[]) => Object.fromEntries(tally(keys.sort()));
  return {
    layout,
    machines: new Set(nodes.flatMap(({ machine }) => machine?.toLowerCase() ?? [])).size,
    hostsWithoutName: nodes.filter(({ isSwitch, machine }) => !isSwitch && !machine).length,
    adapters: adapters.length,
    aggregationNodes: adapters.filter(isAggregationNode).length,
    multiPortAdapters: adapters.filter(({ ports }) => [...ports.values()].filter(({ cable }) => cable).length > 1)
      .length,
    adapterDescriptions: descriptions.size,
    descriptionFirstWords: new Set([...descriptions].map((description) => description.split(/\s/)[0])).size,
    routers: devices.filter(({ kind }) => kind === "router").length,
    cables: cables.length,
    switchCables: between.length,
    switchPairs: new Set(between.map(pairOf)).size,
    loopbackCables: cables.filter(isLoopback).length,
    sameLevelCables: links.filter(({ a, b }) => nodes[a].isSwitch && hops[a] === hops[b]).length,
    speeds: counts(cables.map((cable) => speedOf(cable) ?? "unknown")),
    switchesByHopsToHost: counts(hops.filter((count) => count > 0 && Number.isFinite(count))),
    cablesListedOnce: cables.filter(({ ends, speeds }) => ends.some((end) => !speeds.has(end))).length,
    unlistedNodes: devices.filter(({ isListed }) => !isListed).length,
    ...(layout === "ports" && { uncabledPorts }),
    ...(progressLines > 0 && { progressLines }),
  };
}
