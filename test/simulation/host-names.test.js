import { expect, test } from "vitest";
import { expandHostList } from "../../src/base/settings/host-list.js";
import { readTopologyFile } from "../../src/formats/topology-file.js";
import { generateTopology } from "../../src/topology/generators/registry.js";
import { HostNames } from "../../src/topology/host-names.js";
import { save } from "../formats/helpers.js";
import { BLOCKS } from "../formats/machine-samples.js";

const real = new HostNames(readTopologyFile(save(BLOCKS), () => {}).topology);
const star = new HostNames(generateTopology({ kind: "star", hosts: 16, rate: "1Gbps", delay: "1us" }));

test.each([
  ["c[008-010]", "c008 c009 c010"],
  ["n[9-10,2],login", "n9 n10 n2 login"],
  ["r[1-2]n[0,5].ib", "r1n0.ib r1n5.ib r2n0.ib r2n5.ib"],
  ["a, b[1 - 2, 4],", "a b1 b2 b4"],
])("expands %s", (list, names) => expect(expandHostList(list, Error).join(" ")).toBe(names));

test.each([
  ["gpu01", [0, 1]],
  ["GPU[01-01],store", [0, 1, 3]],
  ["gpu01/mlx5_[0-1]", [1, 0]],
  ["gpu01 mlx5_0", [1]],
  ["store.example.org/HCA-1", [3]],
  ["0xfedcba9876543210", [1]],
  ["fedc:ba98:7654:3221", [0]],
  ["H-0000000000000c40", [3]],
  ["[0-1],3", [0, 1, 3]],
])("%s selects %j", (name, hosts) => expect(real.hostsAt(name, [])).toEqual(hosts));

test("a switch is found by GUID, but is no host", () => {
  expect(real.nodeAt("0xb00", [])).toBe(6);
  expect(() => real.hostsAt("0xb00", [])).toThrow(/is the switch Core-1/);
});

test("where one host is needed, an ambiguous name is refused", () => {
  expect(() => real.hostAt("gpu01", [])).toThrow(/2 adapters.*gpu01\/mlx5_1, gpu01\/mlx5_0/);
  expect(() => real.hostsAt(Number("0xfedcba9876543210"), [])).toThrow(/in quotes/);
});

test("ranges serve on a generated topology, within a limit", () => {
  expect(star.hostsAt("host[0-2,12]", [])).toEqual([0, 1, 2, 12]);
  expect(() => star.hostsAt("host[15-16]", ["hosts"])).toThrow(/^hosts: no host is named "host16"/);
  expect(() => star.hostsAt("host[0-99999999999]", [])).toThrow(/limit/);
});
