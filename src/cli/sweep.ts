import { availableParallelism } from "node:os";
import { join } from "node:path";
import { formatCount } from "../base/settings/units.js";
import { counted } from "../base/words.js";
import { readAxes } from "../studies/axes.js";
import { runSweep } from "../studies/sweep.js";
import { sweepSummary } from "../studies/sweep-report/text.js";
import { abortOnInterrupt, Exit } from "./exit.js";
import { ProgressLine } from "./progress.js";
import { openScenario, type ScenarioFlags, splitChanges, whereToLook } from "./scenario.js";
import { type SlurmFlags, slurmOptions } from "./slurm.js";
import { print, tell, warn, warningOnce } from "./terminal.js";

interface SweepFlags extends ScenarioFlags, SlurmFlags {
  readonly vary?: readonly string[];
  readonly seeds?: number;
  readonly report: boolean;
}

export async function sweep(fileOrExample: string, flags: SweepFlags): Promise<Exit> {
  const signal = abortOnInterrupt();
  const slurm = slurmOptions(flags);

  const { source, changes, folder } = openScenario(fileOrExample, flags, "-sweep");
  const { ofAxes, fixed } = splitChanges(changes);
  const axes = readAxes(source.with(ofAxes), flags.vary ?? [], flags.seeds);

  // Each stage has a pace of its own, from which to tell the time left.
  let progress = { stage: "checking", line: new ProgressLine() };
  const outcome = await runSweep(source, fixed, axes, {
    folder,
    workers: flags.workers ?? availableParallelism(),
    report: flags.report,
    slurm,
    signal,
    warn: warningOnce(() => progress.line.clear()),
    onProgress(stage, done, detail) {
      if (stage !== progress.stage) {
        progress.line.clear();
        progress = { stage, line: new ProgressLine() };
      }
      progress.line.update(done, () => detail);
    },
  }).finally(() => progress.line.clear());
  if (!outcome) return Exit.Interrupted;

  const { runs } = outcome.sweep;
  if (axes.axes.length === 0 && !axes.seedAxis && flags.seeds === undefined) {
    warn("Nothing is varied. Give axes under sweep: in the scenario, or with --vary or --seeds.");
  }
  const unmeasured = runs.filter(({ summary }) => summary?.flows.measured === 0 && summary.flows.total > 0);
  if (unmeasured.length > 0) warn(`In ${counted(unmeasured.length, "run")}, no flow starts in the measured period.`);
  const { queued } = outcome;
  if (queued?.runs !== runs.length) {
    const where = outcome.isWritten
      ? whereToLook(queued ? "Results so far are" : "Results are", folder, flags.report && "report.html")
      : `The tables in ${folder} are those of the earlier sweep, until this one has ended.`;
    print(`${sweepSummary(outcome.sweep, outcome.reused)}\n\n${where}`);
  }
  if (queued) {
    const left = `Slurm goes on with ${formatCount(queued.runs)} of ${counted(runs.length, "run")}`;
    const next = `The same command collects the results. To stop: scancel ${queued.jobs.join(" ")}`;
    tell(`${signal.aborted ? "Stopped waiting. " : ""}${left}. ${next}`);
    return signal.aborted ? Exit.Interrupted : Exit.Finished;
  }
  if (signal.aborted) {
    tell("Interrupted. The same command goes on from here.");
    return Exit.Interrupted;
  }
  if (slurm && runs.some(({ status }) => status === "failed")) tell("The same command tries the failed runs again.");
  const stopped = runs.find(({ status }) => status === "incomplete");
  if (stopped)
    tell(`The summary.json of an incomplete run, such as ${join(folder, stopped.folder)}, says what was left.`);
  return runs.every(({ status }) => status === "complete") ? Exit.Finished : Exit.Unfinished;
}
