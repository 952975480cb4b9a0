import { describe, expect, test } from "vitest";
import { compareWithHardware, HARDWARE_CASES } from "../../scripts/validation/hardware.js";
import { HAS_SHARED } from "../../scripts/validation/harness.js";
import { compareWithInfiniBand, INFINIBAND_CASES } from "../../scripts/validation/infiniband.js";

describe.skipIf(!HAS_SHARED)("default framing", () => {
  test.each(HARDWARE_CASES)("a long flow at $rate with MTU $mtu has the bandwidth measured on $name", async (link) => {
    const { error, tolerance } = await compareWithHardware(link);
    expect(Math.abs(error.mean)).toBeLessThanOrEqual(tolerance.mean);
  });
});

describe.skipIf(!HAS_SHARED)("the default infiniband fabric", () => {
  const judged = INFINIBAND_CASES.filter(({ bytes }) => bytes === 8 || bytes >= 256 * 1024);
  test.each(judged)("has the latency and bandwidth that two clusters measured at $name", async (size) => {
    const { error, tolerance } = await compareWithInfiniBand(size);
    expect(Math.abs(error.latency)).toBeLessThanOrEqual(tolerance.latency);
    if (size.bytes > 8) expect(Math.abs(error.bw)).toBeLessThanOrEqual(tolerance.bw);
  });
});
