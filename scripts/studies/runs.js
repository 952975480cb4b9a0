import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fabricsim, readTable, runScenario } from "../validation/harness.js";

/** A run's summary, with the rows of its flows.csv and links.csv. */
export function resultsIn(out) {
  const [rows, links] = ["flows.csv", "links.csv"].map((file) => readTable(join(out, file)));
  return { ...JSON.parse(readFileSync(join(out, "summary.json"), "utf8")), rows, links };
}

export async function run(folder, scenario) {
  writeFileSync(join(folder, "scenario.yaml"), JSON.stringify(scenario));
  return resultsIn(await runScenario(folder));
}

/** Sweeps a shipped example into the folder, and returns the rows of its sweep.csv. */
export async function sweep(folder, example) {
  await fabricsim(["sweep", example, "--out", ".", "--no-report"], folder);
  return readTable(join(folder, "sweep.csv"));
}

export const distinct = (rows, column) => [...new Set(rows.map((row) => row[column]))];
