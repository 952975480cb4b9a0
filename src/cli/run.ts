import { join, parse } from "node:path";
import { CONGESTION_CONTROLS } from "../congestion/registry.js";
import { exportNs3 } from "../formats/ns3-export.js";
import { parseOverride } from "../formats/scenario-file.js";
import { recordScenario } from "../report/scenario-record.js";
import { summarise } from "../report/summary.js";
import { flowsCsv, linksCsv, statsCsv } from "../report/tables.js";
import { terminalSummary } from "../report/terminal-summary.js";
import { aboutTime } from "../report/words.js";
import { drive } from "../runtime/drive.js";
import { loadModel, scenarioPath } from "../runtime/load.js";
import { OutputFolder } from "../runtime/output-folder.js";
import { Shard } from "../simulation/shard.js";
import { Simulation } from "../simulation/simulation.js";
import { ProgressLine } from "./progress.js";
import { Exit, print, tell, warn } from "./terminal.js";

export interface RunOptions {
  readonly out?: string;
  readonly set?: readonly string[];
  readonly seed?: string;
  readonly threads?: number;
  readonly export?: "ns3";
}

export async function run(fileOrExample: string, options: RunOptions): Promise<Exit> {
  const interrupt = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => interrupt.abort());

  const file = scenarioPath(fileOrExample);
  const overrides = (options.set ?? []).map(parseOverride);
  if (options.seed !== undefined) overrides.push({ ...parseOverride(`seed=${options.seed}`), origin: "--seed" });
  const { model, files } = loadModel(file, overrides, warn);
  const { scenario } = model.experiment;
  const exporting = options.export !== undefined;
  const names = [
    "summary.json",
    "scenario.yaml",
    "flows.csv",
    "links.csv",
    "stats.csv",
    ...(exporting ? ["fct.txt", "pfc.txt"] : []),
  ];
  const folder = new OutputFolder(options.out ?? join("results", parse(file).name), names, files);
  if ((options.threads ?? 1) > 1) warn("A run uses one thread. Its results are the same for any number.");

  const progress = new ProgressLine();
  const results = await drive(new Simulation([new Shard(model, { logPauses: exporting })]), {
    signal: interrupt.signal,
    onProgress: ({ done, nowPs }) => progress.update(done, () => `at ${aboutTime(nowPs)}`),
  }).finally(() => progress.clear());

  const summary = summarise(results);
  folder.write(summary, {
    "scenario.yaml": [recordScenario(scenario, CONGESTION_CONTROLS)],
    "flows.csv": flowsCsv(results),
    "links.csv": linksCsv(results),
    "stats.csv": statsCsv(results),
    ...(exporting ? exportNs3(results) : {}),
  });
  if (summary.flows.measured === 0 && summary.flows.total > 0) warn("No flow starts in the period that measure gives.");
  print(`${terminalSummary(summary, scenario)}\n\nResults are in ${folder.path}`);
  for (const { text } of summary.findings) tell(text);
  const { cause } = results.ending;
  return cause === "finished" ? Exit.Finished : cause === "interrupted" ? Exit.Interrupted : Exit.Unfinished;
}
