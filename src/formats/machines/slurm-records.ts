/** The `Key=value` lines of a Slurm configuration file and of those it includes. */

import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { quote, suggestion, type Warn } from "../../base/settings/errors.js";
import { readTextFile } from "../text/files.js";
import { Lines } from "../text/lines.js";
import { Place } from "../text/place.js";

export interface SlurmRecord {
  readonly place: Place;
  /** By key in lower case. */
  readonly values: ReadonlyMap<string, string>;
}

const KEYS = ["SwitchName", "Switches", "Nodes", "LinkSpeed", "BlockName", "BlockSizes", "BlockLevels", "RingName"];
/** What `scontrol show topology` adds. */
const SHOWN_KEYS = [
  "Level",
  "BlockIndex",
  "BlockSize",
  "AggregatedBlock",
  "RingIndex",
  "RingSize",
  "TorusName",
  "Dims",
];
const MAX_INCLUDES = 1000;

export function parseSlurmRecords(file: string, text: string, warn: Warn): SlurmRecord[] {
  const records: SlurmRecord[] = [];
  const seen = new Set([realpathSync(file)]);
  const read = (lines: Lines): void => {
    while (lines.nextRaw()) {
      const place = new Place(lines.file, lines.line);
      const line = withContinuations(lines);
      const included = /^include\s+([^=\s][^=]*)$/i.exec(line)?.[1];
      if (included !== undefined) {
        const path = findIncluded(included.replaceAll('"', ""), place, warn);
        if (seen.has(realpathSync(path))) throw place.error(`${path} is included twice, or includes itself.`);
        if (seen.add(realpathSync(path)).size > MAX_INCLUDES) {
          throw place.error(`More files are included than the limit of ${MAX_INCLUDES}.`);
        }
        read(new Lines(path, readTextFile(path)));
      } else if (/\w\s*=/.test(line) || (line !== "" && records.length > 0)) {
        records.push({ place, values: parsePairs(line, place) });
      }
    }
  };
  read(new Lines(file, text));
  return records;
}

/** Without its comment, and joined to the next line for as long as it ends in a backslash. */
function withContinuations(lines: Lines): string {
  let joined = "";
  for (;;) {
    const part = lines.raw.replace(/(?<!\\)#.*/, "").trimEnd();
    joined += part.replace(/\\$/, "");
    if (!part.endsWith("\\") || !lines.nextRaw()) return joined.replaceAll("\\#", "#").trim();
  }
}

/** A file copied off its cluster still names the cluster's folders. */
function findIncluded(given: string, place: Place, warn: Warn): string {
  const [path, beside] = [given, basename(given)].map((name) => resolve(dirname(place.file), name));
  if (existsSync(path)) return path;
  if (!existsSync(beside)) throw place.error(`There is no file ${path} to include. Copy it beside this one.`);
  warn(place.note(`There is no file ${path}, so ${beside} is included.`));
  return beside;
}

function parsePairs(line: string, place: Place): Map<string, string> {
  const [before, ...parts] = line.split(/(?<!\S)(\w+)\s*=/);
  if (before !== "") throw place.error(`Expected Key=value, such as SwitchName=leaf1, but found ${quote(line)}.`);
  const values = new Map<string, string>();
  for (let index = 0; index < parts.length; index += 2) {
    const [given, value] = [parts[index], parts[index + 1].trim().replace(/^"(.*)"$/, "$1")];
    const key = given.toLowerCase();
    if (![...KEYS, ...SHOWN_KEYS].some((known) => known.toLowerCase() === key)) {
      throw place.error(`${quote(given)} is no key of topology.conf.${suggestion(given, KEYS)}`);
    }
    if (values.has(key)) throw place.error(`${given} stands twice on this line.`);
    if (value.includes("=")) throw place.error(`${given} is ${quote(value)}. Put a space before each key.`);
    if (value.includes('"')) throw place.error(`${given} has a stray quotation mark. Quote one whole value, or none.`);
    const stray = /[;'‘’“”]|(?<!\S)\/\//.exec(value)?.[0];
    if (stray) {
      throw place.error(`${given} holds ${stray}, which no name does. Commas separate names, and # begins a comment.`);
    }
    values.set(key, value === "(null)" ? "" : value);
  }
  return values;
}
