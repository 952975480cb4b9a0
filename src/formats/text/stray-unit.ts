import { Lines } from "./lines.js";

const UNIT = /(?<![a-z\d])(?:[kmgt]i?b(?:ytes?)?|(?:kilo|mega|giga)bytes)(?![a-z\d/]|[-_]\d)/i;
/** A comment's `4 KB` is the size of something, and no unit for the table. */
const AMOUNTS = new RegExp(`\\d\\s${UNIT.source}`, "gi");

/** The warning for a table of bare bytes, if a title, heading or comment above `tableLine` names a larger unit. */
export function strayUnit(file: string, text: string, tableLine: number): string | undefined {
  const lines = new Lines(file, text);
  while (lines.line < tableLine - 1 && lines.nextRaw()) {
    const unit = UNIT.exec(/^\s*#/.test(lines.raw) ? lines.raw.replace(AMOUNTS, "") : lines.raw)?.[0];
    if (unit) return lines.note(`This line mentions ${unit}, but numbers without a unit are read as bytes.`);
  }
  return undefined;
}
