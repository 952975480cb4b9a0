/** A flow-size distribution as a table of sizes and cumulative probabilities. */

import { quote, type Warn } from "../../settings/errors.js";
import { LIMITS } from "../../settings/limits.js";
import { formatCount, parseBytes, splitQuantity } from "../../settings/units.js";
import { meanBytes, type SizeDistribution } from "../../workloads/size-distribution.js";
import { isTitle, joinUnits } from "../text/fields.js";
import { Lines } from "../text/lines.js";
import type { Place } from "../text/place.js";
import { badValue, isNumber, numberIn, readBytes } from "../text/values.js";

const MAX_POINTS = 1_000_000;
const POINT = 'a size and its cumulative probability, such as "10000 0.15"';
const UNIT_IN_HEADING =
  /(?:^\W*|[([_]|(?:size|length)s?[\s_([/]*(?:in[ _])?)([kmgt]i?b(?:ytes?|its?)?|(?:kilo|mega|giga)b(?:ytes?|its?)|bits|packets|pkts)(?![a-z/]|\.[a-z])/i;
const BYTES_IN_HEADING = /(?<![a-z])bytes?(?![a-z])|[([_]b(?![a-z\d])/i;
const SHARE_IN_HEADING = /cdf|prob|percent|cumul|fraction|share|%/i;
const PROBABILITY_FIRST =
  /^\W*(?:cdf|prob|percent|cumul|fraction)\w*(?: ?\(%\))?"?[,;|\s]+"?(?:flow.?)?(?:size|bytes)\S*(?: \(\w+\))?\W*$/i;

interface Heading {
  /** Of bare sizes. */
  readonly unit: string;
  readonly isReversed: boolean;
}

interface Point {
  readonly bytes: number;
  /** A fraction or a percentage: the last point tells which. */
  readonly share: number;
  readonly hasPercentSign: boolean;
  readonly line: number;
}

export function parseSizeTable(file: string, text: string, warn: Warn): SizeDistribution {
  const lines = new Lines(file, text);
  const advance = (): void => {
    if (!lines.next()) throw lines.error(`Expected lines that each hold ${POINT}, but found none.`);
  };
  for (advance(); isTitle(lines.fields); advance()) {
    if (lines.fields.length <= 3 && isNumber(lines.fields.at(-1) ?? "")) {
      warn(lines.note(`${quote(lines.content)} is taken for a title and is not read.`));
    }
  }
  const firstLine = lines.line;
  const heading = readHeading(new Lines(file, text), firstLine, warn);
  const hasMean = lines.fields.length === 1 && isNumber(lines.fields[0]);
  const statedMean = hasMean ? Number(lines.fields[0]) * (parseBytes(`1${heading.unit}`) ?? 1) : undefined;
  if (hasMean) advance();

  const distribution = toDistribution(readPoints(lines, heading, warn), lines);
  if (statedMean === undefined) return distribution;
  if (statedMean < distribution.bytes[0]) {
    throw lines.error(`${statedMean} is too small to be the mean size. Expected ${POINT}.`, firstLine);
  }
  const mean = meanBytes(distribution);
  if (Math.abs(statedMean - mean) > 0.01 * mean) {
    const used = `Sizes are interpolated linearly, which gives a mean of ${formatCount(mean)}.`;
    warn(lines.note(`The stated mean of ${formatCount(statedMean)} bytes is not used. ${used}`, firstLine));
  }
  return distribution;
}

/** What the lines above the table, which may be comments, say about its columns. The nearest counts. */
function readHeading(lines: Lines, tableLine: number, warn: Warn): Heading {
  let [heading, headingLine] = ["", 0];
  let [unit, line] = ["B", 0];
  let sawMultiple = false;
  while (lines.line < tableLine - 1 && lines.nextRaw()) {
    if (!/\w/.test(lines.raw)) continue;
    [heading, headingLine] = [lines.raw.slice(0, 1000), lines.line];
    const named = UNIT_IN_HEADING.exec(heading)?.[1] ?? (BYTES_IN_HEADING.test(heading) ? "B" : undefined);
    if (named) [unit, line] = [named, lines.line];
    sawMultiple ||= unit !== "B";
  }
  if (parseBytes(`1${unit}`) === undefined) {
    throw lines.error(`The heading gives sizes in ${quote(unit)}. Use B, KB, MB, GB, KiB, MiB or GiB.`, line);
  }
  // A title's unit may be that of something else, such as a mean or a buffer.
  if (sawMultiple && !(line === headingLine && SHARE_IN_HEADING.test(heading))) {
    const remedy = 'If that is wrong, put a heading such as "size (B), cdf" right above the table.';
    warn(lines.note(`Sizes without a unit are read in ${unit}, going by this line. ${remedy}`, line));
  }
  return { unit, isReversed: PROBABILITY_FIRST.test(heading) };
}

/** From the current line to the end. */
function readPoints(lines: Lines, { unit, isReversed }: Heading, warn: Warn): Point[] {
  const columns = pointFields(lines.fields).length;
  const hasSemicolons = lines.content.includes(";");
  const points: Point[] = [];
  let unread: string | undefined;
  do {
    const fields = pointFields(lines.fields);
    if (isTitle(fields) || fields.length < 2 || fields.length > 3) throw lines.unexpected(POINT);
    if (fields.length !== columns) throw lines.unexpected(`${columns} columns, as for the first point`);
    if (points.length === MAX_POINTS) throw lines.error(`At most ${formatCount(MAX_POINTS)} points are allowed.`);
    const surplus = columns === 3 && Number(fields[1]) !== 1 ? fields[1] : joinUnits(lines.fields)[columns];
    if (surplus !== undefined) unread ??= lines.note(`The column that holds ${quote(surplus)} is not read.`);
    if (isReversed) fields.reverse();
    const bytes = readSize(lines, fields[0], unit);
    points.push({ bytes, ...readShare(lines, fields[columns - 1]), line: lines.line });
  } while (lines.next());
  if (hasSemicolons) lines.numerals.requireClearPoints();

  if (
    unread &&
    columns === 3 &&
    points[0].bytes <= 1 &&
    points.every(({ bytes }, i) => bytes === points[0].bytes + i)
  ) {
    throw lines.error("The first column only numbers the rows. Remove it: the size comes first.", points[0].line);
  }
  if (unread) warn(unread);
  return points;
}

/** A point of a curve may lie between whole bytes. */
function readSize(place: Place, text: string, unit: string): number {
  const bytes = unit === "B" && !/^[1-9]\d{0,2}\.\d{3}$/.test(text) ? numberIn(place, text) : Number.NaN;
  return bytes <= LIMITS.flowBytes ? bytes : readBytes(place, "The size", text, unit);
}

function readShare(place: Place, text: string): Pick<Point, "share" | "hasPercentSign"> {
  const { amount = Number.NaN, unit = "" } = splitQuantity(place.numerals.plainFraction(text)) ?? {};
  if (amount <= 100.001 && (unit === "" || unit === "%")) return { share: amount, hasPercentSign: unit === "%" };
  throw badValue(place, "The probability", text, "a number from 0 to 1, or to 100 for percent");
}

function toDistribution(points: readonly Point[], place: Place): SizeDistribution {
  const last = points[points.length - 1];
  points.forEach(({ bytes, share, hasPercentSign, line }, i) => {
    const above = points[Math.max(0, i - 1)];
    if (bytes < above.bytes)
      throw place.error(`The size falls from ${above.bytes} to ${bytes}. It may only rise.`, line);
    if (share > 0 && hasPercentSign !== last.hasPercentSign) {
      throw place.error(`Write % after every probability or after none: ${share} differs from the last one.`, line);
    }
    if (share < above.share) {
      throw place.error(`The probability falls from ${above.share} to ${share}. It must be cumulative.`, line);
    }
  });
  if (!(last.hasPercentSign ? [100] : [1, 100]).some((whole) => Math.abs(last.share / whole - 1) <= 1e-5)) {
    const written = `${last.share}${last.hasPercentSign ? "%" : ""}`;
    throw place.error(`The last probability is ${written}, but must be 1, or 100 for percent.`, last.line);
  }
  const distribution = {
    bytes: points.map((point) => point.bytes),
    probability: points.map((point) => point.share / last.share),
  };
  if (meanBytes(distribution) === 0)
    throw place.error("Every flow would have 0 bytes. Some must be larger.", last.line);
  return distribution;
}

/** The fields of a line of a size distribution, without any columns of words after them. */
export function pointFields(row: readonly string[]): string[] {
  const fields = joinUnits(row);
  while (fields.length > 2 && /^\p{L}/u.test(fields[fields.length - 1])) fields.pop();
  return fields;
}

export function isPoint(row: readonly string[]): boolean {
  const fields = pointFields(row);
  return (fields.length === 2 || fields.length === 3) && Number.parseFloat(fields[fields.length - 1]) <= 100.001;
}
