/** A tree of switches from Slurm's topology.conf or topology.yaml. */

import { tally } from "../../base/collections/maps.js";
import { quote, SettingError, type Warn } from "../../base/settings/errors.js";
import { expandHostList } from "../../base/settings/host-list.js";
import type { FileOptions } from "../../topology/settings.js";
import { checkCount } from "../text/values.js";
import { onceEach, someOf } from "../text/warnings.js";
import { distinctNames, inStableOrder, type Machine } from "./machine.js";
import { cableTree, type TreeSwitch } from "./slurm-cables.js";
import { parseSlurmRecords, type SlurmRecord } from "./slurm-records.js";
import { parseSlurmYaml, SLURM_YAML, type SlurmChoice } from "./slurm-yaml.js";

interface Listing {
  readonly switches: Map<string, { nodes: Set<string>; children: Set<string> }>;
  readonly nodes: Set<string>;
  readonly groups: { block: number; ring: number; torus3d: number };
}

function listingOf(records: readonly SlurmRecord[], warn: Warn): Listing {
  const listing: Listing = { switches: new Map(), nodes: new Set(), groups: { block: 0, ring: 0, torus3d: 0 } };
  const { switches, groups } = listing;
  const warnOnce = onceEach(warn);
  let entries = 0;
  for (const { place, values } of records) {
    const listed = (key: string) => expandHostList(values.get(key) ?? "", (problem) => place.error(problem));
    const children = listed("switches");
    // `scontrol show topology` lists under each switch all the nodes below it.
    const nodes = Number(values.get("level")) > 0 && children.length > 0 ? [] : listed("nodes");
    for (const node of nodes) listing.nodes.add(node);
    entries += nodes.length + children.length;
    checkCount(place, "hosts", listing.nodes.size);
    checkCount(place, "links", entries);

    const name = values.get("switchname");
    if (name === undefined) {
      if (values.has("blockname")) groups.block++;
      else if (values.has("ringname")) groups.ring++;
      else if (values.has("torusname")) groups.torus3d++;
      else if (!["blocksizes", "blocklevels", "aggregatedblock"].some((key) => values.has(key))) {
        throw place.error("This line has no SwitchName. To continue the line before, end that with a backslash.");
      }
      continue;
    }
    if (!/^[^\s,]+$/.test(name)) throw place.error(`SwitchName is ${quote(name)}, but must be one word.`);
    if (switches.has(name)) warnOnce(place, "This switch has a line already, which Slurm would refuse. Both are used.");
    if (nodes.length > 0 && children.length > 0) {
      warnOnce(place, "This switch has both Nodes and Switches, which Slurm would refuse. Both are used.");
    }
    if (Number(values.get("linkspeed") ?? 1) !== 1) warnOnce(place, "LinkSpeed has no defined unit, and is not used.");
    const own = switches.get(name) ?? { nodes: new Set(), children: new Set() };
    for (const node of nodes) own.nodes.add(node);
    for (const child of children) own.children.add(child);
    if (own.children.delete(name)) warnOnce(place, "This switch lists itself. That entry is left out.");
    checkCount(place, "switches", switches.set(name, own).size);
  }
  return listing;
}

function recordsOf(file: string, text: string, { tree }: FileOptions, warn: Warn): SlurmChoice {
  if (SLURM_YAML.test(text)) return parseSlurmYaml(file, text, tree);
  if (tree !== undefined) throw new SettingError(["topology", "tree"], "applies only to topology.yaml. Leave it out.");
  return { records: parseSlurmRecords(file, text, warn) };
}

export function parseSlurmTopology(file: string, text: string, options: FileOptions, warn: Warn): Machine {
  const { records, assumption, unusable } = recordsOf(file, text, options, warn);
  const { switches, nodes, groups } = listingOf(records, warn);
  const [hostNames, switchNames] = [[...nodes].sort(), [...switches.keys()].sort()];
  const hostNumbers = new Map(hostNames.map((name, number) => [name, number]));
  const switchNumbers = new Map(switchNames.map((name, index) => [name, hostNames.length + index]));
  const listed = [...switches.values()];
  const children = listed.flatMap((own) => [...own.children]);
  const missing = [...new Set(children)].filter((name) => !switches.has(name));
  if (missing.length > 0) warn(`${file}: Switches with no line of their own are left out: ${someOf(missing)}.`);

  const tree = switchNames.map((name): TreeSwitch => {
    const own = switches.get(name);
    const numbered = (names: Iterable<string> = [], numbers: Map<string, number>) =>
      [...names].flatMap((each) => numbers.get(each) ?? []).sort((a, b) => a - b);
    return { hosts: numbered(own?.nodes, hostNumbers), children: numbered(own?.children, switchNumbers) };
  });
  const { links, assumptions } = cableTree(file, tree, hostNames.length, options);
  const names = distinctNames([...hostNames, ...switchNames]);
  const plugin = Object.entries(groups).find(([, count]) => count > 0)?.[0];
  const cause = plugin ? `it is for Slurm's ${plugin} plugin, which only groups nodes` : "it has no tree";
  return {
    topology: inStableOrder({ nodes: names.map((name, id) => ({ name, isSwitch: id >= hostNames.length })), links }),
    facts: {
      leafSwitches: listed.filter((own) => own.nodes.size > 0).length,
      rootSwitches: switches.size - (new Set(children).size - missing.length),
      childEntries: children.length,
      undefinedSwitches: missing.length,
      multiLeafHosts: [...tally(listed.flatMap((own) => [...own.nodes])).values()].filter((count) => count > 1).length,
      blocks: groups.block,
      ...(groups.ring > 0 && { rings: groups.ring }),
    },
    assumptions: assumption ? [assumption, ...assumptions] : assumptions,
    defaulted: options.oversubscription === undefined ? ["rate", "delay", "parallelLinks"] : ["rate", "delay"],
    unusable:
      switches.size > 0
        ? unusable
        : `This file describes no switches: ${cause}. Use a topology of the tree plugin, the output of ibnetdiscover, or a generated topology such as leaf-spine.`,
  };
}
