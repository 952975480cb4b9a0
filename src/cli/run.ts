import { availableParallelism } from "node:os";
import { join, parse } from "node:path";
import { parseOverride, ScenarioFile } from "../formats/scenario-file.js";
import { estimateOf } from "../report/estimate.js";
import { terminalSummary } from "../report/terminal-summary.js";
import { aboutTime } from "../report/words.js";
import { buildChecked, checkSource, scenarioPath } from "../runtime/load.js";
import { runToFolder } from "../runtime/run-to-folder.js";
import { chooseThreads } from "../runtime/threads/thread-count.js";
import { abortOn } from "./interrupt.js";
import { ProgressLine } from "./progress.js";
import { Exit, print, tell, warn } from "./terminal.js";

export interface RunFlags {
  readonly out?: string;
  readonly set?: readonly string[];
  readonly seed?: string;
  readonly threads?: number;
  readonly engine?: "packet" | "flow";
  readonly report: boolean;
  readonly export?: "ns3";
}

export async function run(fileOrExample: string, flags: RunFlags): Promise<Exit> {
  // SIGTERM keeps its usual effect, as the way out of a plug-in that never returns.
  const signal = abortOn("SIGINT");

  const file = scenarioPath(fileOrExample);
  const overrides = (flags.set ?? []).map(parseOverride);
  if (flags.seed !== undefined)
    overrides.push({
      path: ["seed"],
      value: /^\d+$/.test(flags.seed) ? Number(flags.seed) : flags.seed,
      origin: "--seed",
    });
  if (flags.engine !== undefined) overrides.push({ path: ["engine"], value: flags.engine, origin: "--engine" });
  const source = new ScenarioFile(file).with(overrides);
  const checked = await checkSource(source);
  const model = buildChecked(checked, warn);
  if (source.data.sweep) tell("This is the scenario alone. To run its sweep: fabricsim sweep");
  const threads = chooseThreads(model, checked.algorithms, flags.threads, warn);
  const estimate = estimateOf(model, threads.count, availableParallelism());
  if (estimate) tell(estimate);

  const folder = flags.out ?? join("results", parse(file).name);
  const progress = new ProgressLine();
  const { results, summary } = await runToFolder(checked, model, {
    folder,
    report: flags.report,
    export: flags.export,
    threads,
    signal,
    onProgress: ({ done, nowPs }) => progress.update(done, () => `at ${aboutTime(nowPs)}`),
  }).finally(() => progress.clear());

  const where = flags.report
    ? `Results are in ${folder}. Open ${join(folder, "report.html")}`
    : `Results are in ${folder}`;
  print(`${terminalSummary(summary, checked.scenario)}\n\n${where}`);
  if (summary.flows.measured === 0 && summary.flows.total > 0) warn("No flow starts in the period that measure gives.");
  if (results.probes && results.probes.intervalPs !== model.probes?.intervalPs) {
    const interval = aboutTime(results.probes.intervalPs);
    warn(
      `Samples are ${interval} apart, to stay within probes.maxSamples. Raise it, or set probes.from and probes.to.`,
    );
  }
  const { cause } = results.ending;
  if (cause === "finished") return Exit.Finished;
  tell(summary.findings.find(({ kind }) => kind === "unfinished")?.text ?? "");
  return cause === "interrupted" ? Exit.Interrupted : Exit.Unfinished;
}
