import { describe, expect, test } from "vitest";
import { compareWithHardware, HARDWARE_CASES } from "../../scripts/validation/hardware.js";
import { HAS_SHARED } from "../../scripts/validation/harness.js";

describe.skipIf(!HAS_SHARED)("default framing", () => {
  test.each(HARDWARE_CASES)("a long flow at $rate with MTU $mtu has the bandwidth measured on $name", async (link) => {
    const { error, tolerance } = await compareWithHardware(link);
    expect(Math.abs(error.mean)).toBeLessThanOrEqual(tolerance.mean);
  });
});
