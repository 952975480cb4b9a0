import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { importHtsim } from "../../src/cli/import.js";
import { InputError } from "../../src/settings/errors.js";
import { TOPO } from "../formats/helpers.js";
import { folderOf, imported } from "./helpers.js";

const matrix = (hosts, start = 0) => `Nodes ${hosts}\nConnections 1\n0->5 start ${start} size 2000000\n`;

const FILES = {
  "16.cm": matrix(16),
  "12.cm": matrix(12),
  "32.cm": matrix(32),
  "late.cm": matrix(16, 40),
  "packed.cm.gz": gzipSync(matrix(16)),
  "12.topo": TOPO,
  "flows.csv": "src,dst,size\n0,1,1000\n",
};

function importFlags(line) {
  const folder = folderOf(FILES);
  const flags = line.split(" ").map((word) => (/\.(cm|topo|csv)$/.test(word) ? join(folder, word) : word));
  return imported(folder, (options) => importHtsim(flags, options));
}

test("a fat tree", () => {
  const { text, ...scenario } = importFlags(
    "-nodes 16 -tm 16.cm -strat ecmp_host -paths 1 -linkspeed 400000 -mtu 2000 -hop_latency 0.5 -switch_latency 0.25 " +
      "-queue_type lossless_input -q 100 -pfc_thresholds 20 30 -end 5000 -seed 4 -o log.dat -log sink",
  );
  expect(scenario).toEqual({
    warnings: [],
    seed: 4,
    topology: { kind: "fat-tree", k: 4, rate: "400Gbps", delay: "500ns" },
    fabric: {
      kind: "roce",
      mtu: "2000B",
      framing: { header: "64B", minPayload: "2000B", ack: "64B", pause: "0B" },
      switchDelay: "250ns",
      pfc: { kind: "static", pauseAbove: "60KB", resumeBelow: "40KB" },
      ecn: "off",
    },
    transport: { congestion: "none", balancing: "ecmp", ackPriority: "data", timeout: "never" },
    jobs: [{ name: "flows", workload: { kind: "flows", path: "16.cm", startUnit: "ignored" } }],
    stop: "5ms",
  });
  expect(text).toMatch(/^# Imported from an htsim/);
});

test.each([
  ["-tm 32.cm -tiers 2", { topology: { kind: "leaf-spine", leaves: 8, spines: 4, hostsPerLeaf: 4 } }],
  [
    "-tm 16.cm",
    { seed: 13, stop: "1ms", fabric: { mtu: "9000B", pfc: { pauseAbove: "135KB", resumeBelow: "108KB" } } },
  ],
  ["-tm 12.cm -topo 12.topo", { topology: { kind: "file", path: "12.topo" }, transport: { congestion: "none" } }],
  ["-tm 12.cm -topo 12.topo -linkspeed 25000", { transport: { congestion: { kind: "none", rate: "25Gbps" } } }],
  ["-tm packed.cm", { jobs: [{ workload: { path: "packed.cm.gz" } }] }],
  ["./htsim_roce -tm 16.cm -seed 1 -seed 2\r", { seed: 2 }],
  [
    "-tm late.cm -dcqcn 10",
    {
      fabric: { mtu: "4000B", ecn: { kmin: "40KB", kmax: "40KB" } },
      transport: { congestion: { kind: "dcqcn", cnpInterval: "50us" } },
      jobs: [{ workload: { startUnit: "us" } }],
    },
  ],
])("%j", (line, expected) => {
  expect(importFlags(line)).toMatchObject(expected);
});

test.each([
  ["-tm 16.cm", "-mtu is not given, so it is 9000"],
  ["-mtu 4000 -tm late.cm", "has start times. They are ignored, as in Broadcom's"],
  ["-mtu 4000 -tm 16.cm -strat ecmp_ar", "-strat ecmp_ar is not modelled"],
  ["-mtu 4000 -tm 16.cm -strat ecmp_host_ar 50", "-strat ecmp_host_ar 50 is not modelled"],
  ["-mtu 4000 -tm 16.cm -queue_type composite", "-queue_type composite is not modelled"],
  ["-mtu 4000 -tm 16.cm -start_delta 5", "-start_delta 5 is not modelled"],
  ["-mtu 4000 -tm 16.cm -failed 2", "-failed 2 is not modelled"],
  ["-mtu 4000 -tm 16.cm -linkspeeds 5", '"-linkspeeds 5" is not a flag of htsim_roce, and is not used. Did you mean'],
])("%s gets a warning", (line, message) => {
  expect(importFlags(line).warnings).toEqual([expect.stringContaining(message)]);
});

test.each([
  ["-nodes 16", "-tm is missing"],
  ["-tm none.cm", "There is no such file"],
  ["-tm flows.csv", "is not an htsim matrix"],
  ["-tm 16.cm -nodes 128", /-nodes 128 does not fit .* Nodes 16/],
  ["-tm 32.cm", "cannot have 32 hosts. Give -nodes 16 or 54"],
  ["-tm 16.cm -topo 12.topo", "has 12 hosts, but the matrix says Nodes 16"],
  ["-tm 16.cm -mtu 4k", "-mtu 4k is not allowed. Expected a whole number from 16"],
  ["-tm 16.cm -hop_latency -1", "-hop_latency -1 is not allowed"],
  ["-tm 16.cm -pfc_thresholds 12", '-pfc_thresholds takes two values, but has "12"'],
  ["-tm 16.cm -pfc_thresholds 15 12", "Expected the low threshold first"],
  ["-tm 16.cm -strat ecmp_hots", 'Did you mean "ecmp_host"?'],
  ["-tm 16.cm -sender_cc_only", "-sender_cc_only belongs to htsim's Ultra Ethernet program"],
  ["./htsim_ndp -tm 16.cm", "is another of htsim's programs"],
])("%s is refused", (line, message) => {
  expect(() => importFlags(line)).toThrow(InputError);
  expect(() => importFlags(line)).toThrow(message);
});
