import { readFileSync, writeFileSync } from "node:fs";

/** Replaces what stands between `<!-- markerName -->` and `<!-- /markerName -->` in a Markdown page with a table. */
export function replaceTable(docPath, markerName, header, rows) {
  const text = readFileSync(docPath, "utf8");
  const [open, close] = [`<!-- ${markerName} -->`, `<!-- /${markerName} -->`];
  const start = text.indexOf(open);
  const end = text.indexOf(close, start);
  if (start < 0 || end < 0) throw new Error(`${docPath} needs the lines ${open} and ${close}`);
  const [head, ...body] = [header, ...rows].map((cells) => cells.map((cell) => String(cell).replaceAll("|", "\\|")));
  // Columns are padded as the formatter would pad them, so that a regenerated page passes the lint.
  const widths = head.map((title, column) => Math.max(3, title.length, ...body.map((cells) => cells[column].length)));
  const line = (cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`;
  const table = [head, widths.map((width) => "-".repeat(width)), ...body].map(line).join("\n");
  writeFileSync(docPath, `${text.slice(0, start)}${open}\n\n${table}\n\n${text.slice(end)}`);
}
