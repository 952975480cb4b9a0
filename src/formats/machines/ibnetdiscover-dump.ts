/** The nodes and cables that `ibnetdiscover` printed, in blocks or, with `-p`, a port a line. */

import { getOrCreate } from "../../base/collections/maps.js";
import { quote, type Warn } from "../../base/settings/errors.js";
import { parseGuid } from "../../topology/topology.js";
import { Lines } from "../text/lines.js";
import { checkCount } from "../text/values.js";

export interface Device {
  /** As in the dump: `S-` or `H-`, then the GUID. */
  readonly id: string;
  readonly kind: "switch" | "adapter" | "router";
  readonly guid: string | undefined;
  description: string;
  /** Whether it has lines of its own, and is not just another's peer. */
  isListed: boolean;
  /** A switch's. An adapter has one for each port. */
  lid?: number | undefined;
  readonly ports: Map<number, Port>;
}

export interface Port {
  readonly device: Device;
  readonly number: number;
  lid?: number | undefined;
  guid?: string | undefined;
  cable?: Cable;
}

export interface Cable {
  readonly ends: readonly [Port, Port];
  /** As stated at each end that lists it, such as `4xQDR`. */
  readonly speeds: Map<Port, string | undefined>;
  readonly line: number;
}

export interface Dump {
  readonly layout: "blocks" | "ports";
  readonly devices: readonly Device[];
  readonly cables: readonly Cable[];
  readonly uncabledPorts: number;
  readonly progressLines: number;
}

const NODE = /^(switch|ca|hca|rt|router)\s+\d+\s+"([^"]+)"(.*)$/i;
const END = String.raw`\[\s*(\d{1,3})\s*\](?:\s*\[ext \d+\])?(?:\s*\((\w+)\))?`;
const CABLE = new RegExp(String.raw`^${END}\s*"([^"]+)"\s*${END}(.*)$`, "i");
const PORT_END = String.raw`(SW|CA|RT)\s+(\d+)\s+(\d{1,3})\s+(0x[\da-f]{1,16})\b`;
const PORT = new RegExp(`^${PORT_END}(.*)$`, "i");
const PEER = new RegExp(String.raw`^([^']*?)-\s+${PORT_END}(.*)$`, "i");
const SPEED = /\b(\d{1,2})x\s*(FDR-?10|[A-Z]DR)\b/i;
/** Comments, identifiers, the headings of `--grouping`, and the messages of the tool and its libraries. */
const NO_CABLING =
  /^(?:#|$|(?:vendid|devid|\w+guid)\s*=|(?:non-)?chassis\b|hostname:|ib(?:warn|panic|netdiscover):|\S+\.c:\d+)/i;
const KINDS: Record<string, Device["kind"]> = { s: "switch", r: "router" };
const PREFIXES = { switch: "S", adapter: "H", router: "R" };

const kindOf = (word: string) => KINDS[word[0].toLowerCase()] ?? "adapter";

/** 0 stands for a LID that is not assigned. */
const lidIn = (text: string) => Number(/\blid\s+(\d+)/i.exec(text)?.[1]) || undefined;

function speedIn(text: string): string | undefined {
  const found = SPEED.exec(text);
  return found ? `${Number(found[1])}x${found[2].toUpperCase().replace("-", "")}` : undefined;
}

/** What stands before, in and after the quotes. A description may itself hold quotes and `#`. */
function aroundDescription(text: string, mark = '"'): [string, string, string] {
  const [open, close] = [text.indexOf(mark), text.lastIndexOf(mark)];
  if (close <= open) return ["", "", text];
  return [text.slice(0, open), text.slice(open + 1, close).trim(), text.slice(close + 1)];
}

export function parseDump(file: string, text: string, warn: Warn): Dump {
  return new DumpReader(new Lines(file, text)).read(warn);
}

class DumpReader {
  private readonly devices = new Map<string, Device>();
  private readonly cables: Cable[] = [];
  private layout: Dump["layout"] = "blocks";
  private uncabledPorts = 0;
  private current: Device | undefined;

  constructor(private readonly lines: Lines) {}

  read(warn: Warn): Dump {
    const { lines } = this;
    const strays: number[] = [];
    let [firstStray, progressLines] = ["", 0];
    while (lines.nextRaw()) {
      const line = lines.raw.trim();
      lines.content = line;
      if (/^DR\s+path\b/i.test(line)) progressLines++;
      else if (NO_CABLING.test(line) || this.readNode(line) || this.readCable(line) || this.readPort(line)) continue;
      else if (/^\[\s*\d+\s*(?:\]|$)/.test(line))
        throw lines.unexpected('a cable, such as [1] "S-0002c90300a1b2c0"[7]');
      else if (/^(?:switch|ca|rt|sw)\s+\d+\s+["\d]/i.test(line))
        throw lines.unexpected("a whole line of ibnetdiscover");
      else if (this.devices.size > 0 && strays.push(lines.line) === 1) firstStray = line;
    }
    if (this.devices.size === 0) {
      throw lines.error("This output of ibnetdiscover has no cabling. Run it again, without --list or its like.", 1);
    }
    if (strays.length > 0) {
      const more = strays.length > 1 ? `, with ${strays.length - 1} more such lines` : "";
      warn(lines.note(`${quote(firstStray)} is neither a node nor a cable, and is left out${more}.`, strays[0]));
    }
    const { layout, cables, uncabledPorts } = this;
    return { layout, devices: [...this.devices.values()], cables, uncabledPorts, progressLines };
  }

  private readNode(line: string): boolean {
    const [, word, id, rest] = NODE.exec(line) ?? [];
    if (word === undefined) return false;
    const [, description, after] = aroundDescription(rest);
    this.current = Object.assign(this.device(id, description), { kind: kindOf(word), isListed: true });
    if (description !== "") this.current.description = description;
    this.current.lid = lidIn(after);
    return true;
  }

  private readCable(line: string): boolean {
    const [, number, guid, peerId, peerNumber, peerGuid, rest] = CABLE.exec(line) ?? [];
    if (number === undefined) return false;
    if (!this.current) throw this.lines.error("This cable comes before any Switch or Ca line. Is the top missing?");
    const [before, description, after] = aroundDescription(rest);
    const own = portOf(this.current, number, lidIn(before), guid);
    const peer = portOf(this.device(peerId, description), peerNumber, description ? lidIn(after) : undefined, peerGuid);
    this.join(own, peer, speedIn(after));
    return true;
  }

  private readPort(line: string): boolean {
    const own = PORT.exec(line);
    if (!own) return false;
    this.layout = "ports";
    const end = ([word, lid, number, guid]: string[], description: string) => {
      const device = this.device(`${PREFIXES[kindOf(word)]}-${parseGuid(guid)}`, description.trim());
      return portOf(device, number, Number(lid) || undefined, guid);
    };
    const peer = PEER.exec(own[5]);
    const [before, quoted] = aroundDescription(peer?.[6] ?? own[5], "'");
    if (!peer && (before === "" || before.includes("-"))) throw this.lines.unexpected("a whole line of ibnetdiscover");
    const [description, peerDescription = ""] = quoted.split(/'\s+-\s+'/);
    const port = end(own.slice(1), description);
    port.device.isListed = true;
    if (peer) this.join(port, end(peer.slice(2), peerDescription), speedIn(peer[1]));
    else this.uncabledPorts++;
    return true;
  }

  private device(givenId: string, description: string): Device {
    const guid = /^[shr]-/i.test(givenId) ? parseGuid(givenId) : undefined;
    const id = guid ? `${givenId[0].toUpperCase()}-${guid}` : givenId;
    const device = getOrCreate(this.devices, id, (): Device => {
      const kind = /^[sr]-/i.test(id) ? kindOf(id) : "adapter";
      return { id, kind, guid, description, isListed: false, ports: new Map() };
    });
    device.description ||= description;
    return device;
  }

  private join(own: Port, peer: Port, speed: string | undefined): void {
    for (const port of [own, peer]) {
      if (!port.cable || (own.cable === peer.cable && (own !== peer || port.cable.ends[0] === port.cable.ends[1])))
        continue;
      throw this.lines.error(
        `Port ${port.number} of ${port.device.id} has another cable on line ${port.cable.line}. Are two dumps in this file, or do two nodes share a GUID?`,
      );
    }
    if (!own.cable) {
      own.cable = { ends: [own, peer], speeds: new Map(), line: this.lines.line };
      peer.cable = own.cable;
      checkCount(this.lines, "links", this.cables.push(own.cable));
    }
    own.cable.speeds.set(own, speed);
  }
}

function portOf(device: Device, digits: string, lid: number | undefined, guid: string | undefined): Port {
  const number = Number(digits);
  const port = getOrCreate(device.ports, number, (): Port => ({ device, number }));
  port.lid ??= lid;
  port.guid ??= guid && parseGuid(`0x${guid.replace(/^0x/i, "")}`);
  return port;
}
