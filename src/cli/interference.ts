import { availableParallelism } from "node:os";
import { join, parse } from "node:path";
import { type Override, parseOverride, ScenarioFile } from "../formats/scenario-file.js";
import { interferenceText, sweepText } from "../report/interference/text.js";
import { counted } from "../report/words.js";
import { buildChecked, checkSource, scenarioPath } from "../runtime/load.js";
import { InputError } from "../settings/errors.js";
import { readAxes } from "../studies/axes.js";
import { studyCases } from "../studies/interference/cases.js";
import { checkJobCount, study, studyWriter } from "../studies/interference/study.js";
import { runnerInThreads } from "../studies/interference/threads.js";
import { abortOn } from "./interrupt.js";
import { ProgressLine } from "./progress.js";
import { Exit, print, tell, warn } from "./terminal.js";

export interface InterferenceFlags {
  readonly out?: string;
  readonly set?: readonly string[];
  readonly seed?: string;
  readonly remedies?: boolean;
  readonly sweep?: boolean;
  readonly vary?: readonly string[];
  readonly seeds?: number;
  readonly workers?: number;
}

interface Context {
  readonly source: ScenarioFile;
  readonly changes: readonly Override[];
  readonly folder: string;
  readonly workers: number;
  readonly signal: AbortSignal;
  readonly progress: ProgressLine;
  warn(text: string): void;
}

/** What to print, and why work was left unfinished, if any was. */
type Outcome = { readonly text: string; readonly unfinished: string | undefined } | undefined;

async function studyOne(context: Context, { remedies = false }: InterferenceFlags): Promise<Outcome> {
  const { signal, progress } = context;
  const source = context.source.with(context.changes);
  const checked = await checkSource(source);
  checkJobCount(checked);
  const model = buildChecked(checked, context.warn);
  const write = studyWriter(context.folder, checked, remedies);
  if (source.data.sweep) tell("This is the scenario alone. To run its sweep, add --sweep");
  const runner = runnerInThreads({
    ...context,
    onProgress(done, asked) {
      const runs = Math.max(asked, model.experiment.jobs.length + 1);
      progress.update(done / runs, () => `of the ${counted(runs, "run")} so far planned`);
    },
  });
  const done = await study({ source, checked, model }, { runner, remedies, signal });
  write(done);
  const { status, findings } = done.found;
  const unfinished =
    status === "complete" ? undefined : (findings.find(({ kind }) => kind === "unfinished") ?? findings[0]).text;
  return { text: interferenceText(done.found), unfinished };
}

async function studyMany(context: Context, flags: InterferenceFlags): Promise<Outcome> {
  if (flags.remedies) throw new InputError("--remedies is for one scenario. Leave out --sweep, --vary and --seeds.");
  const { source, changes, progress } = context;
  const ofAxes = changes.filter(({ path }) => path[0] === "sweep");
  const withAxes = source.with(flags.sweep ? ofAxes : [{ path: ["sweep"], value: null, origin: "--vary" }]);
  if (flags.sweep && !withAxes.data.sweep) {
    throw new InputError("The scenario has no axes under sweep:. Add some, or use --vary.", { file: "--sweep" });
  }
  const axes = readAxes(withAxes, flags.vary ?? [], flags.seeds);
  let [ended, cases] = [0, 1];
  const show = () => progress.update(ended / cases, () => `${ended} of ${counted(cases, "case")}`);
  const fixed = changes.filter((change) => !ofAxes.includes(change));
  const sweep = await studyCases(source, fixed, axes, {
    ...context,
    runner: runnerInThreads({ ...context, onProgress: show }),
    onProgress(...counts) {
      [ended, cases] = counts;
    },
  });
  const left = sweep?.cases.filter(({ status }) => status !== "complete").length;
  const unfinished = left
    ? `${left} of ${counted(cases, "case")} did not finish. interference.json says why.`
    : undefined;
  return sweep && { text: sweepText(sweep), unfinished };
}

export async function interference(fileOrExample: string, flags: InterferenceFlags): Promise<Exit> {
  const interrupt = abortOn("SIGINT", "SIGTERM");
  // When one run fails, the others are of no use.
  const ending = new AbortController();
  interrupt.addEventListener("abort", () => ending.abort());

  const file = scenarioPath(fileOrExample);
  const seed = flags.seed === undefined ? [] : [{ ...parseOverride(`seed=${flags.seed || '""'}`), origin: "--seed" }];
  const folder = flags.out ?? join("results", `${parse(file).name}-interference`);
  const progress = new ProgressLine();
  const warned = new Set<string>();
  const context: Context = {
    source: new ScenarioFile(file),
    changes: [...(flags.set ?? []).map(parseOverride), ...seed],
    folder,
    workers: flags.workers ?? availableParallelism(),
    signal: ending.signal,
    progress,
    warn(text) {
      progress.clear();
      if (!warned.has(text)) warn(text);
      warned.add(text);
    },
  };
  const isSweep = flags.sweep || flags.vary || flags.seeds;
  const outcome = await (isSweep ? studyMany : studyOne)(context, flags).finally(() => {
    progress.clear();
    ending.abort();
  });
  if (!outcome) return Exit.Interrupted;
  print(`${outcome.text}\n\nResults are in ${folder}. Open ${join(folder, "report.html")}`);
  if (outcome.unfinished === undefined) return Exit.Finished;
  tell(outcome.unfinished);
  return interrupt.aborted ? Exit.Interrupted : Exit.Unfinished;
}
