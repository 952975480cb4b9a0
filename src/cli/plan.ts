import { describePlan, summarisePlan } from "../results/plan/summary.js";
import { textPicture } from "../results/plan/text-picture.js";
import { asBuilt, buildChecked, checkSource } from "../runtime/load.js";
import { plannedJob, writePlan } from "../runtime/plan-to-folder.js";
import { columns } from "../summary/text-table.js";
import { abortOnInterrupt } from "./exit.js";
import { openScenario, type ScenarioFlags, whereToLook } from "./scenario.js";
import { print, tell, warn } from "./terminal.js";

interface PlanFlags extends ScenarioFlags {
  readonly job?: string;
}

export async function plan(fileOrExample: string, flags: PlanFlags): Promise<void> {
  const { source, changes, folder } = openScenario(fileOrExample, flags, "-plan");
  const changed = source.with(changes);
  const checked = await checkSource(changed);
  // A refusal is one message, so warnings wait for the plan.
  const warnings: string[] = [];
  const keep = (message: string) => warnings.push(message);
  const model = buildChecked(checked, keep, false);
  const planned = plannedJob(checked, model, { name: flags.job, option: "--job" }, keep);
  const summary = summarisePlan(planned);
  // Until here a signal ends the command at once. From here it would leave the folder half written.
  abortOnInterrupt();
  writePlan(folder, planned, summary, asBuilt(checked, model));

  for (const message of warnings) warn(message);
  if (changed.data.sweep) tell("This is the plan of the scenario alone, without its sweep.");
  const where = whereToLook("The plan is", folder, "plan.html");
  print([columns(describePlan(summary)), textPicture(planned), where].filter(Boolean).join("\n\n"));
}
