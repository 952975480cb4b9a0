import type { ScenarioSource } from "../../formats/scenario-file.js";
import { explainRemedies, explainSlowdowns, explainSpreading } from "../../report/interference/findings.js";
import { isNote, type Observation } from "../../report/interference/observation.js";
import { interferencePage } from "../../report/interference/page.js";
import type { InterferenceSummary } from "../../report/interference/records.js";
import { type Runs, slowdownsOf } from "../../report/interference/slowdowns.js";
import type { Finding } from "../../report/records.js";
import { recordScenario } from "../../report/scenario-record.js";
import { listed } from "../../report/words.js";
import type { Checked } from "../../runtime/load.js";
import { OutputFolder } from "../../runtime/output-folder.js";
import { quote, SettingError } from "../../settings/errors.js";
import { LIMITS } from "../../settings/limits.js";
import type { Model } from "../../simulation/model.js";
import { FORMAT_VERSION } from "../../simulation/scenario.js";
import { remedyFile, tryRemedies, withoutRemedies } from "./remedies.js";
import { REMEDIES } from "./remedy-list.js";
import type { Runner } from "./runner.js";
import { makeRuns } from "./runs.js";

export const INDEX = "interference.json";

interface Subject {
  readonly source: ScenarioSource;
  readonly checked: Checked;
  readonly model: Model;
}

interface StudyOptions {
  readonly runner: Runner;
  readonly remedies: boolean;
  readonly signal: AbortSignal | undefined;
}

interface Study {
  readonly found: InterferenceSummary;
  /** Those of the remedies, by file name. */
  readonly scenarios: Readonly<Record<string, string>>;
}

export function checkJobCount({ scenario: { jobs }, locating }: Checked): void {
  if (jobs.length >= 2 && jobs.length <= LIMITS.interferenceJobs) return;
  const problem =
    jobs.length === 1
      ? `has only one job, ${quote(jobs[0].name)}, and interference needs at least two. Add the job that shares the fabric with it, or use fabricsim run.`
      : `has ${jobs.length} jobs; the limit for interference is ${LIMITS.interferenceJobs}.`;
  locating(() => {
    throw new SettingError(["jobs"], problem);
  });
}

/** Why the first unfinished run ended, and what else the run of all jobs says of its own figures. */
function caveatsOf({ together, alone, pair }: Runs): { isComplete: boolean; caveats: Finding[] } {
  const pairs = alone.flatMap((_, a) => alone.slice(0, a).map((_, b) => pair(a, b)));
  const made = [together, ...alone, ...pairs].filter((run): run is Observation => typeof run === "object");
  const broken = made.find(({ isComplete }) => !isComplete);
  const caveats = [...(together?.caveats ?? [])];
  if (broken && broken !== together) {
    const jobs = `${listed([...broken.jobs.keys()].map(quote))} alone`;
    const own = broken.caveats.filter((finding) => !isNote(finding));
    caveats.unshift(...own.map(({ kind, text }) => ({ kind, text: `With ${jobs}: ${text}` })));
  }
  return { isComplete: !broken, caveats };
}

export async function study({ source, checked, model }: Subject, options: StudyOptions): Promise<Study> {
  const { runner, signal } = options;
  const { algorithms } = checked;
  const runs = await makeRuns(model, algorithms, runner);
  const jobs = slowdownsOf(runs);
  const { isComplete, caveats } = caveatsOf(runs);
  const isWhole = isComplete && !signal?.aborted;
  const tried = !options.remedies
    ? undefined
    : isWhole
      ? await tryRemedies({ source, algorithms }, runs, jobs, runner)
      : withoutRemedies("The runs without a remedy did not finish.");

  const interrupted = {
    kind: "unfinished",
    text: "The study was interrupted. What it had not run yet has no figures.",
  };
  const findings = [
    ...(signal?.aborted ? [interrupted] : []),
    ...caveats.filter((caveat) => !isNote(caveat)),
    ...explainSlowdowns(jobs, isWhole),
    ...explainRemedies(tried?.remedies ?? []),
    ...explainSpreading(tried?.remedies ?? [], jobs, model.routes.wiring.topology),
    ...caveats.filter(isNote),
  ];
  const status = isComplete && !signal?.aborted ? "complete" : "incomplete";
  return {
    found: { formatVersion: FORMAT_VERSION, status, jobs, findings, ...(tried && { remedies: tried.remedies }) },
    scenarios: tried?.scenarios ?? {},
  };
}

/** Checks now that the folder can take the results, and returns the function that writes them. */
export function studyWriter(path: string, checked: Checked, withRemedies: boolean): (study: Study) => void {
  const { scenario, algorithms, files } = checked;
  const remedies = withRemedies ? Object.keys(REMEDIES).map(remedyFile) : [];
  const folder = new OutputFolder(path, [INDEX, "scenario.yaml", "report.html", ...remedies], files, INDEX);
  const title = listed(scenario.jobs.map(({ name }) => name));
  return ({ found, scenarios }) =>
    folder.write(found, {
      "scenario.yaml": [recordScenario(scenario, algorithms)],
      "report.html": [interferencePage(found, title)],
      ...Object.fromEntries(Object.entries(scenarios).map(([name, text]) => [name, [text]])),
    });
}
