import { describe, expect, test } from "vitest";
import { breaks, currentLines, LIST_NAMES, recordedLines } from "../../scripts/compatibility/interface.js";
import { libraryLines } from "../../scripts/compatibility/library.js";
import { CLI, workspace } from "../support/cli.js";

test.each(LIST_NAMES)("nothing that %s.txt records is broken, and it is up to date", (name) => {
  const [recorded, current] = [recordedLines(name), currentLines(name, CLI)];
  expect(breaks(recorded, current), "These changes would break users").toEqual([]);
  expect(current, "This is an addition. To promise it: npm run record").toEqual(recorded);
});

describe("a change of types", () => {
  const DECLARED = `
    interface Inner { p99: number }
    export interface Summary { status: "complete"; delay: Inner; jobs: string[] }
    export interface RunOptions { size?: number; onEnd?(summary: Summary): void }
    export declare function run(name: string, options?: RunOptions): Promise<Summary>;`;
  const linesOf = (declared) => libraryLines(workspace({ "types/index.d.ts": `${declared}\nexport {};` }).folder);

  test("is a break if it takes away or demands", () => {
    const changed = DECLARED.replace("p99: number", "p99: number | null")
      .replace("jobs: string[]", "jobs: number[]")
      .replace("size?:", "size:")
      .replace("onEnd", "onDone")
      .replace("options?:", "options:");
    expect(breaks(linesOf(DECLARED), linesOf(changed))).toEqual(
      expect.arrayContaining([
        "No longer: Summary.delay.p99 is number",
        "No longer: Summary.jobs<> is string",
        "No longer: RunOptions.onEnd takes function",
        "Newly: RunOptions needs size",
        "Newly: run needs argument 2",
      ]),
    );
  });

  test("is none if it only adds, accepts more, or renames what is not exported", () => {
    const changed = DECLARED.replaceAll("Inner", "Spread")
      .replace('"complete";', '"complete" | "failed"; seed: number;')
      .replace("size?: number", "size?: number | string; limit?: { bytes: number }")
      .replace("summary: Summary", "summary: Summary, seconds: number")
      .replace("options?: RunOptions", "options?: RunOptions, quiet?: boolean");
    const [before, after] = [DECLARED, changed].map(linesOf);
    expect([breaks(before, after), after.length > before.length]).toEqual([[], true]);
  });
});
