import { formatLocation, InputError, quote } from "../../settings/errors.js";
import { formatCount } from "../../settings/units.js";

/** Room for the ids of the largest number of switches on one line. */
const MAX_LINE_CHARACTERS = 1_000_000;
const COMMA_OUTSIDE_QUOTED_NUMBER = /,(?![^",]*\d")/;

/** A position in a file, which readers move along so that every message says where. */
export class Place {
  /** Counted from 1. */
  line = 0;

  constructor(readonly file: string) {}

  error(reason: string, line = this.line): InputError {
    return new InputError(reason, { file: this.file, line: Math.max(1, line) });
  }

  /** The text of a warning. */
  note(message: string, line = this.line): string {
    return `${formatLocation({ file: this.file, line })}: ${message}`;
  }
}

/** Walks through a text, holding one line at a time. Comments, from `#` or `//`, and empty lines are passed over. */
export class Lines extends Place {
  /** The current line as written. */
  raw = "";
  /** The current line without its comment and outer white space. */
  content = "";
  fields: string[] = [];
  /** Where the line after the current one begins. */
  offset = 0;
  private readonly lineBreak = /\r\n?|\n/g;

  constructor(
    file: string,
    readonly text: string,
  ) {
    super(file);
  }

  /** Moves to the next line that holds a field. False at the end of the text. */
  next(): boolean {
    while (this.nextRaw()) {
      const comment = this.raw.search(/#|(?<!\S)\/\//);
      this.content = (comment < 0 ? this.raw : this.raw.slice(0, comment)).trim();
      this.fields = splitFields(this.content);
      if (this.fields.length > 0) return true;
    }
    return false;
  }

  /** Moves to the next line, whatever it holds, and sets only `raw`. */
  nextRaw(): boolean {
    const { text, offset, lineBreak } = this;
    if (offset >= text.length) return false;
    lineBreak.lastIndex = offset;
    const found = lineBreak.exec(text);
    this.raw = text.slice(offset, found?.index);
    this.offset = found ? lineBreak.lastIndex : text.length;
    this.line++;
    if (this.raw.length > MAX_LINE_CHARACTERS) {
      throw this.error(`This line is longer than the limit of ${formatCount(MAX_LINE_CHARACTERS)} characters.`);
    }
    return true;
  }

  /** An error that quotes the whole current line. */
  unexpected(expected: string): InputError {
    return this.error(`Expected ${expected}, but found ${quote(this.content)}.`);
  }
}

/**
 * Fields are separated by white space, or by a spreadsheet's semicolons or commas. In a line that also uses white
 * space a comma stays in its field, or the decimal comma of `1000 2,5` would make a third column.
 */
function splitFields(content: string): string[] {
  if (content === "") return [];
  if (!/[,;"|]/.test(content)) return content.split(/\s+/);
  const byComma = !/[;|]/.test(content);
  let cells = content.split(byComma ? COMMA_OUTSIDE_QUOTED_NUMBER : /[;|]/).map((cell) => cell.trim());
  if (byComma && cells.some((cell) => /\s[\d.]/.test(cell))) cells = content.split(/\s+/);
  const fields = cells.map((cell) => cell.replace(/^"(.*)"$/, "$1").trim());
  while (fields.at(-1) === "") fields.pop();
  return fields.length === 1 ? fields[0].split(/\s+/) : fields;
}

const UNIT = /^(?:%|[pnuµμm]?s|(?:[kmgt]i?)?(?:b|bit|bytes?)(?:ps|\/s)?)$/i;

/** Joins a unit to the number before it: `100 Gbps` becomes one field. */
export function joinUnits(fields: readonly string[]): string[] {
  const joined: string[] = [];
  for (const field of fields) {
    const last = joined.length - 1;
    if (last >= 0 && UNIT.test(field) && /\d$/.test(joined[last])) joined[last] += field;
    else joined.push(field);
  }
  return joined;
}
