import { CsvError, parse } from "csv-parse/sync";
import { quote } from "../../base/settings/errors.js";
import { Lines, SPREADSHEET_ERROR } from "../text/lines.js";
import type { Place } from "../text/place.js";

const COMMENT = new RegExp(`^#(?!${SPREADSHEET_ERROR})`);
const COMMENT_LINES = new RegExp(`${COMMENT.source}.*`, "gm");

/** Stands for any run of white space. */
export const SPACES = " ";

/**
 * Visits every row that is neither empty nor a comment, with its cells trimmed. `place` starts at the first line of
 * `text` and follows the rows.
 */
export function forEachRow(text: string, separator: string, place: Place, visit: (cells: string[]) => void): void {
  forEachRowOrGap(text, separator, place, (cells) => {
    if (cells.some((cell) => cell !== "")) visit(cells);
  });
}

/** As `forEachRow`, with the empty rows too. */
export function forEachRowOrGap(text: string, separator: string, place: Place, visit: (cells: string[]) => void): void {
  const linesAbove = place.line - 1;
  const offer = (cells: string[], line: number): void => {
    place.line = linesAbove + line;
    const trimmed = cells.map((cell) => cell.trim());
    if (!COMMENT.test(trimmed[0])) visit(trimmed);
  };
  if (hasQuotedCell(text)) {
    parseQuoted(text, separator, offer, (reason, line) => place.error(reason, linesAbove + line));
    return;
  }
  // Without quotes a row is a line, and splitting it is several times faster than csv-parse.
  const lines = new Lines(place.file, text);
  lines.line = linesAbove;
  while (lines.nextRaw()) {
    if (!COMMENT.test(lines.raw)) offer(splitRow(lines.raw, separator), lines.line - linesAbove);
  }
}

/** A quotation mark in a comment quotes no cell. */
function hasQuotedCell(text: string): boolean {
  return text.includes('"') && /^(?!#\s).*"/m.test(text);
}

function parseQuoted(
  text: string,
  separator: string,
  offer: (cells: string[], line: number) => void,
  error: (reason: string, line: number) => Error,
): void {
  let lastLine = 0;
  try {
    // csv-parse counts a CRLF inside quotes as two lines.
    parse(text.replace(/\r\n?/g, "\n").replace(COMMENT_LINES, "#"), {
      delimiter: separator,
      record_delimiter: "\n",
      ltrim: separator !== "\t",
      rtrim: separator !== "\t" && separator !== SPACES,
      relax_column_count: true,
      relax_quotes: true,
      on_record: (cells: string[], { lines }) => {
        lastLine = lines;
        offer(cells, lines);
        return null;
      },
    });
  } catch (cause) {
    if (!(cause instanceof CsvError)) throw cause;
    if (cause.code !== "CSV_QUOTE_NOT_CLOSED")
      throw error(`This is not valid CSV: ${quote(cause.message)}.`, lastLine + 1);
    throw error("A quotation mark in this row is never closed.", lastLine + 1);
  }
}

/** The cells of a line without quotes, up to any comment. Between spaces, `size (KB)` is one cell. */
export function splitRow(line: string, separator: string): string[] {
  const row = line.includes("#") ? line.replace(/(?<!\S)#(?:\s.*|$)/, "") : line;
  return separator === SPACES ? row.trim().split(/(?<!\s)\s+(?![\s([])/) : row.split(separator);
}
