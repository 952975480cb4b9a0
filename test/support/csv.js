import { parse } from "csv-parse/sync";

/** Rows as objects, with numbers as numbers and empty cells as "". */
export const parseCsv = (text) => parse(text, { columns: true, cast: true });
