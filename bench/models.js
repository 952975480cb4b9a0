import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fabricsim, shownMb, shownSeconds, typical } from "./measure.js";

const topology = { kind: "leaf-spine", leaves: 8, spines: 8, hostsPerLeaf: 16, uplinkRate: "200Gbps" };

export function poisson(congestion, sizes, duration) {
  return { topology, transport: { congestion }, jobs: [{ workload: { kind: "poisson", sizes, load: 0.5, duration } }] };
}

/** The first is the yardstick for the cost of a packet. */
const CASES = {
  "No congestion control, web search": poisson("none", "web-search", "10ms"),
  "DCQCN, web search": poisson("dcqcn", "web-search", "10ms"),
  "HPCC, web search": poisson("hpcc", "web-search", "10ms"),
  "DCQCN, web search, five times as long": poisson("dcqcn", "web-search", "50ms"),
  "DCQCN, a million flows of 4 KB": poisson("dcqcn", "4KB", "5.01ms"),
};

export async function models({ folder }) {
  const rows = [];
  let yardstick;
  for (const [name, scenario] of Object.entries(CASES)) {
    writeFileSync(join(folder, "case.json"), JSON.stringify(scenario));
    const runs = [];
    for (let i = 0; i < 3; i++) runs.push(await fabricsim(["run", "case.json", "--out", "out", "--no-report"], folder));
    const { seconds, peakMb } = typical(runs);
    const { flows, packets } = JSON.parse(readFileSync(join(folder, "out", "summary.json"), "utf8"));
    const cost = seconds / packets.data;
    yardstick ??= cost;
    const counts = [flows.total, packets.data, Math.round(1e-3 / cost) * 1000].map((count) =>
      count.toLocaleString("en"),
    );
    rows.push([
      name,
      counts[0],
      counts[1],
      shownSeconds(seconds),
      shownMb(peakMb),
      counts[2],
      (cost / yardstick).toFixed(2),
    ]);
  }
  return {
    header: ["Case", "Flows", "Data packets", "Seconds", "MB", "Packets a second", "Relative cost of a packet"],
    rows,
  };
}
