import { readFileSync } from "node:fs";

/** The code that draws a page. The build puts it beside this bundle. */
export function pageScript(): string {
  return readFileSync(new URL("./page.js", import.meta.url), "utf8");
}
