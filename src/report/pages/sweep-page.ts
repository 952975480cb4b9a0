import type { SweepRecord } from "../sweep-record.js";
import { pageHtml } from "./html.js";

/** A sweep's page. `script` is the text of page.js. */
export function sweepPage(sweep: SweepRecord, options: { script: string }): string {
  return pageHtml({ title: sweep.title }, options.script);
}
