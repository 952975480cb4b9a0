import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { fabricsim, ROOT, readTable, runScenario } from "../validation/harness.js";

/** A run's summary, with the rows of its flows.csv and links.csv. */
export function resultsIn(out) {
  const [rows, links] = ["flows.csv", "links.csv"].map((file) => readTable(join(out, file)));
  return { ...JSON.parse(readFileSync(join(out, "summary.json"), "utf8")), rows, links };
}

export async function run(folder, scenario) {
  writeFileSync(join(folder, "scenario.yaml"), JSON.stringify(scenario));
  return resultsIn(await runScenario(folder));
}

const readYaml = (path) => parse(readFileSync(join(ROOT, path), "utf8"));
export const exampleOf = (name) => readYaml(`examples/${name}.yaml`);

/** The axes of a study that has more runs than its example, which must end within a minute. */
export function studyAxes(example) {
  const filled = (study, own) =>
    Object.fromEntries(Object.entries(study).map(([key, value]) => [key, value === "example" ? own[key] : value]));
  const { sweep: own } = exampleOf(example);
  const axes = Object.entries(filled(readYaml(`scripts/studies/${example}.yaml`), own));
  return Object.fromEntries(axes.map(([name, axis]) => [name, Array.isArray(axis) ? axis : filled(axis, own[name])]));
}

/** Sweeps a shipped example into the folder, with these settings by path, and returns the rows of its sweep.csv. */
export async function sweep(folder, example, set = {}) {
  const changes = Object.entries(set).flatMap(([path, value]) => ["--set", `${path}=${JSON.stringify(value)}`]);
  await fabricsim(["sweep", example, ...changes, "--out", ".", "--no-report"], folder);
  return readTable(join(folder, "sweep.csv"));
}

export const distinct = (rows, column) => [...new Set(rows.map((row) => row[column]))];
