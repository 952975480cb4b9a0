import { describe, expect, test } from "vitest";
import { HAS_SHARED } from "../../scripts/validation/harness.js";
import { compareWithNs3, NS3_CASES } from "../../scripts/validation/ns3.js";
import { expectAsRecorded } from "./recorded.js";

describe.skipIf(!HAS_SHARED)("imported ns-3 experiments", () => {
  test("the reference cases are found", () => {
    expect(NS3_CASES.length).toBeGreaterThanOrEqual(30);
  });

  test.each(NS3_CASES)("%s has the peer's slowdowns", async (name) => {
    const result = await compareWithNs3(name);
    const { ours, warnings } = result;
    expect(warnings).toEqual([]);
    expect(ours.otherStandalones).toBe(0);
    expectAsRecorded("ns3", result);
  });
});
