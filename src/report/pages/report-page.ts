import type { Results } from "../../simulation/results.js";
import type { Summary } from "../summary.js";
import { pageHtml } from "./html.js";

/** report.html. `script` is the text of page.js. */
export function reportPage(
  _results: Results,
  summary: Summary,
  options: { title: string; script: string; scenarioYaml: string },
): string {
  return pageHtml({ title: options.title, summary }, options.script);
}
