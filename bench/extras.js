import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fabricsim, shownMb, shownSeconds, typical } from "./measure.js";
import { poisson } from "./models.js";

/** Runs the two in turn, so that a machine whose speed drifts treats both alike. */
async function compare(name, folder, rounds, plain, changed) {
  const runs = { plain: [], changed: [] };
  for (let round = 0; round < rounds; round++) {
    const order = Object.entries({ plain, changed });
    for (const [out, args] of round % 2 ? order.reverse() : order)
      runs[out].push(await fabricsim(["run", ...args, "--out", out], folder));
  }
  const [a, b] = ["plain", "changed"].map((out) => readFileSync(join(folder, out, "flows.csv"), "utf8"));
  if (a !== b) throw new Error(`${name} changed flows.csv`);
  const [without, withIt] = [typical(runs.plain), typical(runs.changed)];
  return [
    name,
    shownSeconds(without.seconds),
    shownSeconds(withIt.seconds),
    (withIt.seconds / without.seconds).toFixed(2),
    shownMb(withIt.peakMb),
  ];
}

/** What the report and plug-ins cost. */
export async function extras({ folder }) {
  const large = {
    topology: { kind: "fat-tree", k: 32 },
    fabric: { mtu: 4000, pfc: { kind: "static", pauseAbove: 60_000, resumeBelow: 48_000 }, ecn: "off" },
    transport: { congestion: "none" },
    jobs: [{ workload: { kind: "permutation", size: "2MB" } }],
  };
  writeFileSync(join(folder, "large.json"), JSON.stringify(large));
  const report = await compare("The report", folder, 4, ["large.json", "--no-report"], ["large.json"]);
  report[0] += ` on the 8,192-host permutation (${(statSync(join(folder, "changed", "report.html")).size / 1e6).toFixed(2)} MB)`;

  const rows = [report];
  for (const name of ["dcqcn", "hpcc"]) {
    const source = readFileSync(new URL(`../src/congestion/${name}.ts`, import.meta.url), "utf8");
    writeFileSync(join(folder, "copy.ts"), source.replace('"./api.js"', '"fabricsim"'));
    writeFileSync(join(folder, "case.json"), JSON.stringify(poisson(name, "web-search", "10ms")));
    const args = ["case.json", "--no-report"];
    rows.push(
      await compare(`A plug-in copy of \`${name}\`, web search`, folder, 7, args, [
        ...args,
        "--set",
        "transport.congestion=./copy.ts",
      ]),
    );
  }
  return { header: ["Case", "Without (s)", "With (s)", "Ratio", "With (MB)"], rows };
}
