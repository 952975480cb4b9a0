import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { HAS_SHARED, SHARED } from "../scripts/validation/harness.js";
import { fabricsim, shownMb, shownSeconds } from "./measure.js";

const on = (topology, workload, congestion = "libra") => ({
  topology,
  transport: { congestion },
  jobs: [{ workload }],
});
const leafSpine = (spines) => ({ kind: "leaf-spine", leaves: 4, spines, hostsPerLeaf: 16 });
const ring = (size) => on({ kind: "fat-tree", k: 8 }, { kind: "all-reduce", size });
const gpt = (congestion) =>
  on(
    { kind: "rail", servers: 128, gpusPerServer: 8 },
    { kind: "trace", path: join(SHARED, "samples/aicb/gpt175b-tp8.txt") },
    congestion,
  );

/** `packets` is what the packet engine runs beside it: the same, or less of it where that would take minutes. */
const CASES = [
  { name: "Ring all-reduce of 64 MiB, 128 hosts", scenario: ring("64MiB"), packets: "same" },
  { name: "Ring all-reduce of 4 GiB, 128 hosts", scenario: ring("4GiB"), packets: "scaled" },
  {
    name: "All-to-all of 128 MiB at 4:1, 64 hosts",
    scenario: on(leafSpine(4), { kind: "all-to-all", size: "128MiB" }),
    packets: "same",
  },
  {
    name: "All-to-all of 64 MiB, 64 hosts, ECMP and DCQCN",
    scenario: on(leafSpine(16), { kind: "all-to-all", size: "64MiB" }, "dcqcn"),
    packets: "same",
  },
  {
    name: "The same, 128 hosts",
    scenario: on({ ...leafSpine(16), leaves: 8 }, { kind: "all-to-all", size: "64MiB" }, "dcqcn"),
    packets: "same",
  },
  ...(HAS_SHARED
    ? [
        { name: "GPT-175B step, 1,024 GPUs", scenario: gpt("libra") },
        { name: "The same, ECMP and DCQCN", scenario: gpt("dcqcn") },
      ]
    : []),
];

/** Whole runs on one thread, with all result files. A `scaled` case takes the cost of a packet from the one before. */
export async function flowEngine({ folder }) {
  const time = async (scenario, engine) => {
    writeFileSync(join(folder, "case.json"), JSON.stringify(scenario));
    const cost = await fabricsim(["run", "case.json", "--out", "out", "--engine", engine, "--threads", "1"], folder);
    return { ...cost, ...JSON.parse(readFileSync(join(folder, "out", "summary.json"), "utf8")) };
  };
  const rows = [];
  let secondsPerPacket;
  for (const { name, scenario, packets } of CASES) {
    const flow = await time(scenario, "flow");
    let beside = ["-", "-", "-"];
    if (packets === "same") {
      const { seconds, durationUs } = await time(scenario, "packet");
      // The flow engine's time stands for the start-up and the result files, which do not grow with the size.
      secondsPerPacket = (seconds - flow.seconds) / flow.packets.data;
      const error = `${(100 * (flow.durationUs / durationUs - 1)).toFixed(1)}%`;
      beside = [shownSeconds(seconds), (seconds / flow.seconds).toFixed(1), error];
    } else if (packets === "scaled") {
      const seconds = secondsPerPacket * flow.packets.data;
      beside = [`${shownSeconds(seconds)}, extrapolated`, (seconds / flow.seconds).toFixed(0), "-"];
    }
    rows.push([
      name,
      flow.flows.total.toLocaleString("en"),
      shownSeconds(flow.seconds),
      shownMb(flow.peakMb),
      ...beside,
    ]);
  }
  return {
    header: ["Case", "Messages", "Flow engine (s)", "MB", "Packet engine (s)", "Times faster", "Error in job time"],
    rows,
  };
}
