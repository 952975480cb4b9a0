/** The text of a size matrix as rows of cells, and a cell as bytes. */

import { quote } from "../../settings/errors.js";
import { LIMITS } from "../../settings/limits.js";
import { formatCount } from "../../settings/units.js";
import { forEachRowOrGap, SPACES } from "../csv/rows.js";
import { joinUnits } from "../text/fields.js";
import { Lines, SPREADSHEET_ERROR } from "../text/lines.js";
import { Place } from "../text/place.js";
import { readBytes } from "../text/values.js";

/** Lines that are looked at to find the separator, and that may stand above the sizes. */
const HEAD_LINES = 100;

/** What programs write where a calculation has failed. */
const NO_VALUE = new RegExp(`^(?:[nN]/[aA]|NaN|nan|[iI]nf|#(?:${SPREADSHEET_ERROR}))$`);

/** Empty rows that follow each other. */
export interface Gap {
  /** Those such as `,,,`, which is how a spreadsheet saves a row of blank cells. */
  withSeparators: number;
  all: number;
  firstLine: number;
}

export interface Row {
  readonly line: number;
  /** Without the blank ones at the end. */
  cells: string[];
  /** With them. */
  width: number;
  readonly gapAbove: Gap;
}

export interface Sheet {
  readonly separator: string;
  readonly rows: Row[];
  readonly gapBelow: Gap;
}

/** A cell that is meant as a size, though it may be a faulty one. Accounting formats show zero as a dash. */
export function isSizeLike(cell: string): boolean {
  if (NO_VALUE.test(cell)) return true;
  return /^(?:[-+−]?\.?\d[\d.,\s_'’]*(?:e[-+]?\d+)?\s*(?:[kmgt]i?)?(?:b|bytes?)?|-)$/i.test(cell.slice(0, 100));
}

export function isWord(cell: string): boolean {
  return cell !== "" && !isSizeLike(cell);
}

/** Narrower tables are too like a faulty size distribution. */
export function looksLikeMatrix(path: string, text: string): boolean {
  const lines = new Lines(path, text);
  let [seen, rows] = [0, 0];
  for (; seen < HEAD_LINES && lines.next(); seen++) {
    const cells = lines.content.split(/[,;|\t]| +/).map((cell) => cell.replaceAll('"', ""));
    const sizes = cells.slice(1).filter(isSizeLike).length;
    if (cells.length > 2 && sizes > 0 && sizes >= cells.slice(1).filter(Boolean).length / 2) rows++;
  }
  return rows > 1 && rows >= seen / 2;
}

export function tooManyCells(place: Place): Error {
  return place.error(`This matrix has more than the limit of ${formatCount(LIMITS.exchangePairs)} cells.`);
}

export function parseSheet(file: string, written: string): Sheet {
  const text = written.replace(/^"?sep=."?[,;\t]*(?=[\r\n])/i, "#");
  const separator = findSeparator(file, text);
  const place = new Place(file, 1);
  const rows: Row[] = [];
  let gap: Gap = { withSeparators: 0, all: 0, firstLine: 0 };
  let sizes = 0;
  forEachRowOrGap(text, separator, place, (found) => {
    const cells = separator === SPACES ? joinUnits(found.filter((cell) => cell !== "")) : found;
    const width = cells.length;
    while (cells.at(-1) === "") cells.pop();
    if (cells.length === 0) {
      if (gap.all++ === 0) gap.firstLine = place.line;
      if (width > 1) gap.withSeparators++;
      return;
    }
    // The exact count needs the labels. This one stops a huge file early.
    if (rows.length > 1) sizes += cells.length - 1;
    if (sizes > 1.1 * LIMITS.exchangePairs) throw tooManyCells(place);
    if (rows.length > LIMITS.hosts + HEAD_LINES)
      throw place.error(`This matrix has more rows than the limit of ${formatCount(LIMITS.hosts)} hosts.`);
    rows.push({ line: place.line, cells, width, gapAbove: gap });
    gap = { withSeparators: 0, all: 0, firstLine: 0 };
  });
  return { separator, rows, gapBelow: gap };
}

function findSeparator(file: string, text: string): string {
  const lines = new Lines(file, text);
  const head: string[] = [];
  while (head.length < HEAD_LINES && lines.nextRaw()) {
    const line = lines.raw.replace(/"[^"]*"/g, "q").replace(/(?<!\S)#.*/, "");
    if (line.trim() !== "") head.push(line);
  }
  // A title may hold any separator, so the last line counts, or else most lines.
  const isUsual = (pattern: RegExp): boolean =>
    pattern.test(head.at(-1) ?? "") || head.filter((line) => pattern.test(line)).length > head.length / 2;
  if (isUsual(/;/)) return ";";
  if (isUsual(/\|/)) return "|";
  const commasSeparate = isUsual(/,(?!\d{3}(?!\d))|(?<!\d),|\d{4},/);
  const tabsOnlyPad = (commasSeparate || isUsual(/\d +\d/)) && !isUsual(/\S ?\t+ ?\S/);
  if (isUsual(/\t/) && !isUsual(/,\t|\t,/) && !tabsOnlyPad) return "\t";
  if (isUsual(/,/) && (commasSeparate || !isUsual(/\d\s+\d/))) return ",";
  return SPACES;
}

/** Reads the cells of one sheet. Whether `4,096` or `1.000` has a thousands separator depends on the other cells. */
export class SizeCells {
  private readonly seen = new Map<RegExp, boolean>();

  constructor(
    private readonly sheet: Sheet,
    private readonly place: Place,
  ) {}

  /** `where` names the cell, and is called only for a message. */
  bytes(cell: string, where: () => string): number {
    if (/^\d{0,15}$/.test(cell)) return Number(cell);
    if (/^\d+\.\d*e\+\d+$|^\d+\.0$/.test(cell)) {
      // numpy's and pandas' floats need none of the slower checks below.
      const bytes = Number(cell);
      if (Number.isInteger(bytes) && bytes <= LIMITS.flowBytes) return bytes;
    }
    if (/^[-−](?:0+(?:\.0*)?(?:e[-+]?\d+)?)?$/i.test(cell)) return 0;
    if (/^[-−]\.?\d/.test(cell)) throw this.place.error(`${where()} is ${quote(cell)}, but a size cannot be negative.`);
    return readBytes(this.place, where(), this.plain(cell, where));
  }

  private plain(cell: string, where: () => string): string {
    const match = /^([1-9]\d{0,2})([.,])(\d{3})$/.exec(cell);
    if (!match) return cell;
    const [, whole, mark, rest] = match;
    const signs = mark === "," ? COMMA : POINT;
    if ((mark === "," && this.sheet.separator === ",") || this.hasCell(signs.groups)) return whole + rest;
    if (rest === "000" && this.hasCell(signs.decimals)) return whole;
    // Semicolons go with decimal commas. Elsewhere, a comma that would make a fraction of a byte marks thousands.
    if (mark === "," && this.sheet.separator !== ";" && this.hasCell(NO_WHOLE_DECIMAL)) return whole + rest;
    const readings = `${whole}${rest} or ${Number(`${whole}.${rest}`)}`;
    throw this.place.error(
      `${where()} is ${quote(cell)}, which could mean ${readings}. Write whole bytes with no thousands separator.`,
    );
  }

  private hasCell(pattern: RegExp): boolean {
    const has = this.seen.get(pattern) ?? this.sheet.rows.some(({ cells }) => cells.some((cell) => pattern.test(cell)));
    this.seen.set(pattern, has);
    return has;
  }
}

const COMMA = { groups: /^\d{1,3}(?:,\d{3}){2,}$/, decimals: /^(?:0|\d{4,}),000$/ };
const POINT = { groups: /^\d{1,3}(?:\.\d{3}){2,}$/, decimals: /^(?:0|\d{4,})\.000$/ };
const NO_WHOLE_DECIMAL = /^[1-9]\d{0,2},(?!000)\d{3}$/;
