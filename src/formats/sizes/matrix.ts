/** A table of bytes, with a row for each sender and a column for each receiver. */

import { quote, type Warn } from "../../settings/errors.js";
import { LIMITS } from "../../settings/limits.js";
import { readTextFile } from "../text/files.js";
import { Place } from "../text/place.js";
import { strayUnit } from "../text/stray-unit.js";
import { type Gap, parseSheet, type Row, SizeCells, tooManyCells } from "./matrix-cells.js";
import { type Body, commonest, findBody, longestOf, type MatrixShape } from "./matrix-labels.js";

/** Room for the largest matrix in numpy's default format, at 25 characters a cell. */
const MAX_FILE_BYTES = 128_000_000;

export interface SizeMatrix {
  readonly rows: number;
  readonly columns: number;
  /** `[row * columns + column]` */
  readonly bytes: Float64Array;
}

const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? "" : "s"}`;

/** `shape` holds the counts that the scenario gives. Messages count rows and columns from 1, without the labels. */
export function readSizeMatrix(path: string, shape: MatrixShape, warn: Warn): SizeMatrix {
  return parseSizeMatrix(path, readTextFile(path, MAX_FILE_BYTES), shape, warn);
}

export function parseSizeMatrix(file: string, text: string, shape: MatrixShape, warn: Warn): SizeMatrix {
  const place = new Place(file);
  const sheet = parseSheet(file, text);
  const body = findBody(sheet, shape, place, warn);
  const skip = body.labelled ? 1 : 0;
  const columns = countColumns(body, shape, place, warn);
  const senders = placeRows(body, sheet.gapBelow, shape, columns, place, warn);
  checkWidths(body, senders.rowOf, columns, place);
  checkShape(body, senders.count, columns, shape, place);
  if (senders.count * columns > LIMITS.exchangePairs) throw tooManyCells(place);

  const sizes = new SizeCells(sheet, place);
  const bytes = new Float64Array(senders.count * columns);
  body.rows.forEach(({ cells, line }, index) => {
    place.line = line;
    const row = senders.rowOf[index];
    let column = 0;
    const where = (): string => nameCell(body, index, row, column);
    for (; column + skip < cells.length; column++) {
      const cell = cells[column + skip];
      if (sheet.separator === "," && /^0\d\d$/.test(cell) && /^[1-9]\d{0,2}$/.test(cells[column + skip - 1] ?? ""))
        throw place.error(`${where()} is ${quote(cell)}. Has a thousands separator split a number in two?`);
      bytes[row * columns + column] = sizes.bytes(cell, where);
    }
  });
  const hasBareSize = body.rows.some(({ cells }) => cells.some((cell, at) => at >= skip && /^[1-9][\d.]*$/.test(cell)));
  const doubt = hasBareSize && strayUnit(file, text, body.rows[0].line);
  if (doubt) warn(doubt);
  const matrix = { rows: senders.count, columns, bytes };
  for (const kind of ["row", "column"] as const) {
    if (!endsInTotals(matrix, kind)) continue;
    const problem = `The last ${kind} is the sum of the others, and is read as sizes. Remove it if it holds totals.`;
    warn(place.note(problem, body.rows.at(kind === "row" ? -1 : 0)?.line));
  }
  return matrix;
}

/** Totals may have any label, or none. It takes two true sums to tell them from chance. */
function endsInTotals({ rows, columns, bytes }: SizeMatrix, kind: "row" | "column"): boolean {
  const [sums, terms, sumStep, termStep] = kind === "row" ? [columns, rows, 1, columns] : [rows, columns, columns, 1];
  let telling = 0;
  for (let sum = 0; sum < sums; sum++) {
    const others = Array.from({ length: terms }, (_, term) => bytes[sum * sumStep + term * termStep]);
    const last = others.pop();
    if (others.reduce((total, size) => total + size, 0) !== last) return false;
    if (others.filter(Boolean).length > 1) telling++;
  }
  return telling > 1;
}

function nameCell({ rows, labelled, columnLabels }: Body, index: number, row: number, column: number): string {
  const labels = [labelled ? rows[index].cells[0] : "", columnLabels?.[column] ?? ""];
  const pair = labels.every(Boolean) ? ` (${labels.map(quote).join(" to ")})` : "";
  return `The size in row ${row + 1}, column ${column + 1}${pair}`;
}

/** The file's own count, except that blank columns at the end are receivers as far as the scenario has them. */
function countColumns({ rows, labelled, columnLabels }: Body, shape: MatrixShape, place: Place, warn: Warn): number {
  if (columnLabels) return columnLabels.length;
  const skip = labelled ? 1 : 0;
  const width = commonest(rows.map((row) => row.width)) - skip;
  const longest = longestOf(rows) - skip;
  const filled = Math.min(width, longest);
  if (filled === 0 && shape.columns === undefined) throw place.error("This file holds labels, but no sizes.", 1);
  if (shape.columns === undefined) {
    if (filled < width) {
      const fix = "If they are receivers, give receivers in the scenario.";
      warn(place.note(`The blank columns after column ${filled} are not counted. ${fix}`, rows[0].line));
    }
    return filled;
  }
  const wanted = shape.columns;
  if (longest < wanted && wanted <= width)
    warn(place.note(`Receivers after column ${longest} get nothing, since their cells are blank.`, rows[0].line));
  const someRowFits = rows.some((row) => row.cells.length - skip <= wanted && wanted <= row.width - skip);
  const isRectangle = rows.every((row) => row.width === rows[0].width);
  return someRowFits && !(isRectangle && longest > wanted) ? wanted : filled;
}

function checkWidths({ rows, labelled }: Body, rowOf: readonly number[], columns: number, place: Place): void {
  const skip = labelled ? 1 : 0;
  const usualWidth = commonest(rows.map((row) => row.width));
  rows.forEach(({ cells, width, line }, index) => {
    const ragged = (found: number, problem: string): Error =>
      place.error(`Row ${rowOf[index] + 1} has ${count(found, "column")}, not ${columns}: ${problem}`, line);
    const filled = cells.length - skip;
    if (filled > columns) {
      const extra = cells.findIndex((cell, at) => at >= columns + skip && cell !== "");
      throw ragged(filled, `column ${extra - skip + 1} holds ${quote(cells[extra])}.`);
    }
    // Where every line ends in a separator, a short row seems to end in a blank cell.
    const written = width - skip - (width < usualWidth && filled < columns && width > cells.length ? 1 : 0);
    const found = width - skip < columns ? width - skip : written;
    if (found < columns) throw ragged(found, `column ${found + 1} is missing. Write 0 where nothing is sent.`);
  });
}

function checkShape({ rows }: Body, found: number, columns: number, shape: MatrixShape, place: Place): void {
  const { rows: senders = found, columns: receivers = columns } = shape;
  if (found === senders && columns === receivers) return;
  const has = `The matrix has ${count(found, "row")} and ${count(columns, "column")}`;
  const needs = `the job has ${count(senders, "sender")} and ${count(receivers, "receiver")}`;
  const fault = (what: string, is: number, wanted: number): string[] =>
    is === wanted ? [] : [`${what} ${Math.min(is, wanted) + 1} is ${is < wanted ? "missing" : "one too many"}`];
  const faults = [...fault("row", found, senders), ...fault("column", columns, receivers)].join(", and ");
  const transposed = (shape.rows ?? columns) === columns && (shape.columns ?? found) === found;
  const hint = transposed ? " Is it transposed? It needs a row for each sender." : "";
  const at: Row = columns === receivers ? rows[Math.min(senders, rows.length - 1)] : rows[0];
  throw place.error(`${has}, but ${needs}: ${faults}.${hint}`, at.line);
}

/**
 * The sender of each row. An empty row is spacing if the other rows have labels or are enough. It is a sender that
 * sends nothing if the count of senders leaves just one way to read it so.
 */
function placeRows(body: Body, gapBelow: Gap, shape: MatrixShape, columns: number, place: Place, warn: Warn) {
  const { rows } = body;
  const packed = { count: rows.length, rowOf: rows.map((_, index) => index) };
  if (body.labelled) return packed;
  const inner = rows.slice(1).map((row) => row.gapAbove);
  const above = rows[0].gapAbove;
  const doubt = "An empty row could be spacing or a sender that sends nothing.";
  if (shape.rows === undefined) {
    const fix = "Remove it, write 0 in it, or give senders in the scenario.";
    const gap = inner.find(({ withSeparators }) => withSeparators > 0);
    if (gap) throw place.error(`${doubt} ${fix}`, gap.firstLine);
    if (above.withSeparators > 0) warn(place.note(`${doubt} This one is read as spacing. ${fix}`, above.firstLine));
    return packed;
  }
  const missing = shape.rows - rows.length;
  if (missing <= 0) return packed;
  for (const kind of ["withSeparators", "all"] as const) {
    // An empty line at either end is too common to mean anything, unless that is all that a blank row can be.
    const [before, after] = kind === "all" && columns > 1 ? [0, 0] : [above[kind], gapBelow[kind]];
    const outer = missing - inner.reduce((sum, gap) => sum + gap[kind], 0);
    if (outer > before + after || (outer < 0 && kind === "all")) continue;
    const firstLine = [above, ...inner, gapBelow].find((gap) => gap[kind] > 0)?.firstLine;
    if (outer < 0 || (outer > 0 && before > 0 && after > 0 && outer < before + after)) {
      const counts = `The job has ${count(shape.rows, "sender")}, and the matrix has sizes in ${count(rows.length, "row")}.`;
      throw place.error(`${doubt} ${counts} Write 0 in the rows that are senders.`, firstLine);
    }
    let next = Math.min(before, outer);
    const rowOf = rows.map((row, index) => {
      if (index > 0) next += 1 + row.gapAbove[kind];
      return next;
    });
    warn(place.note(`${count(missing, "sender")} with an empty row will send nothing.`, firstLine));
    return { count: shape.rows, rowOf };
  }
  return packed;
}
