// Runs the built command line as a user would, and reads what it and the other simulators wrote.
import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { parse } from "csv-parse/sync";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const SHARED = resolve(ROOT, "../shared");
export const HAS_SHARED = existsSync(SHARED);
const CLI = resolve(process.env.FABRICSIM_CLI ?? join(ROOT, "dist/cli.js"));

/** Rejects unless the exit status is 0. Resolves to the warnings. */
export async function fabricsim(args, cwd) {
  const { stderr } = await promisify(execFile)(process.execPath, [CLI, ...args], { cwd });
  return stderr.split("\n").filter((line) => line.startsWith("warning:"));
}

/** Runs the `scenario.yaml` of a folder, and returns where the results are. */
export async function runScenario(folder, ...options) {
  const out = join(folder, "out");
  await fabricsim(["run", join(folder, "scenario.yaml"), "--out", out, "--no-report", ...options]);
  return out;
}

export async function inScratchFolder(work) {
  const folder = mkdtempSync(join(tmpdir(), "fabricsim-validation-"));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export function referenceCases(simulator, pattern) {
  if (!HAS_SHARED) return [];
  return readdirSync(join(SHARED, "reference", simulator))
    .filter((name) => pattern.test(name))
    .sort();
}

export function readTable(path, delimiter = ",") {
  return parse(readFileSync(path), { columns: true, cast: true, delimiter });
}

/** The fields of each line, without comments. */
export function readFields(path) {
  const lines = readFileSync(path, "utf8").split("\n");
  return lines.filter((line) => /^\s*[^#\s]/.test(line)).map((line) => line.trim().split(/\s+/));
}

export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
export const percentile = (values, p) => values.toSorted((a, b) => a - b)[Math.floor(values.length * p)];
export const median = (values) => percentile(values, 0.5);
export const relativeError = (ours, theirs) => ours / theirs - 1;
