// A run that another build made is kept, as long as the user's own settings and files are those that made it.
import { join } from "node:path";
import type { Summary } from "../results/records.js";
import { storedText } from "../runtime/folder-claim.js";
import type { Checked } from "../runtime/load.js";
import { pathsIn } from "../runtime/stored-paths.js";
import type { Model } from "../simulation/model.js";
import type { Scenario } from "../simulation/scenario.js";
import type { Fingerprint } from "./fingerprint.js";
import type { FirstInputs } from "./first-inputs.js";
import { PAGE, type RunResults, readReceipt, wholeResults } from "./run-folder.js";
import { matchSettings } from "./stored-settings.js";

/** What one combination of a sweep asks for. */
export interface Wanted {
  /** As the user wrote it. */
  readonly given: object;
  readonly inForce: Scenario;
  /** Every input file and plug-in source. */
  readonly files: readonly string[];
  /** By job, for those that read a flow file. */
  readonly listed: readonly ({ readonly flows: number; readonly bytes: number } | undefined)[];
}

/** There is no model if this build refuses the scenario. */
export function wantedOf(given: object, checked: Checked, alsoRead: readonly string[], model?: Model): Wanted {
  const { scenario = checked.scenario, jobs = [] } = model?.experiment ?? {};
  const listed = jobs.map(({ flows }, job) => {
    const { workload } = scenario.jobs[job];
    if (workload.kind !== "flows" || workload.path === undefined) return undefined;
    return { flows: flows.count, bytes: flows.bytes.reduce((sum, bytes) => sum + bytes, 0) };
  });
  return { given, inForce: scenario, files: [...checked.files.slice(1), ...alsoRead], listed };
}

type Match = ReturnType<typeof matchSettings>;

/** The seeds of one combination have the same text, and parsing it is the costly part. */
const lastMatches = new WeakMap<Wanted, { text: string; match: Match }>();

function matchIn(folder: string, wanted: Wanted): Match {
  const text = storedText(join(folder, "scenario.yaml")).replace(/^seed: .*/m, "");
  const last = lastMatches.get(wanted);
  if (last?.text === text) return last.match;
  const match = matchSettings(text, wanted.given, wanted.inForce, pathsIn(wanted.inForce));
  lastMatches.set(wanted, { text, match });
  return match;
}

/** The results in a run's folder, if they are whole and another build made them from what is wanted. */
export function otherBuildsRun(
  folder: string,
  { build, inputs }: Fingerprint,
  wanted: Wanted,
  first: FirstInputs,
): RunResults | undefined {
  const receipt = readReceipt(folder);
  if (!receipt || receipt.build === build) return undefined;
  // This build could not make the same run again, so a missing page is no reason to give it up.
  const results = wholeResults(folder, receipt, PAGE);
  const paths = results && matchIn(folder, wanted);
  if (!paths) return undefined;
  const hasSameInputs = receipt.inputs
    ? receipt.inputs === inputs
    : hasSameFlows(receipt.summary, wanted) && first.areSame(folder, receipt, { inputs, paths, files: wanted.files });
  return hasSameInputs ? results : undefined;
}

function hasSameFlows({ status, jobs }: Summary, { listed }: Wanted): boolean {
  return listed.every((own, at) => {
    const { flows, deliveredBytes } = jobs[at];
    return !own || (own.flows === flows && (status !== "complete" || own.bytes === deliveredBytes));
  });
}
