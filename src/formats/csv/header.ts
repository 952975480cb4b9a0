/** What the header row of a CSV flow list says. */

import { quote, type Warn } from "../../base/settings/errors.js";
import { parseBytes, parseTimePs } from "../../base/settings/units.js";
import type { Place } from "../text/place.js";
import { SPACES, splitRow } from "./rows.js";

type Role = "src" | "dst" | "size" | "start";

export interface Column {
  readonly index: number;
  /** The unit of bare numbers, or "" if the heading gives none. */
  readonly unit: string;
}

export interface Columns {
  readonly src: Column;
  readonly dst: Column;
  readonly size: Column;
  readonly start?: Column;
  /** The indexes of the columns that are not read. */
  readonly unread: readonly number[];
}

const HEADINGS: readonly (readonly [Role, RegExp])[] = [
  ["src", /^(?:src|source|sender|from)(?:[ _-]?(?:host|id))?$/i],
  ["dst", /^(?:dst|dest|destination|receiver|to)(?:[ _-]?(?:host|id))?$/i],
  ["size", /^(?:flow[ _-]?)?(?:size|bytes)(.*)$/is],
  ["start", /^(?:flow[ _-]?)?(?:start|begin|arrival)(?:[ _-]?time)?(.*)$/is],
];

const UNIT_WORDS = new Map([
  ["sec", "s"],
  ["seconds", "s"],
  ["msec", "ms"],
  ["milliseconds", "ms"],
  ["usec", "us"],
  ["microseconds", "us"],
  ["nsec", "ns"],
  ["nanoseconds", "ns"],
]);

/** Words that make a heading a time, and those that make it another time than the start. */
const TIME =
  /time|stamp|when|offset|delay|launch|release|start|begin|arriv|inject|submit|issue|epoch|(?:^|[^a-z])(?:t\d?|ts|at|sent|ticks?|cycles?|[pnuµm]?s|[num]?sec|[a-z]*seconds)(?![a-z])/i;
const NO_START = /fct|ideal|duration|latency|rtt|(?<![a-z])end|finish|complet|deadline|timeout|(?<![a-z])rate|\/s/i;

export const mayBeStart = (heading: string): boolean => !NO_START.test(heading);

function interpret(heading: string): { role: Role; unit: string } | undefined {
  for (const [role, pattern] of HEADINGS) {
    const match = pattern.exec(heading);
    if (!match) continue;
    const unit = (match[1] ?? "").replace(/^[\s_/([-]*(?:in[ _])?|(?<![\s)\]])[\s)\]]+$/gi, "");
    if (role === "size" && /^b(?:ytes?)?$/i.test(unit || heading)) return { role, unit: "B" };
    return { role, unit: UNIT_WORDS.get(unit.toLowerCase()) ?? unit };
  }
  return undefined;
}

/** Some programs write the header as a comment. */
export function uncomment(line: string): string {
  return line.replace(/^\s*#+ */, "");
}

/** The separator under which this line is a header, with two or more of src, dst and size. */
export function headerSeparator(line: string): string | undefined {
  if (line.length > 10_000) return undefined;
  const header = uncomment(line).replaceAll('"', "");
  return [",", ";", "\t", "|", SPACES].find((separator) => {
    const cells = splitRow(header, separator);
    const roles = cells.map((cell) => interpret(cell.trim())?.role);
    const has = (role: Role): number => Number(roles.includes(role));
    // A sentence such as "Flows from A to B by size" is a title.
    if (separator === SPACES && (roles[0] === undefined || /\b(?:from|to)\b/i.test(header))) return false;
    return has("src") + has("dst") + has("size") >= 2;
  });
}

function isKnownUnit(role: Role, unit: string): boolean {
  if (unit === "") return true;
  return !/^[\d.]/.test(unit) && (role === "size" ? parseBytes : parseTimePs)(`1${unit}`) !== undefined;
}

export function readColumns(headings: readonly string[], place: Place, warn: Warn): Columns {
  const columns: Partial<Record<Role, Column>> = {};
  const unread: string[] = [];
  // Beside a start, an arrival is most often the flow's end.
  const hasStart = headings.some((heading) => /start/i.test(heading) && interpret(heading)?.role === "start");
  headings.forEach((heading, index) => {
    const { role, unit = "" } = interpret(heading) ?? {};
    if (role === undefined || !isKnownUnit(role, unit) || (hasStart && /arrival/i.test(heading))) {
      if (heading !== "") unread.push(heading);
      return;
    }
    const earlier = columns[role];
    if (earlier)
      throw place.error(`Both ${quote(headings[earlier.index])} and ${quote(heading)} give ${role}. Keep one.`);
    columns[role] = { index, unit };
  });

  for (const heading of unread) {
    const meant = interpret(heading);
    if (!meant || columns[meant.role] || (meant.role === "start" && !mayBeStart(heading))) continue;
    const units = meant.role === "size" ? "B, KB, MB, GB, KiB, MiB or GiB" : "s, ms, us, ns or ps";
    throw place.error(`The column ${quote(heading)} has the unit ${quote(meant.unit)}. Use ${units}.`);
  }
  const { src, dst, size, start } = columns;
  if (!src || !dst || !size) {
    const missing = !src ? "src" : !dst ? "dst" : "size";
    throw place.error(`The header ${quote(headings.join(","))} has no ${missing} column. It needs src, dst and size.`);
  }
  const time = start
    ? undefined
    : unread.find((heading) => (TIME.test(heading) && mayBeStart(heading)) || /^s[tar]{3,5}(?![a-z])/i.test(heading));
  if (time !== undefined) throw startInDoubt(time, place);
  if (unread.length > 0) {
    const effect = start ? "" : " There is no start column, so every flow starts at 0.";
    warn(place.note(`These columns are not read: ${unread.slice(0, 20).map(quote).join(", ")}.${effect}`));
  }
  const read = [src, dst, size, start].map((column) => column?.index);
  return { src, dst, size, start, unread: [...headings.keys()].filter((index) => !read.includes(index)) };
}

export function startInDoubt(heading: string, place: Place): Error {
  const fix = "Name it start, with its unit as in start_us. If it holds something else, remove it.";
  return place.error(`The column ${quote(heading)} could hold the flows' start times. ${fix}`);
}
