import { describe, expect, test } from "vitest";
import { HAS_SHARED } from "../../scripts/validation/harness.js";
import { compareWithLibra, LIBRA_CASES } from "../../scripts/validation/ns3-libra.js";
import { expectAsRecorded } from "./recorded.js";

const EXPECTED_WARNING = /takes paths in turn|selects LIBRA after the paper's design/;

describe.skipIf(!HAS_SHARED)("imported experiments of LIBRA's simulator", () => {
  test("the reference cases are found", () => {
    expect(LIBRA_CASES.length).toBeGreaterThanOrEqual(20);
  });

  test.each(LIBRA_CASES)("%s finishes, and agrees where the mechanism is the same", async (name) => {
    const result = await compareWithLibra(name);
    const { flows, ours, warnings } = result;
    expect(warnings.filter((warning) => !EXPECTED_WARNING.test(warning))).toEqual([]);
    expect(ours.flows).toBe(flows);
    expectAsRecorded("ns3-libra", result);
  });
});
