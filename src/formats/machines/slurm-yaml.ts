/** Slurm's topology.yaml, as the records that the same topology has in topology.conf. */

import { isAlias, isMap, isScalar, isSeq, type Node } from "yaml";
import { quote, SettingError, suggestion } from "../../base/settings/errors.js";
import { Place } from "../text/place.js";
import { someOf } from "../text/warnings.js";
import { parseYaml } from "../text/yaml.js";
import type { SlurmRecord } from "./slurm-records.js";

/** A list of topologies. Slurm wants `topology` as the first key, but programs that sort keys write it later. */
export const SLURM_YAML =
  /^(?:(?:[ \t]*-\s+|[ \t[{]*")(?:\{[ \t]*)?(?:topology|cluster_default)|[ \t]+cluster_default)"?[ \t]*:/im;

/** For each plugin: the key of its list, and the keys of an item with their names in topology.conf. */
const PLUGINS: Record<string, { list: string; keys: Record<string, string> }> = {
  tree: { list: "switches", keys: { switch: "switchname", children: "switches", nodes: "nodes" } },
  block: { list: "blocks", keys: { block: "blockname", nodes: "nodes" } },
  ring: { list: "rings", keys: { ring: "ringname", nodes: "nodes" } },
  torus3d: { list: "toruses", keys: { name: "torusname", nodes: "nodes" } },
};

export interface SlurmChoice {
  readonly records: readonly SlurmRecord[];
  readonly assumption?: string;
  readonly unusable?: string;
}

/** Only a tree describes cables, so a tree is taken even if the cluster's default is another kind. */
export function parseSlurmYaml(file: string, text: string, wanted: string | undefined): SlurmChoice {
  const yaml = new YamlNodes(file, text);
  const all = yaml.items(yaml.root, "a list of topologies").map((node) => {
    const entry = yaml.entries(node);
    // `scontrol show topoconf` prints the plugins that are not used too, as empty mappings.
    const lists = Object.entries(PLUGINS).map(([plugin, { list }]) => {
      const keys = plugin === "tree" ? [list] : undefined;
      return { plugin, items: yaml.items(yaml.entries(entry.get(plugin), keys).get(list), `a list of ${list}`) };
    });
    const isDefault = /^(?:true|yes)$/i.test(yaml.text(entry.get("cluster_default")));
    return { name: yaml.text(entry.get("topology")), isDefault, ...lists.find(({ items }) => items.length > 0) };
  });
  const trees = all.filter(({ plugin }) => plugin === "tree");
  const names = someOf(trees.map(({ name }) => quote(name)));
  const named = trees.find(({ name }) => name === wanted);
  if (wanted !== undefined && !named)
    throw new SettingError(
      ["topology", "tree"],
      `${quote(wanted)} is no tree of this file. It has ${names || "none"}.`,
    );
  const candidates = trees.length > 0 ? trees : all;
  const chosen = named ?? candidates.find(({ isDefault }) => isDefault) ?? candidates[0];
  const records = (chosen?.items ?? []).map((node): SlurmRecord => {
    const { keys } = PLUGINS[chosen.plugin as string];
    const entry = yaml.entries(node, chosen.plugin === "tree" ? Object.keys(keys) : undefined);
    const [nameKey] = Object.keys(keys);
    if (!entry.has(nameKey)) throw yaml.placeOf(node).error(`This item has no key ${nameKey} to name it.`);
    const values = new Map(Object.entries(keys).map(([key, inConf]) => [inConf, yaml.text(entry.get(key))]));
    return { place: yaml.placeOf(node), values };
  });
  if (named || trees.length < 2) return { records };
  if (chosen.isDefault)
    return { records, assumption: `Of the trees ${names}, the cluster's default is used (topology.tree).` };
  return { records, unusable: `This file has the trees ${names}, and none is the default. Name one in topology.tree.` };
}

/** Nodes in place of plain data keep their lines, and names such as `007` their spelling. */
class YamlNodes {
  readonly root: unknown;
  private readonly parsed: ReturnType<typeof parseYaml>;

  constructor(
    private readonly file: string,
    text: string,
  ) {
    this.parsed = parseYaml(text, (line) => ({ file, line }));
    this.root = this.parsed.document.contents;
  }

  placeOf(node: unknown): Place {
    return new Place(this.file, this.parsed.lines.linePos((node as Node).range?.[0] ?? 0).line);
  }

  items(given: unknown, expected: string): unknown[] {
    const node = this.resolve(given);
    if (node && !isSeq(node)) throw this.placeOf(node).error(`Expected ${expected}, each beginning with "- ".`);
    return isSeq(node) ? node.items : [];
  }

  /** By key in lower case. Without `known`, any key is allowed: the others only guide Slurm's scheduler. */
  entries(given: unknown, known?: readonly string[]): Map<string, unknown> {
    const node = this.resolve(given);
    if (node && !isMap(node)) throw this.placeOf(node).error("Expected keys with values, as in switch: leaf1.");
    const entries = new Map<string, unknown>();
    for (const { key, value } of isMap(node) ? node.items : []) {
      const name = this.text(key).toLowerCase();
      if (known && !known.includes(name))
        throw this.placeOf(key).error(
          `${quote(name)} is no key here. Expected ${known.join(", ")}.${suggestion(name, known)}`,
        );
      entries.set(name, value);
    }
    return entries;
  }

  /** A list of names becomes one host list. */
  text(given: unknown): string {
    const node = this.resolve(given);
    if (isSeq(node)) return node.items.map((item) => this.text(item)).join(",");
    if (node && !isScalar(node)) throw this.placeOf(node).error("Expected a name, or names such as node[01-16].");
    return isScalar(node) ? (node.source ?? "") : "";
  }

  /** Nothing for a key without a value. */
  private resolve(node: unknown): unknown {
    if (isAlias(node)) return node.resolve(this.parsed.document);
    return isScalar(node) && node.value === null ? undefined : node;
  }
}
