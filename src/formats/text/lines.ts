import { type InputError, quote } from "../../base/settings/errors.js";
import { formatCount } from "../../base/settings/units.js";
import { splitFields } from "./fields.js";
import { Place } from "./place.js";

/** Room for the ids of the largest number of switches on one line. */
const MAX_LINE_CHARACTERS = 1_000_000;

/** What follows the `#` in a spreadsheet's errors, such as `#N/A` and `#DIV/0!`. These begin no comment. */
export const SPREADSHEET_ERROR = "N/A|[A-Z/0]+[!?]";
const COMMENT = new RegExp(`#(?!${SPREADSHEET_ERROR})|(?<!\\S)//`);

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
      const comment = this.raw.search(COMMENT);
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
