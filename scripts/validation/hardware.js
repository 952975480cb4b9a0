import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { inScratchFolder, readFields, readTable, relativeError, runScenario, SHARED } from "./harness.js";

/** The measurements do not state their MTU, so each has the one that fits. */
export const HARDWARE_CASES = [
  { name: "AlaSKA", file: "osu-alaska-roce25-bw.txt", rate: "25Gbps", mtu: 4096 },
  { name: "CSD3", file: "osu-csd3-roce50-bw.txt", rate: "50Gbps", mtu: 1024 },
];

/** osu_bw times 64 messages sent back to back. */
const MESSAGES = 64;

/** One long flow with default settings, against osu_bw at its largest message size. Rates are in MB/s. */
export function compareWithHardware({ name, file, rate, mtu }) {
  const [messageBytes, theirs] = readFields(join(SHARED, "samples/measurements", file))
    .at(-1)
    .map(Number);
  const scenario = {
    topology: { kind: "star", hosts: 2, rate },
    fabric: { mtu },
    jobs: [{ workload: { kind: "flows", list: [{ src: 0, dst: 1, size: MESSAGES * messageBytes }] } }],
  };
  return inScratchFolder(async (folder) => {
    writeFileSync(join(folder, "scenario.yaml"), JSON.stringify(scenario));
    const [flow] = readTable(join(await runScenario(folder), "flows.csv"));
    const ours = flow.bytes / flow.fct_us;
    const error = { mean: relativeError(ours, theirs) };
    return { name, rate, mtu, ours, theirs, error, tolerance: { mean: 0.01 }, fitted: ["mean"] };
  });
}
