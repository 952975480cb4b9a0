import { distance } from "fastest-levenshtein";

export interface Location {
  readonly file: string;
  readonly line?: number;
}

/** An error that the user can correct. It is shown as one message, without a stack trace. */
export class InputError extends Error {
  constructor(
    /** @internal */ readonly reason: string,
    readonly location?: Location,
  ) {
    super(location ? `${formatLocation(location)}: ${reason}` : reason);
    this.name = "InputError";
  }
}

export type SettingPath = readonly (string | number)[];

/** A fault in one setting of a scenario. Whoever read the scenario turns `path` into a file and line. */
export class SettingError extends InputError {
  constructor(
    readonly path: SettingPath,
    readonly problem: string,
  ) {
    super(path.length > 0 ? `${path.join(".")}: ${problem}` : problem);
  }
}

/** A setting that cannot act. `equivalent` is a value that says so outright, or null for the default. */
export class IdleSettingError extends SettingError {
  constructor(
    path: SettingPath,
    problem: string,
    readonly equivalent: unknown = null,
    /** The setting that `equivalent` is a value of. */
    readonly idlePath = path,
  ) {
    super(path, problem);
  }
}

/** Receives what the user should know, but which does not stop the command. */
export type Warn = (message: string) => void;

/** A flag as the place of a fault. Its text is cut short, since a sweep repeats it for every run. */
export function flagOrigin(flag: string, text: string): string {
  return `${flag} ${shortened(text, 120)}`;
}

export function formatLocation({ file, line }: Location): string {
  return line === undefined ? file : `${file}:${line}`;
}

/** The user's text, fit for a one-line message. */
export function quote(value: unknown): string {
  return shortened(textOf(value), 60);
}

export function shortened(text: string, mostCharacters: number): string {
  return text.length > mostCharacters ? `${text.slice(0, mostCharacters - 3)}...` : text;
}

function textOf(value: unknown): string {
  if (typeof value === "number") return String(value);
  if (typeof value === "bigint") return `${value}n`;
  try {
    return JSON.stringify(value) ?? "nothing";
  } catch {
    // A program can give an object that holds itself.
    return "a value that is not plain data";
  }
}

/** ` Did you mean "x"?` for the candidate nearest to `word`, or nothing when none is near. */
export function suggestion(word: string, candidates: Iterable<string>): string {
  const typed = word.slice(0, 100).toLowerCase();
  let best = "";
  let bestDistance = Math.max(2, Math.floor(typed.length / 3)) + 1;
  for (const candidate of candidates) {
    const edits = distance(typed, candidate.toLowerCase());
    if (edits < bestDistance && edits < candidate.length) [best, bestDistance] = [candidate, edits];
  }
  return best ? ` Did you mean "${best}"?` : "";
}

/** A broken invariant is a bug, never bad input. */
export function invariant(holds: boolean, claim: string): asserts holds {
  if (!holds) throw new Error(`Internal error: expected that ${claim}`);
}
