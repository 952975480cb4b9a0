import { stringify } from "csv-stringify/sync";

/** A user's text as one cell, which a spreadsheet will not take for a formula. */
export function textCell(text: string): string {
  return /^[a-z][\w.-]*$/i.test(text) ? text : stringify([[text]], { escape_formulas: true, eof: false });
}

export function numberCell(value: number | null | undefined): string {
  return value === null || value === undefined || Number.isNaN(value) ? "" : String(value);
}

/** A table in pieces, so that millions of rows never have to be one string. */
export function* table(header: string, rows: number, lineAt: (row: number) => string): Iterable<string> {
  let piece = header && `${header}\n`;
  for (let row = 0; row < rows; row++) {
    piece += `${lineAt(row)}\n`;
    if (piece.length < 65_536) continue;
    yield piece;
    piece = "";
  }
  yield piece;
}
