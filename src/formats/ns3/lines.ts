/** What ns-3's topology and flow files share: a header of counts, that many lines, then text that is not read. */

import { quote, type Warn } from "../../base/settings/errors.js";
import { formatCount } from "../../base/settings/units.js";
import { isTitle } from "../text/fields.js";
import type { Lines } from "../text/lines.js";

/** Moves past any titles. False at the end of the text. */
export function skipTitles(lines: Lines): boolean {
  while (lines.next()) if (!isTitle(lines.fields)) return true;
  return false;
}

interface Declaration {
  readonly count: number;
  /** In the plural. */
  readonly noun: string;
  readonly line: number;
}

/** Calls `read` with `lines` at each of the declared lines. */
export function readDeclared(lines: Lines, { count, noun, line }: Declaration, warn: Warn, read: () => void): void {
  const declared = `${formatCount(count)} ${noun}`;
  for (let done = 0; done < count; done++) {
    let more = lines.next();
    const isHeading = more && done === 0 && !lines.fields.some((field) => /^\d/.test(field));
    if (isHeading) more = lines.next();
    if (!more) {
      throw lines.error(`This line declares ${declared}, but the file ends after ${formatCount(done)}.`, line);
    }
    if (isTitle(lines.fields)) throw lines.unexpected(`number ${done + 1} of the ${declared} declared on line ${line}`);
    read();
  }
  if (lines.next()) {
    warn(lines.note(`Line ${line} declares ${declared}, so the rest, from ${quote(lines.content)} on, is not read.`));
  }
}
