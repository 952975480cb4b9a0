import { describe, expect, test } from "vitest";
import { HAS_SHARED } from "../../scripts/validation/harness.js";
import { compareWithHtsim, HTSIM_CASES } from "../../scripts/validation/htsim.js";

describe.skipIf(!HAS_SHARED)("imported htsim experiments", () => {
  test("the reference cases are found", () => {
    expect(HTSIM_CASES.length).toBeGreaterThanOrEqual(8);
  });

  test.each(HTSIM_CASES)("%s has the peer's mean completion time", async (name) => {
    const { ours, theirs, error, tolerance, warnings } = await compareWithHtsim(name);
    expect(warnings).toEqual([]);
    expect(ours.flows).toBe(theirs.flows);
    expect(Math.abs(error.mean)).toBeLessThanOrEqual(tolerance.mean);
  });
});
