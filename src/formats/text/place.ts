import { formatLocation, InputError } from "../../base/settings/errors.js";
import { Numerals } from "./numerals.js";

/** A position in a file, which readers move along so that every message says where. */
export class Place {
  /** How this file spells its numbers. */
  readonly numerals: Numerals = new Numerals(this);

  /** `line` counts from 1. */
  constructor(
    readonly file: string,
    public line = 0,
  ) {}

  error(reason: string, line = this.line): InputError {
    return new InputError(reason + hiddenCause(reason), { file: this.file, line: Math.max(1, line) });
  }

  /** The text of a warning. */
  note(message: string, line = this.line): string {
    return `${formatLocation({ file: this.file, line })}: ${message}`;
  }
}

/** Names what a quotation of the file holds, but a terminal does not show as it is. */
function hiddenCause(reason: string): string {
  const code = /\p{Cf}/u.exec(reason)?.[0].codePointAt(0)?.toString(16).toUpperCase();
  return code ? ` This holds the invisible character U+${code.padStart(4, "0")}. Type it again.` : "";
}
