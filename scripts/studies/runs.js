import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fabricsim, readTable, runScenario } from "../validation/harness.js";

export async function run(folder, scenario) {
  writeFileSync(join(folder, "scenario.yaml"), JSON.stringify(scenario));
  const out = await runScenario(folder);
  return { ...JSON.parse(readFileSync(join(out, "summary.json"), "utf8")), rows: readTable(join(out, "flows.csv")) };
}

/** Sweeps a shipped example. `runs` are the rows of its sweep.csv, and `stats` those of its stats.csv. */
export async function sweep(folder, example) {
  await fabricsim(["sweep", example, "--out", "sweep", "--no-report"], folder);
  return { runs: readTable(join(folder, "sweep/sweep.csv")), stats: readTable(join(folder, "sweep/stats.csv")) };
}

export const distinct = (rows, column) => [...new Set(rows.map((row) => row[column]))];
