import { mkdirSync, readdirSync, readFileSync, renameSync, rmdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { StatsRecord, Summary } from "../report/records.js";

/** It is the first file to arrive in a run's folder and the last to go, so it always names all that is ours there. */
const RECEIPT = "sweep-run.json";
/** It arrives last and goes first, as in any results folder. */
const INDEX = "summary.json";

export interface RunResults {
  readonly summary: Summary;
  readonly stats: readonly StatsRecord[];
}

interface Receipt extends RunResults {
  /** A digest of everything that the files depend on. */
  readonly key: string;
  readonly bytesByFile: Readonly<Record<string, number>>;
}

function readReceipt(folder: string): Receipt | undefined {
  try {
    const receipt: Receipt = JSON.parse(readFileSync(join(folder, RECEIPT), "utf8"));
    return Object.keys(receipt.bytesByFile).every((name) => /^\w[\w.-]*$/.test(name)) ? receipt : undefined;
  } catch {
    return undefined;
  }
}

const sizeOf = (folder: string, name: string) => statSync(join(folder, name), { throwIfNoEntry: false })?.size;

/** The results in a run's folder, if they are whole and were made with this key. */
export function finishedRun(folder: string, key: string): RunResults | undefined {
  const receipt = readReceipt(folder);
  if (receipt?.key !== key) return undefined;
  const isWhole = Object.entries(receipt.bytesByFile).every(([name, bytes]) => sizeOf(folder, name) === bytes);
  return isWhole ? { summary: receipt.summary, stats: receipt.stats } : undefined;
}

/** Moves a whole set of results from `scratch` into a run's folder, in place of any earlier one. */
export function placeRun(scratch: string, folder: string, key: string, results: RunResults): void {
  const names = [
    ...readdirSync(scratch)
      .filter((name) => name !== INDEX)
      .sort(),
    INDEX,
  ];
  const bytesByFile = Object.fromEntries(names.map((name) => [name, sizeOf(scratch, name)]));
  writeFileSync(join(scratch, RECEIPT), `${JSON.stringify({ key, bytesByFile, ...results })}\n`);
  removeRun(folder);
  mkdirSync(folder, { recursive: true });
  for (const name of [RECEIPT, ...names]) renameSync(join(scratch, name), join(folder, name));
}

/** The user's own files stay, and with them the folder. */
export function removeRun(folder: string): void {
  const receipt = readReceipt(folder);
  if (!receipt) return;
  for (const name of [INDEX, ...Object.keys(receipt.bytesByFile), RECEIPT]) rmSync(join(folder, name), { force: true });
  if (readdirSync(folder).length === 0) rmdirSync(folder);
}
