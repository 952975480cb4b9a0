/** Tells a matrix's title and labels from its sizes. */

import { quote, type Warn } from "../../settings/errors.js";
import { headerSeparator } from "../csv/header.js";
import type { Place } from "../text/place.js";
import { isSizeLike, isWord, type Row, type Sheet } from "./matrix-cells.js";

/** The counts of senders and receivers, where the scenario gives them. */
export interface MatrixShape {
  readonly rows?: number;
  readonly columns?: number;
}

export interface Body {
  /** The rows that hold sizes. */
  readonly rows: readonly Row[];
  /** Whether the first cell of each is a label. */
  readonly labelled: boolean;
  readonly columnLabels?: readonly string[];
}

const CORNER = /^(?:senders?|src|sources?|from|tx|rank|host|node|index|id|name|label|row|bytes|unnamed: 0)$|[\\/]/i;
const SETTLE = "Give senders and receivers in the scenario, or use labels that are words.";

const stem = (label: string): string => label.replace(/\d+/g, "").toLowerCase();
const firstCells = (rows: readonly Row[]): string[] => rows.map(({ cells }) => cells[0]);

export function longestOf(rows: readonly Row[]): number {
  return rows.reduce((most, { cells }) => Math.max(most, cells.length), 0);
}

function ascends(cells: readonly string[]): boolean {
  return cells.length > 0 && cells.every((cell, at) => /^\d+$/.test(cell) && (at === 0 || +cell > +cells[at - 1]));
}

function isConsecutive(cells: readonly string[]): boolean {
  return ascends(cells) && +cells[cells.length - 1] - +cells[0] === cells.length - 1;
}

/** 0, 1, 2 ... or 1, 2, 3 ... */
function isIndex(cells: readonly string[]): boolean {
  return isConsecutive(cells) && +cells[0] <= 1;
}

/** The commonest value; of equally common ones, the first to get there. */
export function commonest(values: readonly number[]): number {
  const counts = new Map<number, number>();
  let best = values[0];
  for (const value of values) {
    counts.set(value, (counts.get(value) ?? 0) + 1);
    if ((counts.get(value) ?? 0) > (counts.get(best) ?? 0)) best = value;
  }
  return best;
}

export function findBody({ rows: all, gapBelow }: Sheet, shape: MatrixShape, place: Place, warn: Warn): Body {
  dropMargin(all, shape);
  const { rows, header } = splitHeadings(all, shape, place, warn);
  if (rows.length === 0) throw place.error("This file holds no sizes. Expected a row of bytes for each sender.", 1);
  if (header && header.cells.length < 9 && headerSeparator(header.cells.join(",")) === ",")
    throw place.error("This looks like a list of flows. Expected a row of bytes for each sender.", header.line);
  const body = header
    ? underWords(header, rows, shape, place)
    : underNumbers(rows, gapBelow.withSeparators, shape, place, warn);
  const rowLabels = body.labelled ? firstCells(body.rows) : [];
  const unlabelled = rowLabels.some(isWord) ? body.rows[rowLabels.indexOf("")] : undefined;
  if (unlabelled) {
    const fix = "Give it one if it is a sender, and remove it if it holds units or totals.";
    throw place.error(`This row has no label, unlike the others. ${fix}`, unlabelled.line);
  }
  const isProse = (label = "") => /[\s:]/.test(label);
  const lastRow = body.rows[body.rows.length - 1];
  if (isProse(rowLabels.at(-1)) && !isProse(rowLabels[0]) && lastRow.cells.length === 1) {
    const doubt = `${quote(lastRow.cells[0])} is read as a sender that sends nothing. If it is a footnote, remove it.`;
    warn(place.note(doubt, lastRow.line));
  }
  for (const [kind, labels] of [
    ["row", rowLabels],
    ["column", body.columnLabels ?? []],
  ] as const) {
    const line = kind === "row" ? body.rows.at(-1)?.line : (header ?? rows[0]).line;
    const last = labels.at(-1) ?? "";
    if (/^(?:grand )?(?:totals?|sum)(?: bytes)?:?$/i.test(last))
      throw place.error(`The last ${kind} is labelled ${quote(last)}. Remove it: a matrix holds only sizes.`, line);
    const numbers = labels.map((label) => /^\D*(\d+)$/.exec(label)?.[1] ?? "");
    if (
      labels.length > 1 &&
      labels.every((label, at) => numbers[at] && stem(label) === stem(last)) &&
      !ascends(numbers)
    )
      warn(place.note(`The ${kind} labels do not ascend. Hosts take the ${kind}s in the file's order.`, line));
  }
  return body;
}

/** Blank columns to the left of the table. Without a label or the shape to say so, they are receivers. */
function dropMargin(rows: readonly Row[], shape: MatrixShape): void {
  const table = rows.filter(({ cells }) => cells.length > 1 || !isWord(cells[0]));
  let margin = Number.POSITIVE_INFINITY;
  let width = 0;
  for (const { cells } of table) {
    margin = Math.min(margin, cells.findIndex(Boolean));
    width = Math.max(width, cells.length);
  }
  if (table.length === 0 || margin === 0) return;
  if (!table.some(({ cells }) => isWord(cells[margin])) && width - margin < (shape.columns ?? width)) return;
  for (const row of table) {
    row.cells = row.cells.slice(margin);
    row.width -= margin;
  }
}

/** Takes off the titles, and a row of column labels that are words. */
function splitHeadings(all: readonly Row[], shape: MatrixShape, place: Place, warn: Warn) {
  const width = commonest(all.map((row) => row.width).reverse());
  const lastIsLabelled = isWord(all.at(-1)?.cells[0] ?? "");
  let header: Row | undefined;
  let top = 0;
  for (; top < all.length; top++) {
    const row = all[top];
    const [first, ...rest] = row.cells;
    const filled = rest.filter(Boolean);
    if (isSizeLike(first) && (row.width === width || filled.length === 0 || !filled.every(isWord))) break;
    if (filled.length === 0) {
      // `s0,,,` is a sender that sends nothing, and `Sizes,,,` a title.
      const next = all[top + 1]?.cells[0] ?? "";
      const byCount = shape.rows !== undefined && all.length - top === shape.rows && isWord(next);
      if (row.width > 1 && lastIsLabelled && (header || byCount || stem(first) === stem(next))) break;
    } else if (filled.every(isWord)) {
      const spans = filled.length === rest.length && row.cells.length >= (shape.columns ?? 1);
      const longest = longestOf(all.slice(top + 1, top + 100));
      const hasSide = lastIsLabelled || isIndex(firstCells(all.slice(top + 1, top + 100)));
      const isWideEnough = row.cells.length >= (hasSide ? longest - 1 : longest);
      if (spans && isWideEnough && row.cells.length <= width && !isSizeLike(first)) header = row;
    } else {
      const isProse = isWord(first) && filled.some(isWord) && row.cells.length < width;
      const isOdd = isWord(first) && !lastIsLabelled && row.width !== width && !ascends(rest);
      if (header || !(isProse || isOdd)) break;
      warn(place.note(`${quote(row.cells.join(" "))} is read as a title.`, row.line));
    }
  }
  // Under a title of several words, the labels may still be numbers.
  const rows = all.slice(top);
  const [corner = "0", ...labels] = rows[0]?.cells ?? [];
  const numbered = header && header.cells.length < labels.length + 1 && corner === "" && isIndex(labels);
  return { rows, header: numbered ? undefined : header };
}

function hasWordLabels(rows: readonly Row[], shape: MatrixShape): boolean {
  const words = firstCells(rows).filter(isWord).length;
  if (words === rows.length && rows.length > 1) return true;
  return words > rows.length / 2 && rows[0].width !== shape.columns;
}

function underWords(header: Row, rows: readonly Row[], shape: MatrixShape, place: Place): Body {
  const [corner, ...labels] = header.cells;
  const firsts = firstCells(rows);
  const widest = longestOf(rows);
  const hasWords = hasWordLabels(rows, shape);
  // R and aligned text leave out the corner cell.
  const lacksCorner = widest === header.cells.length + 1 || (hasWords && header.cells.length === shape.columns);
  if (corner !== "" && lacksCorner && !CORNER.test(corner) && (hasWords || isIndex(firsts)))
    return { rows, labelled: true, columnLabels: header.cells };
  const areNumbered = labels.every((label) => /\d/.test(label) && stem(label) === stem(labels[0]));
  const standsOut = areNumbered && stem(corner) !== stem(labels[0]);
  const byShape = labels.length === shape.columns && stem(corner) !== stem(labels[0]);
  const signs = [CORNER.test(corner), standsOut || byShape, ascends(firsts)].filter(Boolean).length;
  if (corner === "" || hasWords || signs > 1) return { rows, labelled: true, columnLabels: labels };
  if (shape.columns === undefined && rows.length > 1 && isIndex(firsts))
    throw place.error(`Column 1, ${quote(corner)}, could hold labels or sizes. ${SETTLE}`, header.line);
  return { rows, labelled: false, columnLabels: header.cells };
}

/** The first row holds numbers, which may be labels. */
function underNumbers(
  rows: readonly Row[],
  emptyRowsBelow: number,
  shape: MatrixShape,
  place: Place,
  warn: Warn,
): Body {
  const [top, ...below] = rows;
  const [corner, ...labels] = top.cells;
  const side = firstCells(below);
  const hasExtraRow = shape.rows !== undefined && below.length === shape.rows;
  const hasExtraColumn = shape.columns !== undefined && labels.length === shape.columns;
  if (below.length > 0 && !isSizeLike(corner) && ascends(labels)) {
    const framed = { rows: below, labelled: true, columnLabels: labels };
    if (hasWordLabels(below, shape)) {
      const isCorner = corner === "" || CORNER.test(corner);
      const standsOut = stem(corner) !== stem(side[0]) && (hasExtraRow || (!shape.rows && isConsecutive(labels)));
      if (isCorner || standsOut) return framed;
    } else if (ascends(side)) {
      // A blank corner may also begin a blank diagonal.
      const counted = isConsecutive(labels) && isConsecutive(side);
      const isTelling = labels.length > 1 && (side.length > 1 || side[0] === "0");
      const blankDiagonal = below.every(({ cells }, at) => !cells[at + 1]);
      if (CORNER.test(corner) || (counted && (isTelling || (hasExtraRow && hasExtraColumn)))) return framed;
      if (hasExtraRow && hasExtraColumn && (corner !== "" || !blankDiagonal)) {
        warn(place.note("The first row and column are read as labels, which makes the shape fit.", top.line));
        return framed;
      }
      if (!shape.rows && !shape.columns && !blankDiagonal)
        throw place.error(`The first row and column could hold labels or sizes. ${SETTLE}`, top.line);
    }
  }

  const emptyRows = below.reduce((sum, { gapAbove }) => sum + gapAbove.withSeparators, emptyRowsBelow);
  const down = { given: shape.rows, filled: rows.length, blank: emptyRows };
  const hasHeader = below.length > 0 && areLabels("row", top.cells, down, top.line, place, warn);
  const body = hasHeader ? below : rows;
  const filled = longestOf(body);
  const across = { given: shape.columns, filled, blank: Math.max(0, top.width - filled) };
  const labelled = hasWordLabels(body, shape) || areLabels("column", firstCells(body), across, top.line, place, warn);
  return { rows: body, labelled, columnLabels: hasHeader ? top.cells : undefined };
}

/**
 * Whether a first row or column of numbers, with no corner cell to show it, holds labels. `counts` are of the rows or
 * columns: those that the scenario gives, and those in the file with and without content.
 */
function areLabels(
  kind: "row" | "column",
  cells: readonly string[],
  { given, filled, blank }: { given: number | undefined; filled: number; blank: number },
  line: number,
  place: Place,
  warn: Warn,
): boolean {
  if (!isIndex(cells)) return false;
  const counts = `The first ${kind} counts from ${cells[0]} to ${cells.at(-1)}`;
  const fits = filled - 1 === given;
  const isDoubtful = given === undefined || (cells[0] === "0" && filled <= given && given < filled + blank);
  if (isDoubtful && cells.length > 1) {
    const fix = given === undefined ? SETTLE : `Write 0 in the blank ${kind}s, or remove them.`;
    throw place.error(`${counts}, so it could hold labels or sizes. ${fix}`, line);
  }
  const isTelling = cells[0] === "0" && cells.length > 2;
  if (fits !== isTelling) warn(place.note(`${counts}, and is read as ${fits ? "labels" : "sizes"}.`, line));
  return fits;
}
