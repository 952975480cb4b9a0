import { relativeError } from "../validation/harness.js";
import { run } from "./runs.js";

const leafSpine = (leaves, spines, hostsPerLeaf) => ({ kind: "leaf-spine", leaves, spines, hostsPerLeaf });
const libra = { congestion: "libra" };
const on = (topology, transport, workload, rest) => ({ topology, transport, jobs: [{ workload }], ...rest });
const collective = (topology, transport, kind, size, more) => on(topology, transport, { kind, size, ...more });
const permutation = (transport, rest) => on(leafSpine(8, 8, 8), transport, { kind: "permutation", size: "8MB" }, rest);
const poisson = (sizes, duration) => on(leafSpine(4, 4, 4), {}, { kind: "poisson", sizes, load: 0.6, duration });
const small = leafSpine(4, 4, 4);
const link = ["leaf0", "spine1"];

const CASES = {
  "Ring all-reduce of 64 MiB, 16 hosts, `libra`": collective(small, libra, "all-reduce", "64MiB"),
  "The same by halving and doubling": collective(small, libra, "all-reduce", "64MiB", {
    algorithm: "halving-doubling",
  }),
  "The same by trees": collective(small, libra, "all-reduce", "64MiB", { algorithm: "tree" }),
  "All-gather of 64 MiB, 16 hosts, `libra`": collective(small, libra, "all-gather", "64MiB"),
  "All-to-all of 64 MiB, 16 hosts, `libra`": collective(small, libra, "all-to-all", "64MiB"),
  "All-to-all of 128 MiB at 4:1, 32 hosts, `libra`": collective(leafSpine(4, 2, 8), libra, "all-to-all", "128MiB"),
  "All-to-all of 16 MiB, 16 hosts, ECMP and DCQCN": collective(small, {}, "all-to-all", "16MiB"),
  "Permutation of 8 MB, 64 hosts, `libra`": permutation(libra),
  "The same with a link at 25%": permutation(libra, { faults: [{ link, rate: "25%" }] }),
  "The same with a link cut at 300 us": permutation(libra, { faults: [{ link, at: "300us", down: true }] }),
  "Permutation, ECMP and DCQCN": permutation({}),
  "Permutation, ECMP and HPCC": permutation({ congestion: "hpcc" }),
  "Permutation, Ultra Ethernet": permutation({}, { fabric: "ultra-ethernet" }),
  "Permutation, InfiniBand": permutation({}, { fabric: "infiniband" }),
  "Incast of 15 × 4 MB, DCQCN": collective(small, {}, "incast", "4MB"),
  "Web search at 60% load, 16 hosts, ECMP and DCQCN": poisson("web-search", "5ms"),
  "Flows of 20 KB at 60% load, likewise": poisson("20KB", "500us"),
};

const percent = (ours, theirs) => {
  const error = Math.round(1000 * relativeError(ours, theirs)) / 10;
  return `${error > 0 ? "+" : ""}${error.toFixed(1)}%`;
};

export async function tables(folder) {
  const rows = [];
  for (const [name, scenario] of Object.entries(CASES)) {
    const packet = await run(folder, scenario);
    const flow = await run(folder, { ...scenario, engine: "flow" });
    rows.push([
      name,
      ...[packet, flow].map(({ durationUs }) => durationUs.toFixed(0)),
      percent(flow.durationUs, packet.durationUs),
      ...["mean", "p99"].map((key) => percent(flow.flows.slowdown[key], packet.flows.slowdown[key])),
    ]);
  }
  const header = ["Case", "Packets (us)", "Flows (us)", "Error in job time", "In mean slowdown", "In p99 slowdown"];
  return { errors: { header, rows } };
}
