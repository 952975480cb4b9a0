import { stringify } from "csv-stringify/sync";

/** A user's text as one cell, which a spreadsheet will not take for a formula, even if it also splits at ; and tab. */
export function textCell(text: string): string {
  if (/^[a-z][\w.-]*$/i.test(text)) return text;
  return stringify([[text]], { escape_formulas: true, quoted_match: /[;\t]/, eof: false });
}

export function numberCell(value: number | null | undefined): string {
  return value === null || value === undefined || Number.isNaN(value) ? "" : String(value);
}

/** A value of a sweep's axis. As text, a negative number would be guarded like a formula. */
export function labelCell(label: string): string {
  return /^-?\d+(\.\d+)?(e[+-]\d+)?$/.test(label) ? label : textCell(label);
}
