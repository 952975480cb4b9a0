import { formatLocation, InputError } from "../../settings/errors.js";

/** A position in a file, which readers move along so that every message says where. */
export class Place {
  /** `line` counts from 1. */
  constructor(
    readonly file: string,
    public line = 0,
  ) {}

  error(reason: string, line = this.line): InputError {
    return new InputError(reason, { file: this.file, line: Math.max(1, line) });
  }

  /** The text of a warning. */
  note(message: string, line = this.line): string {
    return `${formatLocation({ file: this.file, line })}: ${message}`;
  }
}
