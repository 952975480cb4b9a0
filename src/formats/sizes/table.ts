/** A flow-size distribution as a table of sizes and cumulative probabilities. */

import { quote, type Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatBytes, formatCount, parseBytes, splitQuantity } from "../../base/settings/units.js";
import { meanBytes, type SizeDistribution, sizeAt } from "../../workloads/flows/size-distribution.js";
import { isTitle, joinUnits } from "../text/fields.js";
import { Lines } from "../text/lines.js";
import type { Place } from "../text/place.js";
import { statedUnit } from "../text/stated-unit.js";
import { badValue, isNumber, numberIn, readBytes } from "../text/values.js";

const MAX_POINTS = 1_000_000;
/** The smallest Ethernet frame. Distributions in packets begin far below it, and ConWeave's in bytes above it. */
const FRAME_BYTES = 64;
const ASK_UNIT = "Give the workload unit: 1460B for packets as in pFabric and pHost, or unit: 1B for bytes.";
const POINT = 'a size and its cumulative probability, such as "10000 0.15"';
const UNIT_IN_HEADING =
  /(?:^\W*|[([_]|(?:size|length)s?[\s_([/]*(?:in[ _])?)([kmgt]i?b(?:ytes?|its?)?|(?:kilo|mega|giga)b(?:ytes?|its?)|bits|packets|pkts|mss)(?![a-z/]|\.[a-z])/i;
const PACKETS = /^(?:p|mss)/i;
const BYTES_IN_HEADING = /(?<![a-z])bytes?(?![a-z])|[([_]b(?![a-z\d])/i;
const SHARE_IN_HEADING = /cdf|prob|percent|cumul|fraction|share|%/i;
const PROBABILITY_FIRST =
  /^\W*(?:cdf|prob|percent|cumul|fraction)\w*(?: ?\(%\))?"?[,;|\s]+"?(?:flow.?)?(?:size|bytes)\S*(?: \(\w+\))?\W*$/i;

interface Heading {
  /** Of bare sizes, if the file or the scenario says. */
  readonly unitBytes: number | undefined;
  readonly isReversed: boolean;
}

interface Point {
  readonly bytes: number;
  readonly hasUnit: boolean;
  /** A fraction or a percentage: the last point tells which. */
  readonly share: number;
  readonly hasPercentSign: boolean;
  readonly line: number;
}

export function parseSizeTable(file: string, text: string, warn: Warn, unitBytes?: number): SizeDistribution {
  const lines = new Lines(file, text);
  const advance = (): void => {
    if (!lines.next()) throw lines.error(`Expected lines that each hold ${POINT}, but found none.`);
  };
  let title: { fields: string[]; line: number } | undefined;
  for (advance(); isTitle(lines.fields); advance()) title = { fields: lines.fields, line: lines.line };
  const firstLine = lines.line;
  const hasMean = lines.fields.length === 1 && isNumber(lines.fields[0]);
  const mean = hasMean ? Number(lines.fields[0]) : undefined;
  if (hasMean) advance();

  const columns = pointFields(lines.fields).length;
  const heading = readHeading(new Lines(file, text), firstLine, unitBytes);
  const points = readPoints(lines, heading, warn);
  if (title?.fields.length === columns && Number(title.fields.at(-1)) < points[0].share) {
    const fix = "Begin a title with #, or a point with its size.";
    throw lines.error(`${quote(title.fields.join(" "))} could be a title or the first point. ${fix}`, title.line);
  }
  const distribution = toDistribution(points, lines);
  const isBare = !points.some(({ hasUnit }) => hasUnit);
  if (unitBytes !== undefined && points.every(({ hasUnit, bytes }) => hasUnit || bytes === 0))
    throw lines.error(
      "These sizes have their own units, so the workload's unit cannot apply. Leave it out.",
      firstLine,
    );
  if (heading.unitBytes === undefined && isBare && mayCountPackets(distribution, columns))
    throw lines.error(`These sizes are so small that they could count packets, not bytes. ${ASK_UNIT}`, firstLine);
  return mean === undefined ? distribution : withMean(distribution, mean * (heading.unitBytes ?? 1), lines, firstLine);
}

/** Files in packets mostly have three columns. Of two, some in bytes begin as low, so there half the flows must be tiny. */
function mayCountPackets(sizes: SizeDistribution, columns: number): boolean {
  if (!sizes.bytes.every(Number.isInteger)) return false;
  if (columns === 3) return sizes.bytes.some((size) => size > 0 && size < FRAME_BYTES);
  // No flow has 0 packets, but a first point of `0 0` is only the curve's origin.
  const least = sizes.bytes[sizes.bytes[0] === 0 && sizes.probability[0] === 0 ? 1 : 0];
  return least > 0 && Math.max(least, sizeAt(sizes, 0.5)) < FRAME_BYTES;
}

/** A stated mean tells whether sizes lie between the points or, as in Homa's files, only on them. */
function withMean(linear: SizeDistribution, stated: number, place: Place, line: number): SizeDistribution {
  if (stated < linear.bytes[0])
    throw place.error(`${stated} is too small to be the mean size. Expected ${POINT}.`, line);
  const steps = {
    bytes: linear.bytes.flatMap((size) => [size, size]),
    probability: linear.probability.flatMap((share, i) => [linear.probability[i - 1] ?? 0, share]),
  };
  const fitting = [linear, steps].find((sizes) => Math.abs(meanBytes(sizes) - stated) <= 0.01 * stated);
  if (fitting) return fitting;
  const means = `${formatCount(meanBytes(linear))} if interpolated, and ${formatCount(meanBytes(steps))} as steps`;
  const fix = "Mend the points, or remove this line to interpolate them.";
  throw place.error(`The stated mean is ${formatCount(stated)} bytes, but the points give ${means}. ${fix}`, line);
}

/** What the line above the table, which may be a comment, says about its columns. */
function readHeading(lines: Lines, tableLine: number, given: number | undefined): Heading {
  let [heading, line] = ["", 0];
  while (lines.line < tableLine - 1 && lines.nextRaw()) {
    if (/\w/.test(lines.raw)) [heading, line] = [lines.raw.slice(0, 1000), lines.line];
  }
  const isReversed = PROBABILITY_FIRST.test(heading);
  const named = UNIT_IN_HEADING.exec(heading)?.[1] ?? (BYTES_IN_HEADING.test(heading) ? "B" : undefined);
  // A title's unit may be that of something else, such as a mean or a buffer.
  const isOfSizes = SHARE_IN_HEADING.test(heading) || PACKETS.test(named ?? "");
  const unit = (isOfSizes ? named : undefined) ?? (given ? undefined : statedUnit(lines.file, lines.text, tableLine));
  const unitBytes = unit === undefined ? given : (parseBytes(`1${unit}`) ?? given);
  if (unit !== undefined && unitBytes === undefined) {
    const fix = PACKETS.test(unit) ? ASK_UNIT : "Use B, KB, MB, GB, KiB, MiB or GiB.";
    throw lines.error(`The heading gives sizes in ${quote(unit)}. ${fix}`, line);
  }
  if (given !== undefined && unitBytes !== given)
    throw lines.error(`The heading gives sizes in ${unit}, but the workload's unit is ${given}B. Keep one.`, line);
  return { unitBytes, isReversed };
}

/** From the current line to the end. */
function readPoints(lines: Lines, { unitBytes = 1, isReversed }: Heading, warn: Warn): Point[] {
  const columns = pointFields(lines.fields).length;
  const hasSemicolons = lines.content.includes(";");
  const points: Point[] = [];
  let unread: string | undefined;
  let middleIsSize = columns === 3;
  let middleIsThousands = columns === 3;
  do {
    const fields = pointFields(lines.fields);
    if (isTitle(fields) || fields.length < 2 || fields.length > 3) throw lines.unexpected(POINT);
    if (fields.length !== columns) throw lines.unexpected(`${columns} columns, as for the first point`);
    if (points.length === MAX_POINTS) throw lines.error(`At most ${formatCount(MAX_POINTS)} points are allowed.`);
    const surplus = columns === 3 && Number(fields[1]) !== 1 ? fields[1] : joinUnits(lines.fields)[columns];
    if (surplus !== undefined) unread ??= lines.note(`The column that holds ${quote(surplus)} is not read.`);
    if (isReversed) fields.reverse();
    const hasUnit = /[a-z]$/i.test(fields[0]);
    const bytes = hasUnit ? readBytes(lines, "The size", fields[0]) : readSize(lines, fields[0], unitBytes);
    middleIsSize &&= Number(fields[1]) > Number(fields[0]);
    middleIsThousands &&= /^[1-9]\d{0,2} \d{3}$/.test(`${fields[0]} ${fields[1]}`);
    points.push({ bytes, hasUnit, ...readShare(lines, fields[columns - 1]), line: lines.line });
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
  if (middleIsThousands)
    throw lines.error("A thousands separator splits each size in two. Take it out.", points[0].line);
  if (middleIsSize)
    throw lines.error(
      "Either of the first two columns could hold the sizes. Keep one: of a range, its upper end.",
      points[0].line,
    );
  if (unread) warn(unread);
  return points;
}

/** A point of a curve may lie between whole bytes. */
function readSize(place: Place, text: string, unitBytes: number): number {
  if (unitBytes === 1 && /^[1-9]\d{0,2}\.\d{3}$/.test(text)) return readBytes(place, "The size", text);
  // Fifteen digits hide the rounding of the product.
  const bytes = Number((numberIn(place, text) * unitBytes).toPrecision(15));
  if (bytes <= LIMITS.flowBytes) return bytes;
  throw badValue(place, "The size", text, `a number, or a size such as 64KB, up to ${formatBytes(LIMITS.flowBytes)}`);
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
