import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { fabricsim, measure, shownMb, shownSeconds, typical } from "./measure.js";

const FLAGS =
  "-strat ecmp_host -paths 1 -linkspeed 100000 -mtu 4000 -hop_latency 1 -switch_latency 0 " +
  "-queue_type lossless_input -q 1000 -pfc_thresholds 12 15 -end 100000 -seed 1";

/** The reference matrix where it is at hand, and otherwise a permutation of the same size. */
async function writeMatrix(hosts, { folder, references }) {
  const matrix = join(references, `roce_perm${hosts}_s1`, `perm${hosts}_s1.cm`);
  const file = join(folder, `perm${hosts}.cm`);
  if (existsSync(matrix)) writeFileSync(file, readFileSync(matrix));
  else if (existsSync(`${matrix}.gz`)) writeFileSync(file, gunzipSync(readFileSync(`${matrix}.gz`)));
  else {
    const topology = { kind: "fat-tree", k: Math.round(Math.cbrt(4 * hosts)) };
    const jobs = [{ workload: { kind: "permutation", size: 1 } }];
    writeFileSync(join(folder, "pairs.json"), JSON.stringify({ topology, jobs }));
    await fabricsim(["run", "pairs.json", "--out", "pairs", "--no-report"], folder);
    const rows = readFileSync(join(folder, "pairs", "flows.csv"), "utf8")
      .trim()
      .split("\n")
      .slice(1);
    const flows = rows.map((row, i) => `${row.split(",").slice(1, 3).join("->")} id ${i + 1} start 0 size 2000000\n`);
    writeFileSync(file, `Nodes ${hosts}\nConnections ${hosts}\n${flows.join("")}`);
    return { file, name: `permutation, ${hosts} hosts` };
  }
  return { file, name: `roce_perm${hosts}_s1` };
}

/** Our runs go before and after each of htsim's, so that a machine whose speed drifts treats both alike. */
export async function againstHtsim(options) {
  const { folder, htsim } = options;
  const rows = [];
  for (const { hosts, peerRuns, ownRuns } of [
    { hosts: 1024, peerRuns: 3, ownRuns: 2 },
    { hosts: 8192, peerRuns: 1, ownRuns: 1 },
  ]) {
    const { file, name } = await writeMatrix(hosts, options);
    const flags = ["-nodes", String(hosts), "-tm", file, ...FLAGS.split(" ")];
    await fabricsim(["import", "htsim", "-o", "imported.yaml", "--", ...flags], folder);
    const variants = [[name, []]];
    if (hosts === 8192) variants.push(["the same, default `roce` fabric", ["--set", "fabric=roce"]]);

    const ours = variants.map(() => []);
    const peers = [];
    for (let round = 0; round <= peerRuns; round++) {
      if (round > 0 && htsim) peers.push(await measure(htsim, flags, folder));
      for (const [variant, [, changes]] of variants.entries()) {
        for (let i = 0; i < ownRuns; i++) {
          ours[variant].push(
            await fabricsim(["run", "imported.yaml", "--out", "out", "--no-report", ...changes], folder),
          );
        }
      }
    }
    for (const [variant, [label]] of variants.entries()) {
      const own = typical(ours[variant]);
      const peer = htsim && typical(peers);
      const versus = peer
        ? [shownSeconds(peer.seconds), shownMb(peer.peakMb), (peer.seconds / own.seconds).toFixed(1)]
        : [];
      rows.push([label, shownSeconds(own.seconds), shownMb(own.peakMb), ...versus]);
    }
  }
  const header = [
    "Case",
    "fabricsim (s)",
    "fabricsim (MB)",
    ...(htsim ? ["htsim (s)", "htsim (MB)", "Times faster"] : []),
  ];
  return { header, rows };
}
