// Compares the built command line with ns-3, htsim and hardware, and rewrites the tables of docs/validation.md.
// Given the name of a table, it rewrites only that.
// Given another word, it runs only the cases whose name holds it, and leaves the page alone.
import { join } from "node:path";
import { replaceTable } from "./doc-table.js";
import { compareWithHardware, HARDWARE_CASES } from "./validation/hardware.js";
import { HAS_SHARED, ROOT, SHARED } from "./validation/harness.js";
import { compareWithHtsim, HTSIM_CASES } from "./validation/htsim.js";
import { compareWithInfiniBand, INFINIBAND_CASES } from "./validation/infiniband.js";
import { compareWithNs3, NS3_CASES } from "./validation/ns3.js";
import { compareWithLibra, LIBRA_CASES } from "./validation/ns3-libra.js";

const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;

function signed(share, digits = 1) {
  const size = percent(Math.abs(share), digits);
  return size === percent(0, digits) ? size : `${share < 0 ? "-" : "+"}${size}`;
}

const SUITES = {
  ns3: {
    cases: NS3_CASES,
    compare: compareWithNs3,
    columns: ["Case", "Flows", "Mean", "ns-3", "Error", "p99", "ns-3", "Error", "Error per flow", "Pauses", "ns-3"],
    row: ({ name, flows, ours, theirs, error }) => [
      name,
      flows,
      ...["mean", "p99"].flatMap((key) => [ours[key].toFixed(3), theirs[key].toFixed(3), signed(error[key])]),
      percent(ours.flowError),
      ours.pauses,
      theirs.pauses,
    ],
  },
  "ns3-libra": {
    cases: LIBRA_CASES,
    compare: compareWithLibra,
    columns: ["Case", "Longest FCT (us)", "ns-3", "Change", "Mean FCT (us)", "ns-3", "Change", "Differs in"],
    row: ({ name, ours, theirs, error, differs = "" }) => [
      name,
      ...["longest", "mean"].flatMap((key) => [
        ours[key].toFixed(1),
        ...(theirs.flows > 0 ? [theirs[key].toFixed(1), signed(error[key])] : ["crashes", ""]),
      ]),
      differs,
    ],
  },
  htsim: {
    cases: HTSIM_CASES,
    compare: (name) => compareWithHtsim(name, [2, 3, 4, 5]),
    columns: ["Case", "Hosts", "Flows", "Mean FCT (us)", "htsim", "Error", "Allowed", "Over five seeds"],
    row: ({ name, hosts, ours, theirs, error, tolerance, seedMeansUs: means }) => [
      name,
      hosts,
      ours.flows,
      ours.meanUs.toFixed(3),
      theirs.meanUs.toFixed(3),
      signed(error.mean),
      percent(tolerance.mean),
      means.length > 1 ? `${Math.min(...means).toFixed(1)} to ${Math.max(...means).toFixed(1)}` : "",
    ],
  },
  infiniband: {
    cases: INFINIBAND_CASES,
    compare: compareWithInfiniBand,
    columns: [
      "Message",
      "Latency (us)",
      "AlaSKA",
      "CSD3",
      "Worse error",
      "Bandwidth (MB/s)",
      "AlaSKA",
      "CSD3",
      "Worse error",
    ],
    row: ({ name, ours, theirs, error }) => [
      name,
      ...Object.entries({ latency: 2, bw: 0 }).flatMap(([key, digits]) => [
        ...[ours[key], ...theirs[key]].map((value) => value.toFixed(digits)),
        signed(error[key], 0),
      ]),
    ],
  },
  hardware: {
    cases: HARDWARE_CASES,
    compare: compareWithHardware,
    columns: ["Cluster", "Link", "MTU", "Simulated (MB/s)", "Measured (MB/s)", "Error"],
    row: ({ name, rate, mtu, ours, theirs, error }) => [
      name,
      rate,
      mtu,
      ours.toFixed(1),
      theirs.toFixed(1),
      signed(error.mean, 2),
    ],
  },
};

if (!HAS_SHARED) {
  console.error(`The reference results are not in ${SHARED}: see docs/validation.md.`);
  process.exit(2);
}

const [word = ""] = process.argv.slice(2);
let compared = 0;
for (const [marker, { cases, compare, columns, row }] of Object.entries(SUITES)) {
  const header = [...columns, "Passes"];
  const rows = [];
  const isWhole = word === "" || word === marker;
  for (const item of cases.filter((candidate) => isWhole || (candidate.name ?? candidate).includes(word))) {
    const result = await compare(item);
    const holds = Object.entries(result.tolerance).every(([key, most]) => Math.abs(result.error[key]) <= most);
    if (!holds) process.exitCode = 1;
    if (rows.length === 0) console.log(`\n${header.join(" | ")}`);
    rows.push([...row(result), Object.keys(result.tolerance).length === 0 ? "no limit" : holds ? "yes" : "NO"]);
    console.log(rows.at(-1).join(" | "));
    compared++;
  }
  if (isWhole) replaceTable(join(ROOT, "docs/validation.md"), marker, header, rows);
}
if (compared === 0) {
  console.error(`No case has "${word}" in its name.`);
  process.exitCode = 2;
}
