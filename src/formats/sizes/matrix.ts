/** A table of bytes, with a row for each sender and a column for each receiver. */

import { quote } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import type { SizeMatrix } from "../../workloads/exchange/exchange.js";
import { SPACES } from "../csv/rows.js";
import { readTextFile } from "../text/files.js";
import { Lines } from "../text/lines.js";
import { Place } from "../text/place.js";
import { statedUnit } from "../text/stated-unit.js";
import { readBytes } from "../text/values.js";
import {
  findGrid,
  type Grid,
  isSizeLike,
  longestOf,
  type MatrixShape,
  type Row,
  readRows,
  stem,
  tooManyCells,
} from "./matrix-grid.js";

/** Room for the largest matrix in numpy's default format, at 25 characters a cell. */
const MAX_FILE_BYTES = 128_000_000;
const HEAD_LINES = 100;
/** Totals of sizes with decimals, such as 0.33 MiB, are off by up to this share. */
const ROUNDING = 1e-3;

type Sizes = SizeMatrix & { readonly rounding: number };

const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? "" : "s"}`;

/** Messages count rows and columns from 1, without the labels. */
export function readSizeMatrix(path: string, shape: MatrixShape): SizeMatrix {
  return parseSizeMatrix(path, readTextFile(path, MAX_FILE_BYTES), shape);
}

export function parseSizeMatrix(file: string, written: string, shape: MatrixShape): SizeMatrix {
  const text = written.replace(/^"?sep=."?[,;\t]*(?=[\r\n])/i, "#");
  const separator = separatorOf(headOf(file, text));
  const place = new Place(file, 1);
  const found = findGrid(readRows(text, separator, place), shape, place);
  const grid = { ...found, rows: sendersOf(found, shape, place) };
  const { rows, rowLabels, columnLabels } = grid;
  const columns = countColumns(grid, shape, place);
  if (rows.length * columns > LIMITS.exchangePairs) throw tooManyCells(place);

  const hasBareSize = rows.some(({ cells }) => cells.some((cell) => /[1-9][\d.,]*$/.test(cell.slice(-30))));
  const unit = (hasBareSize && statedUnit(file, text, rows[0].line)) || "B";
  const bytes = new Float64Array(rows.length * columns);
  let rounding = 0;
  rows.forEach(({ cells, line }, row) => {
    place.line = line;
    cells.forEach((cell, column) => {
      // Whole numbers, and the floats of numpy and pandas, need none of the slower checks.
      let size = unit === "B" && /^(?:[1-9]\d*(?:\.0)?|0|\d\.\d*e\+\d+)$/.test(cell) ? Number(cell) : Number.NaN;
      if (cell === "" || cell === "-") size = 0;
      if (!Number.isInteger(size) || size > LIMITS.flowBytes) {
        const pair = rowLabels && columnLabels ? ` (${quote(rowLabels[row])} to ${quote(columnLabels[column])})` : "";
        const what = `The size in row ${row + 1}, column ${column + 1}${pair}`;
        if (/^-\.?\d/.test(cell)) throw place.error(`${what} is ${quote(cell)}, but a size cannot be negative.`);
        if (/^0\d\d$/.test(cell) && /^[1-9]\d{0,2}$/.test(cells[column - 1] ?? ""))
          throw place.error(`${what} is ${quote(cell)}. Has a thousands separator split a number in two?`);
        // Where commas separate cells, they mark no decimals.
        const isGrouped = separator === "," && /^[1-9]\d{0,2},\d{3}$/.test(cell);
        size = readBytes(place, what, isGrouped ? cell.replace(",", "") : cell, unit);
        if (!isGrouped && /[.,]\d/.test(cell)) rounding = ROUNDING;
      }
      bytes[row * columns + column] = size;
    });
  });
  if (separator === ";") place.numerals.requireClearPoints();
  const matrix = { rows: rows.length, columns, bytes };
  for (const kind of ["row", "column"] as const) checkEdge(kind, { ...matrix, rounding }, grid, shape, place);
  checkShape(grid, columns, shape, place);
  if (
    rowLabels &&
    String(rowLabels) !== String(columnLabels) &&
    String(rowLabels.toSorted()) === String(columnLabels?.toSorted())
  )
    throw place.error("The rows and the columns have the same labels in two orders. Sort both alike.", rows[0].line);
  return matrix;
}

/** The first lines, without comments and with each quoted cell as a digit. */
function headOf(file: string, text: string): string[] {
  const lines = new Lines(file, text);
  const head: string[] = [];
  while (head.length < HEAD_LINES && lines.next())
    head.push(lines.raw.replace(/"[^"]*"/g, "0").replace(/(?<!\S)#.*/, ""));
  return head;
}

/** Narrower tables are too like a faulty size distribution. */
export function looksLikeMatrix(file: string, text: string): boolean {
  const head = headOf(file, text).map((line) =>
    line
      .trim()
      .split(/[,;|\t]| +/)
      .slice(1),
  );
  const rows = head.filter((cells) => cells.length > 1 && cells.some(isSizeLike)).length;
  return rows > 1 && rows >= head.length / 2;
}

/** A title may hold any separator, so the last two lines with a number in them decide. */
function separatorOf(head: readonly string[]): string {
  const sample = head
    .filter((line) => /\d/.test(line))
    .slice(-2)
    .join("\n");
  const commasGroup = /\d[ \t]+\d/.test(sample) && !/,(?!\d)/.test(sample);
  if (sample.includes(";")) return ";";
  if (sample.includes("|")) return "|";
  if (sample.includes(",") && !commasGroup && !/[^,\s]\t+[^,\s]/.test(sample)) return ",";
  return sample.includes("\t") && !/\d +\d/.test(sample) ? "\t" : SPACES;
}

/** A row without sizes is a sender only if its label or the scenario's count says so. */
function sendersOf({ rows, rowLabels, columnLabels }: Grid, shape: MatrixShape, place: Place): readonly Row[] {
  const filled = rows.filter(({ cells }) => cells.length > 0);
  if (filled.length === 0) throw place.error("This file holds labels, but no sizes.", 1);
  const remark = rows.findLast(({ cells }) => cells.length > 0 && !cells.some(isSizeLike));
  if (remark) throw place.error("This line holds no size. If it is a remark, begin it with #.", remark.line);
  if (rowLabels) {
    const known = new Set(
      [...rowLabels.filter((_, at) => rows[at].cells.length > 0), ...(columnLabels ?? [])].map(stem),
    );
    rowLabels.forEach((label, at) => {
      const { cells, line } = rows[at];
      if (label === "")
        throw place.error("This row has no label, unlike the others. Remove it, unless it is a sender.", line);
      if (cells.length > 0 || known.has(stem(label)) || rows.length === shape.rows) return;
      throw place.error(`${quote(label)} has no sizes. Write 0 if it is a sender, or begin the line with #.`, line);
    });
    return rows;
  }
  if (rows.length === shape.rows) return rows;
  const gap = rows.slice(0, shape.rows ? undefined : filled.length).find(({ cells }) => cells.length === 0);
  if (!gap || filled.length >= (shape.rows ?? Infinity)) return filled;
  const fix = `Remove it, or write 0 in it${shape.rows ? "" : ", or give senders in the scenario"}.`;
  throw place.error(`An empty row could be spacing or a sender that sends nothing. ${fix}`, gap.line);
}

/** Blank columns at the end are receivers as far as labels or the scenario have them. */
function countColumns({ rows, columnLabels }: Grid, shape: MatrixShape, place: Place): number {
  const longest = longestOf(rows);
  const widest = rows.reduce((most, { width }) => Math.max(most, width), 0);
  const fits = rows.some(({ cells, width }) => cells.length <= (shape.columns ?? -1) && width >= (shape.columns ?? 0));
  const columns = columnLabels?.length ?? (fits ? (shape.columns as number) : longest);
  rows.forEach(({ cells, width, line }, row) => {
    // Where every line ends in a separator, a short row seems to end in a blank cell.
    const isShort =
      width < columns || (cells.length > 0 && cells.length < columns && width < widest && widest > longest);
    if (!isShort && cells.length <= columns) return;
    const found = width < columns ? width : cells.length;
    const problem = isShort
      ? `column ${found + 1} is missing. Write 0 where nothing is sent, and # before a remark.`
      : `column ${found} holds ${quote(cells.at(-1))}.`;
    throw place.error(`Row ${row + 1} has ${count(found, "column")}, not ${columns}: ${problem}`, line);
  });
  return columns;
}

/** Refuses totals among the rows or columns, and labels that would put them in another order. */
function checkEdge(kind: "row" | "column", matrix: Sizes, grid: Grid, shape: MatrixShape, place: Place): void {
  const [labels = [], given, key, length] =
    kind === "row"
      ? [grid.rowLabels, shape.rows, "senders", matrix.rows]
      : [grid.columnLabels, shape.columns, "receivers", matrix.columns];
  const refuse = (problem: string, at: number) => place.error(problem, grid.rows[kind === "row" ? at : 0].line);
  const total = labels.findIndex((label) => /^(?:grand |sub)?(?:totals?|sum)\b|^all$/i.test(label));
  if (total >= 0)
    throw refuse(`A ${kind} is labelled ${quote(labels[total])}. Remove it: a matrix holds only sizes.`, total);

  const isSeries =
    labels.length > 0 && labels.every((label) => /^\D*\d+$/.test(label) && stem(label) === stem(labels[0]));
  const numbers = isSeries ? labels.map((label) => Number(label.replace(/\D+/, ""))) : [];
  const ranks = numbers.toSorted((a, b) => a - b);
  const early = numbers.findIndex((number, at) => number !== ranks[at]);
  if (early >= 0 && ranks[0] <= 1 && ranks.every((rank, at) => rank === ranks[0] + at))
    throw refuse(
      `The ${kind} ${quote(labels[early])} is out of order. Ranks take the ${kind}s in turn, so sort them.`,
      early,
    );

  if (length === given || (isSeries && stem(labels[0]) !== "")) return;
  const sum = [length - 1, 0].find((at) => holdsTotals(matrix, kind, at));
  if (sum === undefined) return;
  const fix = `Remove it if it holds totals. If not, give ${key}: ${length} in a many-to-many workload, or number the ${kind}s with labels such as h0, h1.`;
  throw refuse(`The ${sum === 0 ? "first" : "last"} ${kind} is the sum of the others. ${fix}`, sum);
}

/** Whether row or column `at` is the sum of two or more others. The cell for the grand total may be empty. */
function holdsTotals({ rows, columns, bytes, rounding }: Sizes, kind: "row" | "column", at: number): boolean {
  const [sums, terms, sumStep, termStep] = kind === "row" ? [columns, rows, 1, columns] : [rows, columns, columns, 1];
  const used = new Set<number>();
  for (let sum = 0; sum < sums; sum++) {
    const stated = bytes[sum * sumStep + at * termStep];
    // Three ranks that all send alike would look like two with their totals.
    if (stated === 0 && sum === sums - 1 && at > 0 && Math.min(sums, terms) > 2 && sums + terms > 6) continue;
    let others = 0;
    for (let term = 0; term < terms; term++) {
      const size = term === at ? 0 : bytes[sum * sumStep + term * termStep];
      if (size > 0) used.add(term);
      others += size;
    }
    if (Math.abs(others - stated) > rounding * stated) return false;
  }
  return used.size > 1;
}

function checkShape({ rows }: Grid, columns: number, shape: MatrixShape, place: Place): void {
  const { rows: senders = rows.length, columns: receivers = columns } = shape;
  if (rows.length === senders && columns === receivers) return;
  const has = `The matrix has ${count(rows.length, "row")} and ${count(columns, "column")}`;
  const needs = `the job has ${count(senders, "sender")} and ${count(receivers, "receiver")}`;
  const transposed = (shape.rows ?? columns) === columns && (shape.columns ?? rows.length) === rows.length;
  const hint = transposed ? " Is it transposed? It needs a row for each sender." : "";
  const at = columns === receivers ? rows[Math.min(senders, rows.length - 1)] : rows[0];
  throw place.error(`${has}, but ${needs}.${hint}`, at.line);
}
