/** Names from the descriptions that nodes give of themselves, or from a node-name-map. */

import { tally } from "../../base/collections/maps.js";
import type { Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { type Node, parseGuid } from "../../topology/topology.js";
import { readTextFile } from "../text/files.js";
import { Lines } from "../text/lines.js";
import type { Device } from "./ibnetdiscover-dump.js";
import { distinctNames } from "./machine.js";

/** What firmware or a fresh operating system calls a node, which says nothing of where it is. */
const FACTORY_ADAPTER =
  /Mellanox Technologies|^(?:MT\d{4,5}|ConnectX\S*|BlueField\S*|InfiniHost|InfiniPath|Mellanox|NVIDIA|QLogic|Intel|Voltaire|HCA(?:-\d+)?|(?:mlx\d|hfi1|ibp)_?\d\w*|localhost(?:\.\w+)?|ubuntu|debian|\(none\)|@)(?:\s|$)/i;
const FACTORY_SWITCH = /Mellanox Technologies|ports switch$/i;

/** Lines of a GUID and a name in quotes. As in the InfiniBand tools, a GUID's first name holds. */
export function readNameMap(path: string, warn: Warn): Map<string, string> {
  const lines = new Lines(path, readTextFile(path));
  const names = new Map<string, string>();
  while (lines.nextRaw()) {
    lines.content = lines.raw.trim();
    if (/^(?:#|[\s,;]*$)/.test(lines.content)) continue;
    const [, word = "", quoted, bare] = /^"?([\w:-]+)"?[\s,;]*(?:"([^"]*)"|([^#]*))/.exec(lines.content) ?? [];
    const [guid, name] = [parseGuid(word), (quoted ?? bare ?? "").trim()];
    if (guid === undefined && names.size === 0 && !/0x|^[\da-f]{8}/i.test(lines.content)) continue;
    if (guid === undefined || name === "")
      throw lines.unexpected('a GUID and a name, as in 0x0002c90300a1b2c0 "leaf1"');
    if (!names.has(guid)) names.set(guid, name);
    else if (names.get(guid) !== name) warn(lines.note(`0x${guid} already has a name, which it keeps.`));
  }
  if (names.size === 0)
    throw lines.error('This is no node-name-map. Expected lines like 0x0002c90300a1b2c0 "leaf1".', 1);
  return names;
}

/** The GUIDs by which a map may know a device. */
export function guidsOf({ guid, ports }: Device): string[] {
  return [guid, ...[...ports.values()].map((port) => port.guid)].filter((known) => known !== undefined);
}

/** One word that is safe in YAML, CSV and a host list. */
function asWord(text: string): string {
  const words = text.slice(0, LIMITS.nameCharacters).match(/[\p{L}\p{N}_][\p{L}\p{N}_./-]*/gu);
  return words?.join("-") ?? "";
}

interface Naming {
  /** The plainest first. A name is used if no other node wants it. */
  readonly choices: readonly string[];
  readonly machine?: string;
  readonly alias?: string;
}

function switchNaming(description: string): Naming {
  // A managed switch says MF0;NAME:MODEL/U1, with the slot before the chip in a director.
  const [, name, slot, chip] = /^MF\d+;([^:]*):[^/]*(.*?)(\/U\d+)?$/.exec(description) ?? [];
  if (name !== undefined) return { choices: [name + slot, name + slot + (chip ?? "")].map(asWord) };
  return { choices: [description.replace(/GUID=\S+/i, ""), description].map(asWord) };
}

function adapterNaming(description: string): Naming {
  const [first, ...rest] = description.split(/\s+/);
  const [machine, adapter] = [asWord(first), asWord(rest.join(" "))];
  if (machine === "") return { choices: [] };
  const alias = adapter === "" ? machine : `${machine}/${adapter}`;
  return { choices: [machine, alias], machine, alias };
}

export function nameDevices(devices: readonly Device[], map: ReadonlyMap<string, string> | undefined): Node[] {
  const namings = devices.map((device): Naming => {
    const isSwitch = device.kind === "switch";
    const mapped = guidsOf(device).map((guid) => map?.get(guid));
    const isFactory = (isSwitch ? FACTORY_SWITCH : FACTORY_ADAPTER).test(device.description.replace(/\s+/g, " "));
    const description = mapped.find(Boolean) ?? (isFactory ? "" : device.description);
    return isSwitch ? switchNaming(description) : adapterNaming(description);
  });
  const claims = tally(namings.flatMap(({ choices }) => [...new Set(choices.map((name) => name.toLowerCase()))]));
  const isOwn = (name: string) => name !== "" && claims.get(name.toLowerCase()) === 1;
  const names = distinctNames(
    namings.map(({ choices }, index) => {
      const { id, guid } = devices[index];
      return choices.find(isOwn) ?? (choices[0] ? `${choices[0]}/${guid ?? asWord(id)}` : asWord(id) || "node");
    }),
  );
  return devices.map(({ kind, guid }, index) => {
    const { machine, alias } = namings[index];
    return {
      name: names[index],
      isSwitch: kind === "switch",
      ...(guid && { guid }),
      ...(machine && { machine }),
      ...(alias && isOwn(alias) && { alias }),
    };
  });
}
