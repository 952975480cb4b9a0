import { stringify } from "csv-stringify/sync";

/** A user's text as one cell, which a spreadsheet will not take for a formula. */
export function textCell(text: string): string {
  return /^[a-z][\w.-]*$/i.test(text) ? text : stringify([[text]], { escape_formulas: true, eof: false });
}

export function numberCell(value: number | null | undefined): string {
  return value === null || value === undefined || Number.isNaN(value) ? "" : String(value);
}
