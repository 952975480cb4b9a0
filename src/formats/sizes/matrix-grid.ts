/** Finds the grid in a size matrix: titles, then perhaps a row of labels, then rows that may each begin with a label. */

import { LIMITS } from "../../base/settings/limits.js";
import { formatCount } from "../../base/settings/units.js";
import { headerSeparator } from "../csv/header.js";
import { forEachRowOrGap, SPACES } from "../csv/rows.js";
import { joinUnits } from "../text/fields.js";
import { SPREADSHEET_ERROR } from "../text/lines.js";
import type { Place } from "../text/place.js";

/** The counts of senders and receivers, where the scenario gives them. */
export interface MatrixShape {
  readonly rows?: number;
  readonly columns?: number;
}

export interface Row {
  readonly line: number;
  /** Without the blank ones at the end. */
  readonly cells: readonly string[];
  /** With them. */
  readonly width: number;
}

export interface Grid {
  /** Without their labels. A row such as `,,,` has no cells. */
  readonly rows: readonly Row[];
  readonly rowLabels?: readonly string[] | undefined;
  readonly columnLabels?: readonly string[] | undefined;
}

const SIZE = /^(?:[-+]?\.?\d[\d.,\s_'’]{0,100}(?:e[-+]?\d+)?\s?(?:[kmgt]i?)?(?:b|bytes?)?|-)$/i;
/** What programs write where a calculation has failed. */
const NO_VALUE = new RegExp(`^(?:[nN]/[aA]|NaN|nan|[iI]nf|#(?:${SPREADSHEET_ERROR}))$`);
const CORNER = /^(?:senders?|src|sources?|from|tx|rank|host|node|index|id|name|unnamed: 0)$|[\\/]/i;

/** A cell that is meant as a size, though it may be a faulty one. */
export const isSizeLike = (cell: string): boolean => SIZE.test(cell) || NO_VALUE.test(cell);
const isWord = (cell = ""): boolean => cell !== "" && !isSizeLike(cell);
export const stem = (label = ""): string => label.replace(/\d+/g, "").toLowerCase();
export const longestOf = (rows: readonly Row[]): number =>
  rows.reduce((most, row) => Math.max(most, row.cells.length), 0);
const isFilled = ({ cells }: Row): boolean => cells.length > 0;
const without = (columns: number) => (row: Row) => ({
  ...row,
  cells: row.cells.slice(columns),
  width: row.width - columns,
});
const rises = (cells: readonly string[]): boolean =>
  cells.every((cell, at) => /^\d+$/.test(cell) && (at === 0 || +cell > +cells[at - 1]));
/** Such as 0, 1, 2, which begins at `most` or below. */
const counts = (cells: readonly string[], most = 1): boolean =>
  +cells[0] <= most && rises(cells) && +cells[cells.length - 1] - +cells[0] === cells.length - 1;

export function readRows(text: string, separator: string, place: Place): Row[] {
  const rows: Row[] = [];
  let sizes = 0;
  forEachRowOrGap(text, separator, place, (found) => {
    const cells = separator === SPACES ? joinUnits(found.filter(Boolean)) : found;
    const width = cells.length;
    while (cells.at(-1) === "") cells.pop();
    if (cells.length === 0 && width < 2) return;
    // The exact count needs the labels. This one stops a huge file early.
    if (rows.push({ line: place.line, cells, width }) > 2) sizes += width - 1;
    if (sizes > 1.1 * LIMITS.exchangePairs) throw tooManyCells(place);
    if (rows.length > 1.1 * LIMITS.hosts)
      throw place.error(`This matrix has more rows than the limit of ${formatCount(LIMITS.hosts)} hosts.`);
  });
  return rows;
}

export function tooManyCells(place: Place): Error {
  return place.error(`This matrix has more than the limit of ${formatCount(LIMITS.exchangePairs)} cells.`);
}

export function findGrid(sheet: readonly Row[], shape: MatrixShape, place: Place): Grid {
  const { header, rows } = splitTitles(withoutMargin(sheet, shape, place), place);
  const filled = rows.filter(isFilled);
  const [top, side] = [filled[0], filled.map(({ cells }) => cells[0])];
  const hasWords = side.filter(isWord).length > side.length / 2;
  const longest = longestOf(filled);
  /** Numbers along an edge are labels if the scenario's count is one short of the file's, not counting `blank` ones. */
  const areLabels = (kind: string, could: boolean, found: number, given: number | undefined, blank = 0): boolean => {
    if (!could) return false;
    if (given !== undefined && (given < found || given >= found + blank)) return found - 1 === given;
    const fix = `${given ? "Write 0 in blank cells" : "Give senders and receivers in the scenario"}, or use labels that are words.`;
    throw place.error(`The first ${kind} could hold labels or sizes. ${fix}`, top.line);
  };
  const grid = (body: readonly Row[], labelled: boolean, columnLabels?: readonly string[]): Grid => {
    if (!labelled) return { rows: body, columnLabels };
    const named = body.filter(isFilled);
    return { rows: named.map(without(1)), rowLabels: named.map(({ cells }) => cells[0]), columnLabels };
  };

  if (header) {
    const [corner, ...labels] = header.cells;
    // R and aligned text leave out the corner cell.
    const lacksCorner = corner !== "" && !CORNER.test(corner) && longest === header.cells.length + 1;
    if (lacksCorner) return grid(rows, true, header.cells);
    const standsOut = CORNER.test(corner) || (stem(corner) !== stem(labels[0]) && /\d/.test(labels[0]));
    const labelled =
      corner === "" ||
      hasWords ||
      (standsOut && rises(side)) ||
      areLabels("column", standsOut || (side.length > 1 && counts(side)), header.cells.length, shape.columns);
    return grid(rows, labelled, labelled ? labels : header.cells);
  }

  const [corner, ...labels] = top.cells;
  const below = rows.slice(rows.indexOf(top) + 1);
  const lower = side.slice(1);
  const isNamed = lower.every(isWord) && stem(corner) !== stem(lower[0]);
  if (!isSizeLike(corner) && lower.length > 0 && labels.length > 0 && rises(labels) && (isNamed || rises(lower))) {
    const isPlain =
      labels.length > 1 && counts(labels, Infinity) && (isNamed || counts(lower, lower.length > 1 ? Infinity : 0));
    // A blank corner may begin a blank diagonal, and a word may be the first sender's label.
    const could = isNamed ? corner === "" : corner !== "" || filled.some(({ cells }, at) => cells[at]);
    if (CORNER.test(corner) || (isNamed && corner === "") || (isPlain && (!isNamed || shape.rows !== filled.length)))
      return grid(below, true, labels);
    if (areLabels("row and column", could, filled.length, shape.rows)) return grid(below, true, labels);
  }
  const couldNumber = lower.length > 0 && longest > 1 && counts(top.cells);
  const isNumbered = areLabels("row", couldNumber, filled.length, shape.rows, rows.length - filled.length);
  const first = isNumbered ? lower : side;
  const labelled =
    hasWords || areLabels("column", first.length > 1 && counts(first), longest, shape.columns, top.width - longest);
  return grid(isNumbered ? below : rows, labelled, isNumbered ? top.cells : undefined);
}

/** Blank columns at the left are a margin if labels follow them, or as far as the receivers do not need them. */
function withoutMargin(sheet: readonly Row[], shape: MatrixShape, place: Place): readonly Row[] {
  const table = sheet.filter(({ cells }) => cells.length > 1 || isSizeLike(cells[0] ?? ""));
  const margin = table.reduce((least, { cells }) => Math.min(least, cells.findIndex(Boolean)), Infinity);
  if (margin === 0 || table.length === 0) return sheet;
  if (!table.some(({ cells }) => isWord(cells[margin]))) {
    const problem = "The first column is blank, so it could be a margin or a receiver. Give receivers in the scenario.";
    if (shape.columns === undefined) throw place.error(problem, table[0].line);
    if (longestOf(table) - margin < shape.columns) return sheet;
  }
  return sheet.map((row) => (row.cells[0] ? row : without(margin)(row)));
}

/** `header` is a row of labels that are words. A row that could hold sizes is never taken for a title. */
function splitTitles(sheet: readonly Row[], place: Place): { header?: Row; rows: readonly Row[] } {
  const hasSize = ({ cells }: Row) => cells.some(isSizeLike);
  const last = sheet.findLast(hasSize);
  if (!last) throw place.error("This file holds no sizes. Expected a row of bytes for each sender.", 1);
  const first = sheet.findIndex((row) => row.width === last.width && hasSize(row));
  const body = sheet.slice(first).filter(hasSize);
  const isLabelled = isWord(last.cells[0]);
  const least = longestOf(body) - (isLabelled || counts(body.map(({ cells }) => cells[0])) ? 1 : 0);
  const at = sheet.slice(0, first).findLastIndex((row) => {
    const { length } = row.cells;
    return length >= Math.max(least, 2) && length <= last.width && !hasSize(row) && row.cells.slice(1).every(isWord);
  });
  if (at >= 0) {
    if (sheet[at].cells.length < 9 && headerSeparator(sheet[at].cells.join(",")) === ",")
      throw place.error("This looks like a list of flows. Expected a row of bytes for each sender.", sheet[at].line);
    return { header: sheet[at], rows: sheet.slice(at + 1) };
  }
  const start = sheet.findIndex((row, index) => {
    const [label, ...rest] = row.cells;
    if (index === first) return true;
    if (hasSize(row))
      return isWord(label) ? isLabelled && !rest.some(isWord) : rest.length === 0 || !rest.every(isWord);
    // `s0,,,` is a sender that sends nothing, and `Corner turn,,,` a title.
    const isAlone = isWord(label) && rest.length === 0 && row.width === last.width;
    return isAlone && isWord(sheet[index + 1].cells[0]) && (!/\s/.test(label) || stem(label) === stem(last.cells[0]));
  });
  // Empty rows under a title are spacing. Without a title, they may be senders.
  return { rows: sheet.slice(0, start).some(isFilled) ? sheet.slice(start) : sheet };
}
