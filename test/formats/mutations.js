/** Random edits of a text, and what any reader must make of the outcome. */
import fc from "fast-check";
import { InputError } from "../../src/base/settings/errors.js";

const NUMBERS = ["0", "1", "3", "-1", "0.5", "1,5", "1.000", "300", "1e12", "1e999", "NaN", "0x1"];
const MARKS = ["", " ", "\n", "\r", "\t", "->", "//", "/*", "µ", ...",;|\"'#%[](){}<>=:\\&*-"];
const WORDS = ["constructor", "__proto__", "null"];

const tokensOf = (text) => text.match(/[\w.]+|[^\w.]/g) ?? [];
const linesOf = (text) => text.split(/(?<=\n)/);

function spliced(parts, [at, removed, inserted]) {
  return parts.toSpliced(at % (parts.length + 1), removed, inserted).join("");
}

/** `sample` with a few of its words or lines changed, cut short, or made anew out of its own parts. */
export function mutationsOf(sample) {
  const token = fc.oneof(
    fc.constantFrom(...NUMBERS),
    fc.constantFrom(...MARKS, ...WORDS),
    fc.constantFrom(...tokensOf(sample)),
  );
  const line = fc.constantFrom("", ...linesOf(sample));
  const position = fc.noBias(fc.nat(100_000));
  const edited = (split, part) =>
    fc
      .array(fc.tuple(position, fc.nat(2), part), { minLength: 1, maxLength: 3 })
      .map((edits) => edits.reduce((text, edit) => spliced(split(text), edit), sample));
  return fc.oneof(
    { weight: 6, arbitrary: edited(tokensOf, token) },
    { weight: 2, arbitrary: edited(linesOf, line) },
    { weight: 1, arbitrary: position.map((at) => sample.slice(0, at % sample.length)) },
    { weight: 1, arbitrary: fc.array(fc.oneof(token, line), { maxLength: 30 }).map((parts) => parts.join("")) },
  );
}

/** `bytes` with a few changed, added or removed. */
export function byteMutationsOf(bytes) {
  const edit = fc.tuple(fc.noBias(fc.nat(bytes.length)), fc.nat(2), fc.array(fc.nat(255), { maxLength: 2 }));
  return fc
    .array(edit, { minLength: 1, maxLength: 3 })
    .map((edits) => Uint8Array.from(edits.reduce((old, [at, cut, put]) => old.toSpliced(at, cut, ...put), [...bytes])));
}

/** The result of `read`, or the refusal that it throws. Any other exception, or a garbled message, is passed on. */
export function outcomeOf(read) {
  try {
    return { result: read() };
  } catch (error) {
    if (!(error instanceof InputError) || /\bundefined\b|\[object|\n/.test(error.reason)) throw error;
    return { refusal: error };
  }
}

/** The keys that hold NaN or infinity. A flow that waits for a trigger has NaN as its start. */
export function unsoundNumbers(value, key = "") {
  if (typeof value === "number") return Number.isFinite(value) ? [] : [key];
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([own, part]) =>
    own === "startPs" && value.triggers ? [] : unsoundNumbers(part, `${key}.${own}`),
  );
}
