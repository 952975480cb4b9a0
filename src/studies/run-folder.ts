import { mkdirSync, readdirSync, readFileSync, renameSync, rmdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { StatsRecord, Summary } from "../report/records.js";
import { refuseLaterFormat, type Stored } from "../runtime/stored-format.js";
import { isMapping } from "../settings/schema.js";
import { FORMAT_VERSION } from "../simulation/scenario.js";

/** It is the first file to arrive in a run's folder and the last to go, so it always names all that is ours there. */
const RECEIPT = "sweep-run.json";
/** It arrives last and goes first, as in any results folder. */
const INDEX = "summary.json";

export interface RunResults {
  readonly summary: Summary;
  readonly stats: readonly StatsRecord[];
}

interface Receipt extends RunResults, Stored {
  /** A digest of everything that the files depend on. */
  readonly key: string;
  readonly bytesByFile: Readonly<Record<string, number>>;
}

function parseReceipt(folder: string): Receipt | undefined {
  try {
    return JSON.parse(readFileSync(join(folder, RECEIPT), "utf8"));
  } catch {
    return undefined;
  }
}

/** A damaged receipt counts as none, and so does one that names a file outside its folder. */
function readReceipt(folder: string): Receipt | undefined {
  const receipt = parseReceipt(folder);
  if (!isMapping(receipt?.bytesByFile)) return undefined;
  return Object.keys(receipt.bytesByFile).every((name) => /^\w[\w.-]*$/.test(name)) ? receipt : undefined;
}

export function refuseLaterRun(folder: string): void {
  refuseLaterFormat(parseReceipt(folder), join(folder, RECEIPT));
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
  const receipt = { formatVersion: FORMAT_VERSION, key, bytesByFile, ...results };
  writeFileSync(join(scratch, RECEIPT), `${JSON.stringify(receipt)}\n`);
  mkdirSync(folder, { recursive: true });
  // Only now, since nothing that follows needs room on the disk.
  removeFiles(folder);
  for (const name of [RECEIPT, ...names]) renameSync(join(scratch, name), join(folder, name));
}

/** Returns whether the folder held a run. The user's own files stay. */
function removeFiles(folder: string): boolean {
  const receipt = readReceipt(folder);
  if (!receipt) return false;
  for (const name of [INDEX, ...Object.keys(receipt.bytesByFile), RECEIPT]) rmSync(join(folder, name), { force: true });
  return true;
}

export function removeRun(folder: string): void {
  if (removeFiles(folder) && readdirSync(folder).length === 0) rmdirSync(folder);
}
