import { basename } from "node:path";
import { exportNs3 } from "../formats/ns3/export.js";
import { reportPage } from "../html/report-page.js";
import { memoryCsv } from "../results/aggregation.js";
import { fairnessCsv, settlingCsv } from "../results/convergence/tables.js";
import { FLOW_COLUMNS, flowSeries, PORT_COLUMNS, portSeries, seriesCsv } from "../results/probe-series.js";
import { operationsCsv } from "../results/ranks/operations.js";
import type { Summary } from "../results/records.js";
import { flowsCsv, linksCsv, statsCsv } from "../results/tables.js";
import { traceJson } from "../results/trace.js";
import type { Model } from "../simulation/model.js";
import type { Results } from "../simulation/results.js";
import type { Scenario } from "../simulation/scenario.js";
import { summarise } from "../summary/summary.js";
import { type DriveOptions, drive } from "./drive.js";
import type { Checked } from "./load.js";
import { OutputFolder } from "./output-folder.js";
import { pageScript } from "./page-script.js";
import { withPluginLines } from "./plugin-lines.js";
import { recordIn, withoutFolders } from "./stored-paths.js";
import { driveOnThreads, type Threads } from "./threads/threaded-run.js";

export interface RunOptions extends DriveOptions {
  readonly report: boolean;
  readonly export?: "ns3";
  /** By default the run stays in the calling thread. */
  readonly threads?: Threads;
}

export interface FolderOptions extends RunOptions {
  readonly folder: string;
  /** Heads the report. By default it comes from the scenario, never from a file's name, so that copies give the same page. */
  readonly title?: string;
}

export interface Outcome {
  readonly results: Results;
  readonly summary: Summary;
}

export async function runModel(model: Model, options: RunOptions): Promise<Outcome> {
  const { signal, onProgress, threads } = options;
  const driving = { signal, onProgress, logPauses: options.export !== undefined, timeline: options.report };
  const results = await (threads && threads.count > 1
    ? driveOnThreads(model, threads, driving)
    : drive(model, driving)
  ).catch((error) => Promise.reject(withPluginLines(error)));
  const summary = summarise(results);
  return { results, summary: { ...summary, findings: withoutFolders(summary.findings, model.experiment.scenario) } };
}

/** Checks now that the folder can take the results, and returns the function that writes them and says if it did. */
export function resultWriter(checked: Checked, model: Model, options: FolderOptions): (outcome: Outcome) => boolean {
  const { probes, progress } = model;
  const scenarioYaml = recordIn(options.folder, model.experiment.scenario, checked.algorithms);
  const files: Record<string, ((outcome: Outcome) => Iterable<string>) | false | undefined> = {
    "scenario.yaml": () => [scenarioYaml],
    "flows.csv": ({ results }) => flowsCsv(results),
    "links.csv": ({ results }) => linksCsv(results),
    "operations.csv":
      model.experiment.jobs.some(({ traffic }) => traffic.kind !== "flows") &&
      (({ results }) => operationsCsv(results)),
    "stats.csv": ({ results }) => statsCsv(results),
    "switch-memory.csv": model.aggregation && (({ results }) => memoryCsv(results)),
    "settling.csv": progress && (({ results }) => settlingCsv(results)),
    "fairness.csv": progress && (({ results }) => fairnessCsv(results)),
    "probe-ports.csv":
      !!probes?.ports.length && (({ results }) => seriesCsv("from,to,cable", PORT_COLUMNS, portSeries(results))),
    "probe-flows.csv":
      !!probes?.flows.length && (({ results }) => seriesCsv("job,row,src,dst", FLOW_COLUMNS, flowSeries(results))),
    "trace.json": probes && (({ results }) => traceJson(results)),
    "fct.txt": options.export && (({ results }) => exportNs3(results)["fct.txt"]),
    "pfc.txt": options.export && (({ results }) => exportNs3(results)["pfc.txt"]),
    "report.html":
      options.report &&
      (({ results, summary }) => [
        reportPage(results, summary, {
          title: options.title ?? titleOf(checked.scenario),
          script: pageScript(),
          scenarioYaml,
        }),
      ]),
  };
  const wanted = Object.entries(files).flatMap(([name, make]) => (make ? [{ name, make }] : []));
  const folder = new OutputFolder(
    options.folder,
    "run",
    wanted.map(({ name }) => name),
    checked.files,
  );
  return (outcome) => {
    const texts = wanted.map(({ name, make }) => [name, make(outcome)]);
    return folder.write(outcome.summary, Object.fromEntries(texts), outcome.results.ending.cause === "interrupted");
  };
}

function titleOf({ jobs, topology }: Scenario): string {
  const names = jobs.length > 3 ? `${jobs.length} jobs` : jobs.map(({ name }) => name).join(", ");
  return `${names} on ${topology.kind === "file" ? basename(topology.path) : `a ${topology.kind}`}`;
}

export async function runToFolder(checked: Checked, model: Model, options: FolderOptions): Promise<Outcome> {
  const write = resultWriter(checked, model, options);
  const outcome = await runModel(model, options);
  write(outcome);
  return outcome;
}
