import { join, parse } from "node:path";
import { parseOverride, ScenarioFile } from "../formats/scenario-file.js";
import { columns } from "../report/columns.js";
import { describePlan, summarisePlan } from "../report/plan/summary.js";
import { textPicture } from "../report/plan/text-picture.js";
import { buildChecked, checkSource, scenarioPath } from "../runtime/load.js";
import { plannedJob, writePlan } from "../runtime/plan-to-folder.js";
import { print, tell, warn } from "./terminal.js";

export interface PlanFlags {
  readonly out?: string;
  readonly set?: readonly string[];
  readonly job?: string;
}

export async function plan(fileOrExample: string, flags: PlanFlags): Promise<void> {
  const file = scenarioPath(fileOrExample);
  const source = new ScenarioFile(file).with((flags.set ?? []).map(parseOverride));
  const checked = await checkSource(source);
  // A refusal is one message, so warnings wait for the plan.
  const warnings: string[] = [];
  const keep = (message: string) => warnings.push(message);
  const planned = plannedJob(checked, buildChecked(checked, keep), { name: flags.job, option: "--job" }, keep);
  const summary = summarisePlan(planned);
  const folder = flags.out ?? join("results", `${parse(file).name}-plan`);
  writePlan(folder, planned, summary, checked);

  for (const message of warnings) warn(message);
  if (source.data.sweep) tell("This is the plan of the scenario alone, without its sweep.");
  const where = `The plan is in ${folder}. Open ${join(folder, "plan.html")}`;
  print([columns(describePlan(summary)), textPicture(planned), where].filter(Boolean).join("\n\n"));
}
