import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { CLI, fabricsim, measure, shownMb, shownSeconds, typical } from "./measure.js";

const COMMON_FLAGS = "-linkspeed 100000 -hop_latency 1 -switch_latency 0 -end 100000 -seed 1";

const PROGRAMS = {
  roce: {
    flags: "-strat ecmp_host -paths 1 -mtu 4000 -queue_type lossless_input -q 1000 -pfc_thresholds 12 15",
    sizes: [
      { hosts: 1024, peerRuns: 3, ownRuns: 2 },
      { hosts: 8192, peerRuns: 1, ownRuns: 1 },
    ],
  },
  uec: {
    flags: "-sender_cc_only -sender_cc_algo nscc -load_balancing_algo mixed -paths 64 -mtu 4150",
    sizes: [
      { hosts: 1024, peerRuns: 3, ownRuns: 2 },
      { hosts: 8192, peerRuns: 1, ownRuns: 1 },
    ],
  },
};

const SCHEMES = {
  LIBRA: { transport: { congestion: "libra" } },
  "ECMP and DCQCN": { transport: { congestion: "dcqcn", balancing: "ecmp" } },
  "REPS and NSCC": { fabric: "ultra-ethernet", transport: { congestion: "nscc", balancing: "reps", ackEvery: 0 } },
};

/** A module that makes Node write the processor time of all its threads to `cpu.json` as it exits. */
const CPU_METER = `import { writeFileSync } from "node:fs";
process.on("exit", () => writeFileSync("cpu.json", JSON.stringify(process.cpuUsage())));`;

/** The reference matrix where it is at hand, and otherwise a permutation of the same size. */
async function writeMatrix(program, hosts, { folder, references }) {
  const matrix = join(references, "htsim", `${program}_perm${hosts}_s1`, `perm${hosts}_s1.cm`);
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
  return { file, name: `${program}_perm${hosts}_s1` };
}

/** Our runs go before and after each of htsim's, so that a machine whose speed drifts treats both alike. */
export async function againstHtsim(program, options) {
  const { folder } = options;
  const htsim = options.programs[program];
  const rows = [];
  for (const { hosts, peerRuns, ownRuns } of PROGRAMS[program].sizes) {
    const { file, name } = await writeMatrix(program, hosts, options);
    const flags = ["-nodes", String(hosts), "-tm", file, ...`${PROGRAMS[program].flags} ${COMMON_FLAGS}`.split(" ")];
    await fabricsim(["import", "htsim", "-o", "imported.yaml", "--", ...flags], folder);
    const variants = [[name, []]];
    if (hosts === 8192 && program === "roce")
      variants.push(["the same, default `roce` fabric", ["--set", "fabric=roce"]]);

    const ours = variants.map(() => []);
    const peers = [];
    for (let round = 0; round <= peerRuns; round++) {
      if (round > 0 && htsim) peers.push(await measure(htsim, flags, folder));
      for (const [variant, [, changes]] of variants.entries()) {
        for (let i = 0; i < ownRuns; i++) {
          rmSync(join(folder, "out"), { recursive: true, force: true });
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

/** LIBRA and its rivals take turns on the permutation that htsim_uec runs. */
export async function libraAndRivals(options) {
  const { folder } = options;
  const { file } = await writeMatrix("uec", 1024, options);
  const shared = { topology: { kind: "fat-tree", k: 16 }, jobs: [{ workload: { kind: "flows", path: file } }] };
  const read = (...path) => JSON.parse(readFileSync(join(folder, ...path), "utf8"));
  writeFileSync(join(folder, "cpu.mjs"), CPU_METER);
  const args = ["--import", "./cpu.mjs", CLI, "run", "scheme.json", "--out", "out", "--no-report", "--threads", "1"];
  const schemes = Object.entries(SCHEMES).map(([name, settings]) => ({ name, settings, runs: [] }));
  for (let round = 0; round < 3; round++) {
    for (const { settings, runs } of schemes) {
      writeFileSync(join(folder, "scheme.json"), JSON.stringify({ ...shared, ...settings }));
      const { peakMb } = await measure(process.execPath, args, folder);
      const { user, system } = read("cpu.json");
      runs.push({ seconds: (user + system) / 1e6, peakMb, fctUs: read("out", "summary.json").flows.fctUs });
    }
  }
  const rows = schemes.map(({ name, runs }) => {
    const { seconds, peakMb } = typical(runs);
    const { max, mean } = runs[0].fctUs;
    return [name, max.toFixed(1), mean.toFixed(1), shownSeconds(seconds), shownMb(peakMb)];
  });
  return { header: ["Scheme", "Longest FCT (us)", "Mean FCT (us)", "CPU time (s)", "MB"], rows };
}
