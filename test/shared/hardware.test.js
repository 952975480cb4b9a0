import { describe, test } from "vitest";
import { compareWithHardware, HARDWARE_CASES } from "../../scripts/validation/hardware.js";
import { HAS_SHARED } from "../../scripts/validation/harness.js";
import { compareWithInfiniBand, INFINIBAND_CASES } from "../../scripts/validation/infiniband.js";
import { expectAsRecorded } from "./recorded.js";

describe.skipIf(!HAS_SHARED)("default framing", () => {
  test.each(HARDWARE_CASES)("a long flow at $rate with MTU $mtu has the bandwidth measured on $name", async (link) => {
    expectAsRecorded("hardware", await compareWithHardware(link));
  });
});

describe.skipIf(!HAS_SHARED)("the default infiniband fabric", () => {
  test.each(INFINIBAND_CASES)("keeps its distance from what two clusters measured at $name", async (size) => {
    expectAsRecorded("infiniband", await compareWithInfiniBand(size));
  });
});
