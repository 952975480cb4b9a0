import { readFileSync, writeFileSync } from "node:fs";

/** Replaces what stands between `<!-- markerName -->` and `<!-- /markerName -->` in a Markdown page with a table. */
export function replaceTable(docPath, markerName, header, rows) {
  const text = readFileSync(docPath, "utf8");
  const [open, close] = [`<!-- ${markerName} -->`, `<!-- /${markerName} -->`];
  const start = text.indexOf(open);
  const end = text.indexOf(close, start);
  if (start < 0 || end < 0) throw new Error(`${docPath} needs the lines ${open} and ${close}`);
  const line = (cells) => `| ${cells.map((cell) => String(cell).replaceAll("|", "\\|")).join(" | ")} |`;
  const table = [line(header), `|${"---|".repeat(header.length)}`, ...rows.map(line)].join("\n");
  writeFileSync(docPath, `${text.slice(0, start)}${open}\n\n${table}\n\n${text.slice(end)}`);
}
