import { expect, test } from "vitest";
import { InputError } from "../../src/base/settings/errors.js";
import { importFlags } from "./htsim-helpers.js";

const importRoce = (line) => importFlags(line, { program: "roce" });

test("a fat tree", () => {
  const { text, ...scenario } = importFlags(
    "-nodes 16 -tm 16.cm -strat ecmp_host -paths 1 -linkspeed 400000 -mtu 2000 -hop_latency 0.5 -switch_latency 0.25 " +
      "-queue_type lossless_input -q 100 -pfc_thresholds 20 30 -end 5000 -seed 4",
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
      transport: { congestion: { kind: "dcqcn", cnpInterval: "50us", gain: 1 / 256, notifyBy: "cnp" } },
      jobs: [{ workload: { startUnit: "us" } }],
    },
  ],
  [
    "-tm 16.cm -failed 1",
    { fabric: { mtu: "4000B" }, faults: [{ link: ["core0", "spine0"], rate: "25Gbps", oneWay: true }] },
  ],
  [
    "-tm 16.cm -strat ecmp_ar -out_of_order -q 100",
    // A twentieth of 400 KB, at 100 Gb/s.
    { transport: { recovery: "selective", balancing: { kind: "adaptive", step: "1.6us" } } },
  ],
])("%j", (line, expected) => {
  expect(importRoce(line)).toMatchObject(expected);
});

test.each([
  ["-tm 16.cm", "-mtu is not given, so it is 9000"],
  ["-mtu 4000 -tm 16.cm -paths 64", "-paths 64 has no effect, here or in htsim_roce"],
  ["-mtu 4000 -tm 16.cm -conns 1", "-conns 1 has no effect"],
  ["-mtu 4000 -tm 16.cm -o log.dat", "-o log.dat is not used: htsim's logs are not written"],
  ["-mtu 4000 -tm cut.cm", "Those links are down and routes avoid them, where htsim_roce ignores them"],
])("%s gets a warning", (line, message) => {
  expect(importRoce(line).warnings).toEqual([expect.stringContaining(message)]);
});

test.each([
  ["-tm late.cm", /Broadcom's htsim_roce ignores.*--start-unit/],
  ["-tm 16.cm -strat ecmp_ar", "-strat ecmp_ar is not modelled"],
  ["-tm 16.cm -strat ecmp_host_ar 50", "-strat ecmp_host_ar 50 is not modelled"],
  ["-tm 16.cm -queue_type composite", "-queue_type composite is not modelled. Give lossless_input."],
  ["-tm 16.cm -start_delta 5", "-start_delta 5 is not modelled"],
  ["-tm 16.cm -nic_burst 4", "-nic_burst 4 is not modelled"],
  ["-tm 16.cm -linkspeeds 5", '"-linkspeeds 5" is not a known flag of htsim_roce. Did you mean'],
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
  ["-tm 16.cm -sender_cc_only", "-sender_cc_only belongs to htsim_uec, but --program roce to htsim_roce"],
  ["./htsim_ndp -tm 16.cm", "is another of htsim's programs"],
])("%s is refused", (line, message) => {
  expect(() => importRoce(line)).toThrow(InputError);
  expect(() => importRoce(line)).toThrow(message);
});

test.each([
  ["/opt/htsim/htsim_uec -tm 16.cm -strat ecmp_host", "ultra-ethernet", []],
  ["./htsim_roce -tm 16.cm -mtu 4000", "roce", []],
  ["-tm 16.cm -sender_cc_only", "ultra-ethernet", []],
  ["-tm 16.cm -strat ecmp_host_ecn", "ultra-ethernet", []],
  ["-tm 16.cm -mtu 4000 -queue_type lossless_input", "roce", []],
  ["-tm 16.cm", "ultra-ethernet", [/htsim_uec is assumed.* --program roce or uec/]],
  ["-tm 16.cm -mtu 4000 -strat ecmp_host -paths 1", "roce", [/htsim_roce is assumed.* --program roce or uec/]],
])("%s is for the %s fabric", (line, kind, warnings) => {
  expect(importFlags(line)).toMatchObject({
    fabric: { kind },
    warnings: warnings.map((pattern) => expect.stringMatching(pattern)),
  });
});

test("flags of both programs are refused", () => {
  expect(() => importFlags("-tm 16.cm -pfc_thresholds 12 15 -cwnd 5")).toThrow(
    "-cwnd 5 belongs to htsim_uec, but -pfc_thresholds 12 15 to htsim_roce",
  );
});
