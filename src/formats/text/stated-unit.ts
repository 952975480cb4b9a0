/** The unit that a table's title or comments give to its bare sizes. */

import { quote } from "../../base/settings/errors.js";
import { parseBytes } from "../../base/settings/units.js";
import { Lines } from "./lines.js";

const MULTIPLE = "[kmgt]i?b(?:ytes?)?|(?:kilo|mega|giga)bytes";
const SUBJECT = "(?:all )?(?:flow |message )?(?:sizes?|values|units?)";
/** A line that says nothing else, such as `Sizes are in MB`, `size (KB)` or `unit: bytes`. */
const STATEMENT = new RegExp(`^(?:${SUBJECT} (?:are |is )?(?:given )?(?:in )?|in )(${MULTIPLE}|b|bytes)$`, "i");
const OTHER_UNIT =
  "packets|pkts|mss|mtus?|segments|cells|flits|words|pages|blocks|(?:[kmgt]i?|kilo|mega|giga)?bits?|[kmg]i?bs?|[kmg]|[kmg][ie]bibytes|thousands|millions";
/** `4 KB` is the size of something, `GB/s` a rate, and `gb-1` and `mb.txt` are names. */
const MENTION = new RegExp(
  [
    `(?<![a-z\\d]|\\d\\s)(?:${MULTIPLE})(?![a-z\\d/]|[-_]\\d|\\.[a-z])`,
    "(?:units|multiples) of \\d|(?:sizes?|values) (?:are |is )?(?:given )?in \\d+[ -]?(?:[kmg]i?)?b",
    "(?:sizes?|values)\\W+(?:are )?(?:packets|pkts|bits)\\b",
    `(?:(?:sizes?|values)\\W+(?:are |is )?(?:given )?(?:in|counts?|(?:in )?number of) |units?: ?)(?:${OTHER_UNIT})(?![\\w/])`,
  ].join("|"),
  "i",
);

/**
 * Looks at the lines above `tableLine`, and at all comments. A unit that is only mentioned may be that of something else,
 * such as a buffer, so it is refused unless a statement settles the matter. So does `heading`, the unit of the column.
 */
export function statedUnit(file: string, text: string, tableLine: number, heading?: string): string | undefined {
  const lines = new Lines(file, text);
  const lastComment = text.lastIndexOf("#");
  let unit = heading;
  let doubt: Error | undefined;
  while ((lines.line < tableLine - 1 || lines.offset <= lastComment) && lines.nextRaw()) {
    const from = lines.line < tableLine ? 0 : lines.raw.indexOf("#");
    if (from < 0) continue;
    const remark = lines.raw.slice(from);
    const stated = STATEMENT.exec(remark.replace(/[^\p{L}\d]+/gu, " ").trim())?.[1];
    const bytes = stated && parseBytes(`1${stated}`);
    if (bytes && unit && bytes !== parseBytes(`1${unit}`))
      throw lines.error(
        `This line gives sizes in ${stated}, and ${heading ? "the heading" : "an earlier one"} in ${unit}. Keep one.`,
      );
    if (bytes) unit = bytes === 1 ? "B" : stated;
    else if (!doubt && MENTION.test(remark)) {
      const fix = 'Say which they are in, by a line such as "# sizes in MB" or "# sizes in bytes".';
      doubt = lines.error(`${quote(remark.trim())} names a unit, which may be that of the sizes. ${fix}`);
    }
  }
  if (doubt && !unit) throw doubt;
  return unit;
}
