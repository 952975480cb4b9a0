// What each comparison counts as, and the errors that `npm run validate` last recorded.
import { readFileSync, writeFileSync } from "node:fs";

const PATH = new URL("recorded.json", import.meta.url);

/** Runs are deterministic, so an error that moves by more than this shows a change in the model. */
const MAX_DRIFT = 0.005;

export const VERDICTS = ["agrees", "fitted", "no tolerance", "FAILS"];

/** By table and case: its `verdict`, and each `error` as a share. */
export const readRecord = () => JSON.parse(readFileSync(PATH, "utf8"));

export const writeRecord = (record) => writeFileSync(PATH, `${JSON.stringify(record, null, 2)}\n`);

/** A case agrees only by a figure that has a tolerance, and is not among the `fitted`, which our settings were chosen to match. */
export function verdictOf({ error, tolerance, fitted = [] }) {
  const judged = Object.keys(tolerance);
  if (!judged.every((key) => Math.abs(error[key]) <= tolerance[key])) return "FAILS";
  if (judged.some((key) => !fitted.includes(key))) return "agrees";
  return fitted.length > 0 ? "fitted" : "no tolerance";
}

/** A reference run that crashed gives no error. */
export function entryOf(result) {
  const errors = Object.entries(result.error).filter(([, share]) => Number.isFinite(share));
  const rounded = errors.map(([key, share]) => [key, Number(share.toFixed(4))]);
  return { verdict: verdictOf(result), error: Object.fromEntries(rounded) };
}

/** A sentence for each way in which a result departs from its entry in the record. */
export function departuresFrom(recorded, result) {
  if (!recorded) return ["The case has no recorded error."];
  const { verdict, error } = entryOf(result);
  const keys = new Set([...Object.keys(recorded.error), ...Object.keys(error)]);
  const percent = (share) => `${(100 * share).toFixed(2)}%`;
  const moved = [...keys]
    .filter((key) => !(Math.abs(error[key] - recorded.error[key]) <= MAX_DRIFT))
    .map((key) => `The error in ${key} is ${percent(error[key])}, but ${percent(recorded.error[key])} is recorded.`);
  return verdict === recorded.verdict ? moved : [...moved, `Its verdict is "${verdict}", not "${recorded.verdict}".`];
}
