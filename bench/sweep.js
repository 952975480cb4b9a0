import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fabricsim, shownMb, shownSeconds, typical } from "./measure.js";

const SCENARIO = {
  topology: { kind: "leaf-spine", leaves: 8, spines: 8, hostsPerLeaf: 16, uplinkRate: "200Gbps" },
  jobs: [{ workload: { kind: "poisson", sizes: "web-search", load: 0.5, duration: "8ms" } }],
  sweep: { "transport.congestion": ["dcqcn", "timely", "dctcp", "hpcc"] },
};

/** Two workers go before and after one, so that a machine whose speed drifts treats both alike. */
export async function sweepWorkers({ folder }) {
  writeFileSync(join(folder, "sweep.json"), JSON.stringify(SCENARIO));
  const measurements = { 1: [], 2: [] };
  const tables = new Set();
  for (const workers of ["2", "1", "2"]) {
    rmSync(join(folder, "swept"), { recursive: true, force: true });
    const args = ["sweep", "sweep.json", "--seeds", "3", "--workers", workers, "--out", "swept"];
    measurements[workers].push(await fabricsim(args, folder));
    tables.add(readFileSync(join(folder, "swept", "sweep.csv"), "utf8"));
  }
  if (tables.size > 1) throw new Error("sweep.csv depends on the number of workers.");
  const rows = Object.entries(measurements).map(([workers, own]) => {
    const { seconds, peakMb } = typical(own);
    return [workers, shownSeconds(seconds), shownMb(peakMb), (typical(measurements[1]).seconds / seconds).toFixed(2)];
  });
  return { header: ["Workers", "Seconds", "MB", "Times faster"], rows };
}
