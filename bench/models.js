import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fabricsim, shownMb, shownSeconds, typical } from "./measure.js";

const topology = { kind: "leaf-spine", leaves: 8, spines: 8, hostsPerLeaf: 16, uplinkRate: "200Gbps" };

export function poisson(congestion, sizes, duration) {
  return { topology, transport: { congestion }, jobs: [{ workload: { kind: "poisson", sizes, load: 0.5, duration } }] };
}

const incast = (congestion) => ({
  topology,
  transport: { congestion },
  jobs: [{ workload: { kind: "incast", size: "32MB" } }],
});

/** The first is the yardstick for the cost of a packet. */
const CASES = {
  "No congestion control, web search": poisson("none", "web-search", "10ms"),
  "DCQCN, web search": poisson("dcqcn", "web-search", "10ms"),
  "HPCC, web search": poisson("hpcc", "web-search", "10ms"),
  "RoCC, web search": poisson("rocc", "web-search", "10ms"),
  "FACC, web search": poisson("facc", "web-search", "10ms"),
  "DCQCN, incast": incast("dcqcn"),
  "FACC, incast": incast("facc"),
  "DCQCN, web search, five times as long": poisson("dcqcn", "web-search", "50ms"),
  "DCQCN, a million flows of 4 KB": poisson("dcqcn", "4KB", "5.01ms"),
};

export const models = ({ folder }) => costTable(CASES, folder);

/** The cases take turns, so that a machine whose speed drifts treats all alike. */
export async function costTable(scenarios, folder) {
  const cases = Object.entries(scenarios).map(([name, scenario]) => ({ name, scenario, runs: [] }));
  for (let round = 0; round < 3; round++) {
    for (const one of cases) {
      writeFileSync(join(folder, "case.json"), JSON.stringify(one.scenario));
      one.runs.push(await fabricsim(["run", "case.json", "--out", "out", "--no-report"], folder));
      one.summary = JSON.parse(readFileSync(join(folder, "out", "summary.json"), "utf8"));
    }
  }
  const costOf = ({ runs, summary }) => typical(runs).seconds / summary.packets.data;
  const count = (value) => value.toLocaleString("en");
  return {
    header: ["Case", "Flows", "Data packets", "Seconds", "MB", "Packets a second", "Relative cost of a packet"],
    rows: cases.map((one) => [
      one.name,
      count(one.summary.flows.total),
      count(one.summary.packets.data),
      shownSeconds(typical(one.runs).seconds),
      shownMb(typical(one.runs).peakMb),
      count(Math.round(1e-3 / costOf(one)) * 1000),
      (costOf(one) / costOf(cases[0])).toFixed(2),
    ]),
  };
}
