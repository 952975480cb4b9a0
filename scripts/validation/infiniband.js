import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { checkScenario, simulate } from "../../dist/index.js";
import { inScratchFolder, readFields, relativeError, SHARED } from "./harness.js";

const CLUSTERS = ["alaska", "csd3"];
/** osu_bw posts this many messages, and then waits for a reply. */
const WINDOW = 64;

/** The sizes from 1 byte to 4 MiB that the benchmarks measure. */
export const INFINIBAND_CASES = Array.from({ length: 23 }, (_, power) => ({
  name: `${2 ** power} B`,
  bytes: 2 ** power,
}));

function measured(cluster, test, bytes) {
  const rows = readFields(join(SHARED, "samples/measurements", `osu-${cluster}-ib100-${test}.txt`));
  return Number(rows.find(([size]) => Number(size) === bytes)[1]);
}

/** The time until rank 0, having posted `count` messages, has rank 1's reply to them all. */
function roundTripUs(bytes, count, replyBytes) {
  const ids = Array.from({ length: count }, (_, id) => `l${id}`);
  const goal = [
    "num_ranks 2",
    "rank 0 {",
    ...ids.map((id) => `${id}: send ${bytes}b to 1 tag 0`),
    `back: recv ${replyBytes}b from 1 tag 1`,
    "}",
    "rank 1 {",
    ...ids.map((id) => `${id}: recv ${bytes}b from 0 tag 0`),
    `back: send ${replyBytes}b to 0 tag 1`,
    ...ids.map((id) => `back requires ${id}`),
    "}",
  ];
  return inScratchFolder(async (folder) => {
    writeFileSync(join(folder, "osu.goal"), `${goal.join("\n")}\n`);
    const jobs = [{ workload: { kind: "trace", path: "osu.goal" } }];
    const scenario = await checkScenario(
      { topology: { kind: "star", hosts: 2 }, fabric: "infiniband", jobs },
      { folder },
    );
    const run = await simulate(scenario, { report: false });
    return run.operations().find(({ rank }) => rank === 0).durationUs;
  });
}

/** osu_latency and osu_bw with default settings, against both clusters. Times are in us, and rates in MB/s. */
export async function compareWithInfiniBand({ name, bytes }) {
  const ours = {
    latency: (await roundTripUs(bytes, 1, bytes)) / 2,
    bw: (WINDOW * bytes) / (await roundTripUs(bytes, WINDOW, 4)),
  };
  const theirs = {};
  const error = {};
  for (const test of Object.keys(ours)) {
    theirs[test] = CLUSTERS.map((cluster) => measured(cluster, test, bytes));
    const errors = theirs[test].map((value) => relativeError(ours[test], value));
    error[test] = errors.reduce((a, b) => (Math.abs(b) > Math.abs(a) ? b : a));
  }
  // The host's times were fitted to these curves. Only the bandwidth of large messages does not rest on them.
  const isLarge = bytes >= 256 * 1024;
  const tolerance = isLarge ? { latency: 0.1, bw: 0.1 } : bytes === 8 ? { latency: 0.3 } : {};
  return { name, ours, theirs, error, tolerance, fitted: isLarge ? ["latency"] : ["latency", "bw"] };
}
