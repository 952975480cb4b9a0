import Table from "cli-table3";

const BORDERS = [
  "top",
  "top-mid",
  "top-left",
  "top-right",
  "bottom",
  "bottom-mid",
  "bottom-left",
  "bottom-right",
  "left",
  "left-mid",
  "mid",
  "mid-mid",
  "right",
  "right-mid",
];

/** Of a table that could have any number. Laying one out takes time quadratic in its cells. */
export const MAX_ROWS = 120;

/** Plain aligned text. The columns listed in `alignRight` hold numbers. */
export function columns(rows: readonly string[][], alignRight: readonly number[] = []): string {
  const table = new Table({
    chars: { ...Object.fromEntries(BORDERS.map((border) => [border, ""])), middle: "  " },
    style: { head: [], border: [], "padding-left": 0, "padding-right": 0 },
    colAligns: rows[0].map((_, column) => (alignRight.includes(column) ? "right" : "left")),
  });
  // A line break or an escape sequence in a name would break up its row.
  for (const row of rows) table.push(row.map((cell) => cell.replace(/\p{Cc}/gu, "?")));
  return table.toString().replace(/ +$/gm, "");
}
