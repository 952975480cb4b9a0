import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { fabricsim, shownMb, shownSeconds, typical } from "./measure.js";

const HOSTS = 256;
const CASES = [
  { name: "Up to 1 MB", scale: 1, spines: 16, schedule: "optimal" },
  { name: "Up to 1 GB", scale: 1000, spines: 16, schedule: "optimal" },
  { name: "Up to 1 MB, 2:1 taper", scale: 1, spines: 8, schedule: "optimal" },
  { name: "Up to 1 MB, `virtual-destination`", scale: 1, spines: 16, schedule: "virtual-destination" },
];

/** Every scale gets the same draws. */
function matrixCsv(scale) {
  const random = xoroshiro128plus(1);
  const row = () => Array.from({ length: HOSTS }, () => scale * uniformInt(random, 0, 1e6)).join(",");
  return `${Array.from({ length: HOSTS }, row).join("\n")}\n`;
}

/** The whole `plan` command, files included, for 256 senders and 256 other hosts on 32 leaves of RapidIO. */
export async function planner({ folder }) {
  const rows = [];
  for (const { name, scale, spines, schedule } of CASES) {
    const scenario = {
      topology: { kind: "leaf-spine", leaves: 32, spines, hostsPerLeaf: 16 },
      fabric: "rapidio",
      jobs: [{ workload: { kind: "many-to-many", senders: HOSTS, receivers: HOSTS, matrix: "sizes.csv", schedule } }],
    };
    writeFileSync(join(folder, "sizes.csv"), matrixCsv(scale));
    writeFileSync(join(folder, "exchange.json"), JSON.stringify(scenario));
    const measurements = [];
    for (let repeat = 0; repeat < 3; repeat++) {
      rmSync(join(folder, "planned"), { recursive: true, force: true });
      measurements.push(await fabricsim(["plan", "exchange.json", "--out", "planned"], folder));
    }
    const { seconds, peakMb } = typical(measurements);
    const { runs, slots, ratioToBound } = JSON.parse(readFileSync(join(folder, "planned", "plan.json"), "utf8"));
    const counts = [runs, slots].map((count) => count.toLocaleString("en-US"));
    rows.push([name, shownSeconds(seconds), shownMb(peakMb), ...counts, ratioToBound.toFixed(4)]);
  }
  return { header: ["Entries", "Seconds", "MB", "Runs", "Slots", "Slots / bound"], rows };
}
