import { quote, type Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatCount } from "../../base/settings/units.js";
import { type FlowFile, FlowListBuilder } from "../../workloads/flow-list.js";
import { Lines } from "../text/lines.js";
import { Place } from "../text/place.js";
import { statedUnit } from "../text/stated-unit.js";
import { badValue, isNumber, MAX_NODES, numberIn, readBytes, readHost, readTimePs } from "../text/values.js";
import { onceEach } from "../text/warnings.js";
import {
  type Column,
  type Columns,
  headerSeparator,
  mayBeStart,
  readColumns,
  startInDoubt,
  uncomment,
} from "./header.js";
import { forEachRow, SPACES } from "./rows.js";

export function parseCsvFlows(file: string, text: string, warn: Warn): FlowFile {
  const { line, offset, separator } = findHeader(file, text);
  const place = new Place(file, line);
  let table: FlowTable | undefined;
  forEachRow(uncomment(text.slice(offset)), separator, place, (cells) => {
    if (table) table.add(cells);
    else
      table = new FlowTable(cells, separator, place, warn, (heading) => statedUnit(file, text, line, heading) ?? "B");
  });
  if (!table) throw place.error("Expected a header that names src, dst and size.", line);
  if (separator === ";") place.numerals.requireClearPoints();
  return table.finish();
}

/** A header written as a comment counts only where there is no other. */
function findHeader(file: string, text: string): { line: number; offset: number; separator: string } {
  const lines = new Lines(file, text);
  let commented: ReturnType<typeof findHeader> | undefined;
  let rowAbove: Error | undefined;
  for (let offset = 0; lines.nextRaw(); offset = lines.offset) {
    const separator = headerSeparator(lines.raw);
    const isComment = uncomment(lines.raw) !== lines.raw;
    if (separator !== undefined) {
      if (rowAbove) throw rowAbove;
      const header = { line: lines.line, offset, separator };
      if (!isComment) return header;
      commented = header;
    } else if (!isComment && commented && /\d/.test(lines.raw)) {
      break;
    } else if (!isComment && looksLikeFlow(lines.raw)) {
      rowAbove ??= lines.error(`The row ${quote(lines.raw)} stands above the header. Put the header first.`);
    }
  }
  if (!commented) throw lines.error("Expected a header that names src, dst and size.", 1);
  return commented;
}

function looksLikeFlow(line: string): boolean {
  const cells = line.split(/[\s,;|"]+/).filter((cell) => cell !== "");
  const values = cells.filter((cell) => /^(?:host)?\d[\d.]*[a-z]*$/i.test(cell));
  return values.length >= 3 && values.length >= cells.length - 1;
}

class FlowTable {
  /** Of bare sizes. It is looked for at the first of them. */
  private unit = "";
  private hasShortRow = false;
  /** By column: the first number that may go on in the next cell, and whether that column has numbers of its own. */
  private readonly splits = new Map<Column, { refusal?: Error; nextHasNumbers?: boolean }>();
  private readonly columns: Columns;
  private readonly flows = new FlowListBuilder();
  private readonly names = new Map<string, number>();
  private readonly warnOnce: ReturnType<typeof onceEach>;

  constructor(
    private readonly headings: readonly string[],
    private readonly separator: string,
    private readonly place: Place,
    warn: Warn,
    private readonly findUnit: (heading?: string) => string,
  ) {
    this.columns = readColumns(headings, place, warn);
    this.warnOnce = onceEach(warn);
    const { src, dst, size, start } = this.columns;
    // Before the last column that every row must fill, a number in two cells would make the row too long.
    const isLate = ({ index }: Column) => index >= Math.max(src.index, dst.index, size.index);
    const groups = separator === "," || separator === SPACES;
    for (const column of [size, start]) if (groups && column && isLate(column)) this.splits.set(column, {});
  }

  add(cells: readonly string[]): void {
    const { columns, headings, place } = this;
    // Joined files repeat their header.
    if (cells[0] === headings[0] && cells.every((cell, i) => cell === headings[i])) return;
    this.checkWidth(cells);
    if (this.flows.count === LIMITS.flows) throw place.error(`At most ${formatCount(LIMITS.flows)} flows are allowed.`);
    const src = this.host("src", cells[columns.src.index] ?? "");
    const dst = this.host("dst", cells[columns.dst.index] ?? "");
    const size = cells[columns.size.index] ?? "";
    this.checkThousands(cells);
    this.checkUnread(cells);
    if (this.unit === "" && /[1-9][\d.,]*$/.test(size.slice(-30)))
      this.unit = this.findUnit(columns.size.unit || undefined);
    const bytes = readBytes(place, "size", size, this.unit || columns.size.unit || "B");
    this.flows.add(src, dst, bytes, this.startPs(cells), place.line);
  }

  finish(): FlowFile {
    for (const [{ index }, { refusal, nextHasNumbers }] of this.splits) {
      if (refusal && (this.hasShortRow || (!nextHasNumbers && this.columns.unread.includes(index + 1)))) throw refusal;
    }
    const flows = this.flows.finish();
    return this.names.size > 0 ? { format: "csv", flows, names: [...this.names.keys()] } : { format: "csv", flows };
  }

  /** A surplus cell is usually half of a number that holds the separator, which shifts every cell after it. */
  private checkWidth(cells: readonly string[]): void {
    const { headings, place } = this;
    for (let i = 0; i < cells.length; i++) {
      if (cells[i] === "" || headings[i]) continue;
      if (headings.slice(i).every((heading) => heading === "")) {
        const hint = "Name its column, or take the separator out of a number.";
        throw place.error(`Cell ${i + 1}, ${quote(cells[i])}, lies beyond the last column of the header. ${hint}`);
      }
      this.warnOnce(place, `Column ${i + 1} has no heading and is not read.`, "unnamed");
    }
  }

  /** A row that leaves out its last cell has room for the second half of `64,000`. Other rows may show that none does. */
  private checkThousands(cells: readonly string[]): void {
    const { headings, place, columns } = this;
    this.hasShortRow ||= cells.length < headings.length;
    for (const [{ index }, split] of this.splits) {
      const [first = "", next = ""] = [cells[index], cells[index + 1]];
      const half = index + 1 === columns.start?.index ? /^\d{3}$/ : /^\d{3}(?:\.\d+)? ?(?:[a-zµ]{0,2}[bs])?$/i;
      if (first.length > 3 || !/^[1-9]\d*$/.test(first) || !half.test(next)) {
        split.nextHasNumbers ||= isNumber(next);
        continue;
      }
      split.refusal ??= place.error(
        `${first}${this.separator}${next} could be two cells, or one ${headings[index]} with a thousands separator. Write ${first}${next}, or put a unit after ${first}.`,
      );
      if (next[0] === "0" || cells.length > headings.length) throw split.refusal;
    }
  }

  /** Cells of other columns may show that these hold the start, or the size's unit. */
  private checkUnread(cells: readonly string[]): void {
    const { columns, headings, place } = this;
    for (const index of columns.unread) {
      const cell = cells[index] ?? "";
      if (!columns.start && /^[\d.]+ ?[pnuµm]?s$/.test(cell) && mayBeStart(headings[index]))
        throw startInDoubt(headings[index], place);
      if (/^[kmgt]i?b$/i.test(cell) && (index === columns.size.index + 1 || /unit/i.test(headings[index])))
        throw place.error(`The unit ${quote(cell)} has a cell of its own. Write it after the size, in the same cell.`);
    }
  }

  private host(what: string, text: string): number {
    if (isNumber(text)) return readHost(this.place, what, text);
    if (!/^[\p{L}\d_]/u.test(text) || /^[\d\s.,]+$/.test(text) || text.length > 255) {
      throw badValue(this.place, what, text, "a host's number or name");
    }
    let index = this.names.get(text);
    if (index === undefined) {
      index = this.names.size;
      if (index === MAX_NODES) throw this.place.error(`At most ${formatCount(MAX_NODES)} host names are allowed.`);
      this.names.set(text, index);
    }
    return -1 - index;
  }

  private startPs(cells: readonly string[]): number {
    const { start } = this.columns;
    if (!start) return 0;
    const text = cells[start.index] ?? "";
    if (text !== "") {
      if (start.unit === "" && numberIn(this.place, text) > 0) {
        throw this.place.error(
          `start is ${quote(text)}, which has no unit. Write ${text}us, say, or name the column start_us.`,
        );
      }
      return readTimePs(this.place, "start", text, start.unit, LIMITS.timePs);
    }
    this.warnOnce(this.place, "start is empty. This flow, and any like it, starts at 0.");
    return 0;
  }
}
