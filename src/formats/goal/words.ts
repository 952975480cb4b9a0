import { type InputError, quote } from "../../base/settings/errors.js";
import { Place } from "../text/place.js";

const LF = 10;
const CR = 13;
const HASH = 35;
const STAR = 42;
const SLASH = 47;

const enum Character {
  Letter,
  Space,
  Break,
  /** A word by itself, unless it begins a comment. */
  Mark,
}

const CHARACTERS = new Uint8Array(0x10000);
for (const [kind, members] of [
  [Character.Space, " \t\f\v\u00a0\ufeff"],
  [Character.Break, "\r\n"],
  [Character.Mark, ":{}/#"],
] as const) {
  for (const member of members) CHARACTERS[member.charCodeAt(0)] = kind;
}

/** Walks through the words of a GOAL text, past its comments. `line` is that of the last word taken. */
export class GoalWords extends Place {
  /** The word that `take` gives next; empty at the end of the text. */
  ahead = "";
  private aheadLine = 1;
  private offset = 0;

  constructor(
    file: string,
    private readonly text: string,
  ) {
    super(file);
    this.scan();
  }

  /** Whether the last word taken ends its statement. */
  get atEnd(): boolean {
    return this.aheadLine > this.line || this.ahead === "" || this.ahead === "}";
  }

  take(): string {
    const word = this.ahead;
    if (word !== "") this.line = this.aheadLine;
    this.scan();
    return word;
  }

  /** The next word of this statement, which is `what`. */
  need(what: string): string {
    if (this.atEnd) throw this.unexpected(what);
    return this.take();
  }

  /** Takes the next word of this statement if it is `keyword`, in either letter case. */
  accept(keyword: string): boolean {
    const { ahead } = this;
    if (ahead.length !== keyword.length || this.atEnd) return false;
    if (ahead !== keyword && ahead.toLowerCase() !== keyword) return false;
    this.take();
    return true;
  }

  /** The error for a statement that does not go on with `expected`. */
  unexpected(expected: string): InputError {
    if (this.ahead === "") return this.error(`Expected ${expected}, but the file ends. Is it cut short?`);
    const found = this.aheadLine > this.line ? "the line ends" : `found ${quote(this.ahead)}`;
    return this.error(`Expected ${expected}, but ${found}.`);
  }

  private scan(): void {
    const { text } = this;
    const start = this.skipBlanks(this.offset);
    let end = start + 1;
    if (start < text.length && CHARACTERS[text.charCodeAt(start)] === Character.Letter) {
      while (end < text.length && CHARACTERS[text.charCodeAt(end)] === Character.Letter) end++;
    }
    this.ahead = text.slice(start, end);
    this.offset = end;
  }

  private skipBlanks(from: number): number {
    const { text } = this;
    let at = from;
    while (at < text.length) {
      const code = text.charCodeAt(at);
      const kind = CHARACTERS[code];
      if (kind === Character.Letter) break;
      if (kind !== Character.Mark) this.countBreak(at++);
      else if (code === HASH || (code === SLASH && text.charCodeAt(at + 1) === SLASH)) {
        while (at < text.length && CHARACTERS[text.charCodeAt(at)] !== Character.Break) at++;
      } else if (code === SLASH && text.charCodeAt(at + 1) === STAR) {
        const close = text.indexOf("*/", at + 2);
        if (close < 0) throw this.error("The comment that /* opens here is never closed.", this.aheadLine);
        while (at < close + 2) this.countBreak(at++);
      } else break;
    }
    return at;
  }

  private countBreak(at: number): void {
    const code = this.text.charCodeAt(at);
    if (code === LF || (code === CR && this.text.charCodeAt(at + 1) !== LF)) this.aheadLine++;
  }
}
