import { describe, expect, test } from "vitest";
import { HAS_SHARED } from "../../scripts/validation/harness.js";
import { compareWithLibra, LIBRA_CASES } from "../../scripts/validation/ns3-libra.js";

const EXPECTED_WARNING = /takes paths in turn|selects LIBRA after the paper's design/;

describe.skipIf(!HAS_SHARED)("imported experiments of LIBRA's simulator", () => {
  test("the reference cases are found", () => {
    expect(LIBRA_CASES.length).toBeGreaterThanOrEqual(20);
  });

  test.each(LIBRA_CASES)("%s finishes, and agrees where the mechanism is the same", async (name) => {
    const { flows, ours, error, tolerance, warnings } = await compareWithLibra(name);
    expect(warnings.filter((warning) => !EXPECTED_WARNING.test(warning))).toEqual([]);
    expect(ours.flows).toBe(flows);
    for (const [key, most] of Object.entries(tolerance)) expect(Math.abs(error[key])).toBeLessThanOrEqual(most);
  });
});
