/** A flow-size distribution as a table of sizes and cumulative probabilities. */
import { quote, type Warn } from "../settings/errors.js";
import { formatCount, parseBytes, splitQuantity } from "../settings/units.js";
import { meanBytes, type SizeDistribution } from "../workloads/size-distribution.js";
import { joinUnits, Lines } from "./lines.js";
import { Numerals } from "./numerals.js";
import { isTitle } from "./recognise.js";
import { badValue, isNumber, readBytes } from "./values.js";

const MAX_POINTS = 1_000_000;
const POINT = 'a size and its cumulative probability, such as "10000 0.15"';
const UNIT_IN_HEADING =
  /(?:^\W*|(?:size|length)s?[\s_([/]*(?:in[ _])?)([kmgt]i?b(?:ytes?|its?)?|bits|packets|pkts)(?![a-z])/i;

export function readSizeTable(file: string, text: string, warn: Warn): SizeDistribution {
  const lines = new Lines(file, text);
  const numerals = new Numerals(lines);
  let more = lines.next();
  for (; more && isTitle(lines.fields); more = lines.next()) {
    if (lines.fields.length === 2 && isNumber(lines.fields[1])) {
      warn(lines.note(`${quote(lines.content)} is taken for a title and is not read.`));
    }
  }
  const { unit, isReversed } = readHeading(new Lines(file, text), more ? lines.line : 0);
  let statedMean: { bytes: number; line: number } | undefined;
  if (more && lines.fields.length === 1 && isNumber(lines.fields[0])) {
    statedMean = { bytes: Number(lines.fields[0]) * (parseBytes(`1${unit}`) ?? 1), line: lines.line };
    more = lines.next();
  }
  if (!more) throw lines.error(`Expected lines that each hold ${POINT}, but found none.`);

  const columns = joinUnits(lines.fields).length;
  if (columns !== 2 && columns !== 3) throw lines.unexpected(POINT);
  const bytes: number[] = [];
  const shares: number[] = [];
  let shareUnit: string | undefined;
  let lastLine = 0;
  let sawMiddleValue = false;
  for (; more; more = lines.next()) {
    const fields = joinUnits(lines.fields);
    if (isTitle(lines.fields)) throw lines.unexpected(POINT);
    if (fields.length !== columns) throw lines.unexpected(`${columns} columns, as for the first point`);
    if (bytes.length === MAX_POINTS) throw lines.error(`At most ${formatCount(MAX_POINTS)} points are allowed.`);
    if (isReversed) fields.reverse();
    if (columns === 3 && Number(fields[1]) !== 1 && !sawMiddleValue) {
      warn(lines.note(`The middle column (here ${quote(fields[1])}) is not read: the first is the size.`));
      sawMiddleValue = true;
    }
    const size = readSize(lines, numerals.plain(fields[0]), unit);
    const shareText = fields[columns - 1];
    // No probability reaches 1,000, so a comma in one marks decimals.
    const share = splitQuantity(shareText.replace(",", "."));
    if (!share || (share.unit !== "" && share.unit !== "%") || share.amount > 100.001) {
      throw badValue(lines, "The probability", shareText, "a number from 0 to 1, or to 100 for percent");
    }
    if (share.amount > 0) shareUnit ??= share.unit;
    if (share.amount > 0 && share.unit !== shareUnit) {
      throw badValue(
        lines,
        "The probability",
        shareText,
        `written ${shareUnit ? "with" : "without"} %, like those above`,
      );
    }
    if (size < (bytes.at(-1) ?? 0))
      throw badValue(lines, "The size", fields[0], `at least the ${bytes.at(-1)} bytes above it`);
    if (share.amount < (shares.at(-1) ?? 0)) {
      throw badValue(
        lines,
        "The probability",
        shareText,
        `at least the ${shares.at(-1)} above it, as it is cumulative`,
      );
    }
    bytes.push(size);
    shares.push(share.amount);
    lastLine = lines.line;
  }

  const total = shares[shares.length - 1];
  if (!(shareUnit === "%" ? [100] : [1, 100]).some((whole) => Math.abs(total / whole - 1) <= 1e-5)) {
    throw lines.error(
      `The last probability is ${total}${shareUnit ?? ""}, but must be 1, or 100 for percent.`,
      lastLine,
    );
  }
  const distribution = { bytes, probability: shares.map((share) => share / total) };
  const mean = meanBytes(distribution);
  if (mean === 0) throw lines.error("Every flow would have 0 bytes. Some must be larger.", lastLine);
  if (statedMean && Math.abs(statedMean.bytes - mean) > 0.01 * mean) {
    const used = `Sizes are interpolated linearly, which gives a mean of ${formatCount(mean)}.`;
    warn(lines.note(`The stated mean of ${formatCount(statedMean.bytes)} bytes is not used. ${used}`, statedMean.line));
  }
  return distribution;
}

/** A point of a curve may lie between whole bytes. */
function readSize(lines: Lines, text: string, unit: string): number {
  const isFraction = unit === "B" && isNumber(text) && !/^[1-9]\d{0,2}\.\d{3}$/.test(text) && Number(text) % 1 > 0;
  return isFraction ? Number(text) : readBytes(lines, "The size", text, unit);
}

/** What the last line above the table, which may be a comment, says about its columns. */
function readHeading(lines: Lines, tableLine: number): { unit: string; isReversed: boolean } {
  let heading = "";
  let line = 0;
  while (lines.line < tableLine - 1 && lines.nextRaw()) {
    if (/\w/.test(lines.raw)) [heading, line] = [lines.raw.slice(0, 1000), lines.line];
  }
  const unit = UNIT_IN_HEADING.exec(heading)?.[1] ?? "B";
  if (parseBytes(`1${unit}`) === undefined) {
    throw lines.error(`The heading gives sizes in ${quote(unit)}. Use B, KB, MB, GB, KiB, MiB or GiB.`, line);
  }
  const isReversed =
    /^\W*(?:cdf|prob|percent|cumul|fraction)\w*(?: ?\(%\))?"?[,;|\s]+"?(?:flow.?)?(?:size|bytes)\S*(?: \(\w+\))?\W*$/i.test(
      heading,
    );
  return { unit, isReversed };
}
