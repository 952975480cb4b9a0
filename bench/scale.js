import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fabricsim, shownMb, shownSeconds, typical } from "./measure.js";

const permutation = (k, size = "2MB") => ({
  topology: { kind: "fat-tree", k },
  jobs: [{ workload: { kind: "permutation", size } }],
});

/** The last case does all the set-up of the one before and writes as many rows, but moves almost nothing. */
const CASES = [
  { name: "1,024 hosts", scenario: permutation(16), threads: 1, rounds: 3 },
  { name: "8,192 hosts", scenario: permutation(32), threads: 1, rounds: 2 },
  { name: "8,192 hosts, two threads", scenario: permutation(32), threads: 2, rounds: 2 },
  { name: "65,536 hosts", scenario: permutation(64), threads: 1, rounds: 1 },
  { name: "65,536 hosts, flows of one byte", scenario: permutation(64, 1), threads: 1, rounds: 1 },
];

export async function scale({ folder }) {
  const cases = CASES.map((one) => ({ ...one, runs: [] }));
  for (let round = 0; round < 3; round++) {
    for (const [index, one] of [...cases.entries()].filter(([, { rounds }]) => round < rounds)) {
      writeFileSync(join(folder, "case.json"), JSON.stringify(one.scenario));
      const args = ["run", "case.json", "--out", `out${index}`, "--no-report", "--threads", String(one.threads)];
      one.runs.push(await fabricsim(args, folder));
      one.packets = JSON.parse(readFileSync(join(folder, `out${index}`, "summary.json"), "utf8")).packets.data;
    }
  }
  for (const name of readdirSync(join(folder, "out1"))) {
    const [one, two] = ["out1", "out2"].map((out) => readFileSync(join(folder, out, name)));
    if (!one.equals(two)) throw new Error(`${name} differs between one thread and two.`);
  }
  const costOf = ({ runs, packets }) => typical(runs).seconds / packets;
  return {
    header: ["Case", "Data packets", "Seconds", "MB", "Relative cost of a packet"],
    rows: cases.map((one) => [
      one.name,
      one.packets.toLocaleString("en"),
      shownSeconds(typical(one.runs).seconds),
      shownMb(typical(one.runs).peakMb),
      one === cases.at(-1) ? "" : (costOf(one) / costOf(cases[1])).toFixed(2),
    ]),
  };
}
