import { parse } from "node:path";
import type { Override, ScenarioSource } from "../../formats/scenario-file.js";
import { sweepPage } from "../../report/interference/page.js";
import type { InterferenceCase, InterferenceSweep } from "../../report/interference/records.js";
import { casesCsv } from "../../report/interference/tables.js";
import { buildChecked, checkSource } from "../../runtime/load.js";
import { OutputFolder } from "../../runtime/output-folder.js";
import { InputError, type Warn } from "../../settings/errors.js";
import { FORMAT_VERSION } from "../../simulation/scenario.js";
import type { Axes } from "../axes.js";
import { type PlannedRun, planSweep, withSeed } from "../plan.js";
import type { Runner } from "./runner.js";
import { checkJobCount, INDEX, study } from "./study.js";

export interface CaseOptions {
  readonly folder: string;
  readonly runner: Runner;
  /** Cases at a time. */
  readonly workers: number;
  readonly signal: AbortSignal;
  readonly warn: Warn;
  onProgress(ended: number, cases: number): void;
}

async function runCase(given: ScenarioSource, run: PlannedRun, options: CaseOptions): Promise<InterferenceCase> {
  const { labels, seed, overrides, refusal } = run;
  const { runner, signal, warn } = options;
  const empty = { labels, seed, jobs: [], findings: [] };
  if (signal.aborted) return { ...empty, status: "incomplete" };
  try {
    if (refusal) throw refusal;
    const source = given.with(overrides);
    const checked = withSeed(await checkSource(source), seed);
    checkJobCount(checked);
    const model = buildChecked(checked, warn);
    const { status, jobs, findings } = (await study({ source, checked, model }, { runner, signal, remedies: false }))
      .found;
    return { labels, seed, status, jobs, findings };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    warn(`${run.name} cannot run: ${error.message}`);
    return { ...empty, status: "failed", error: error.message };
  }
}

/** Studies every combination and seed, and writes the results. If aborted while checking, it does nothing. */
export async function studyCases(
  source: ScenarioSource,
  fixed: readonly Override[],
  axes: Axes,
  options: CaseOptions,
): Promise<InterferenceSweep | undefined> {
  const { signal, warn } = options;
  const plan = await planSweep(source, fixed, axes, { signal, warn, onProgress() {} });
  if (!plan) return undefined;
  const { overrides } = plan.runs.find(({ refusal }) => !refusal) as PlannedRun;
  checkJobCount(await checkSource(source.with(overrides)));
  const folder = new OutputFolder(options.folder, [INDEX, "interference.csv", "report.html"], plan.inputs, INDEX);

  const cases: InterferenceCase[] = [];
  const waiting = plan.runs.entries();
  let ended = 0;
  options.onProgress(0, plan.runs.length);
  const work = async () => {
    for (const [at, run] of waiting) {
      cases[at] = await runCase(source, run, options);
      options.onProgress(++ended, plan.runs.length);
    }
  };
  await Promise.all(Array.from({ length: Math.min(options.workers, plan.runs.length) }, work));

  const sweep: InterferenceSweep = {
    formatVersion: FORMAT_VERSION,
    status: cases.every(({ status }) => status === "complete") ? "complete" : "incomplete",
    axes: axes.axes.map(({ name, choices }) => ({ name, labels: choices.map(({ label }) => label) })),
    cases,
  };
  const title = parse(source.file ?? "scenario").name;
  folder.write(sweep, { "interference.csv": casesCsv(sweep), "report.html": [sweepPage(sweep, title)] });
  return sweep;
}
