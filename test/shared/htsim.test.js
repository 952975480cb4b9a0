import { describe, expect, test } from "vitest";
import { HAS_SHARED } from "../../scripts/validation/harness.js";
import { compareWithHtsim, HTSIM_CASES } from "../../scripts/validation/htsim.js";
import { expectAsRecorded } from "./recorded.js";

describe.skipIf(!HAS_SHARED)("imported htsim experiments", () => {
  test("the reference cases are found", () => {
    expect(HTSIM_CASES.filter((name) => name.startsWith("roce_")).length).toBeGreaterThanOrEqual(8);
    expect(HTSIM_CASES.filter((name) => name.startsWith("uec_")).length).toBeGreaterThanOrEqual(16);
  });

  test.each(HTSIM_CASES)("%s has the peer's completion times", async (name) => {
    const result = await compareWithHtsim(name);
    const { ours, theirs, warnings } = result;
    expect(warnings).toEqual([]);
    expect(ours.flows).toBe(theirs.flows);
    expectAsRecorded("htsim", result);
  });
});
