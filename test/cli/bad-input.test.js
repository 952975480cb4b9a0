import { expect, test } from "vitest";
import { workspace } from "../support/cli.js";
import { sampled } from "../support/size.js";

const GOOD = `topology:
  kind: star
  hosts: 4
  delay: 1us
transport:
  congestion: dcqcn
jobs:
  - name: a
    workload:
      kind: flows
      list:
        - { src: 0, dst: 1, size: 1KB }
        - { src: 2, dst: 3, size: 2KB }
`;

function expectRefused(files, args, ...parts) {
  const here = workspace(files);
  const { status, stdout, stderr } = here.run(...args);
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).not.toMatch(/^\s+at /m);
  for (const part of parts) expect(stderr).toContain(part);
  expect(here.list(".")).toEqual(Object.keys(files).sort());
  return stderr;
}

test.each(
  sampled(4, [
    ["a misspelt key", "hosts: 4", "hots: 4", ["s.yaml:3:", '"hots"', 'Did you mean "hosts"?']],
    ["a misspelt section", "transport:", "transprot:", ["s.yaml:5:", 'Did you mean "transport"?']],
    ["a misspelt kind", "dcqcn", "dcqnc", ["s.yaml:6:", '"dcqnc"', "hpcc", 'Did you mean "dcqcn"?']],
    ["a misspelt parameter", "dcqcn", "{ kind: dcqcn, gian: 1 }", ["s.yaml:6:", 'Did you mean "gain"?']],
    ["a parameter out of range", "dcqcn", "{ kind: dcqcn, gain: 2 }", ["s.yaml:6:", "2 is not allowed", "from 0 to 1"]],
    ["a missing unit", "1us", "5", ["s.yaml:4:", "5 is not allowed", "unit (ps, ns, us, ms or s)"]],
    ["a missing key", "  hosts: 4\n", "", ["s.yaml:1:", "topology.hosts: is missing"]],
    ["a negative size", "2KB", "-2KB", ["s.yaml:13:", '"-2KB"', "whole bytes"]],
    ["a host out of range", "dst: 3", "dst: 4", ["s.yaml:13:", "host 4 is out of range", "0 to 3"]],
    ["a switch as a host", "dst: 3", "dst: leaf0", ["s.yaml:13:", "is the switch leaf0"]],
    ["a flow to its own host", "dst: 3", "dst: 2", ["s.yaml:13:", "both host 2"]],
    ["too many hosts for a job", "name: a", "hosts: 5", ["s.yaml:8:", "4 of the 4 hosts are free"]],
    ["a key given twice", "delay: 1us", "hosts: 5", ["s.yaml:4:", "unique"]],
    ["broken YAML", "2KB }", "2KB", ["s.yaml:1", "not valid YAML"]],
    ["a later format", "transport:", "formatVersion: 2\ntransport:", ["s.yaml:5:", "later fabricsim"]],
    [
      "a buffer without room for headroom",
      "transport:",
      "fabric: { buffer: 10KB }\ntransport:",
      ["s.yaml:5:", "leaf0 needs"],
    ],
    [
      "thresholds the wrong way round",
      "transport:",
      "fabric: { ecn: { kmax: 1KB } }\ntransport:",
      ["s.yaml:5:", "400KB and 1KB"],
    ],
    ["a fabric past the limit", "star\n  hosts: 4", "fat-tree\n  k: 4096", ["s.yaml:1:", "the limit is 262,144"]],
  ]),
)("%s gets one located message", (_, good, bad, parts) => {
  const message = expectRefused({ "s.yaml": GOOD.replace(good, bad) }, ["run", "s.yaml"], ...parts);
  expect(message.trim().split("\n")).toHaveLength(1);
});

test("a fault in another file names that file's line", () => {
  const files = {
    "s.yaml": "topology: { kind: file, path: t.txt }\njobs: [{ workload: { kind: flows, path: f.csv } }]",
    "t.txt": "4 1 2\n3\n0 3 100Gbps 1us 0\n1 3 100Gbps 1us 0\n",
    "f.csv": "src,dst,size\n0,1,5\n0,2,5\n",
  };
  expectRefused(files, ["run", "s.yaml"], "f.csv:3:", "host2 is unreachable from host0");
  expectRefused(
    { ...files, "f.csv": "src,dst,size\n0,9,5\n" },
    ["run", "s.yaml"],
    "f.csv:2:",
    "host 9 is out of range",
  );
  expectRefused({ "s.yaml": files["s.yaml"] }, ["run", "s.yaml"], "s.yaml:1:", "there is no file");
});

test.each(
  sampled(4, [
    [
      ["run", "s.yaml", "--set", "topology.rate=100"],
      ["--set topology.rate=100:", "such as 100Gbps"],
    ],
    [
      ["run", "s.yaml", "--set", "fabrik.mtu=1000"],
      ["--set fabrik.mtu=1000:", 'Did you mean "fabric"?'],
    ],
    [
      ["run", "s.yaml", "--set", "jobs.3.name=x"],
      ["no item", "0 to 0"],
    ],
    [["run", "s.yaml", "--set", "seed"], ["Expected PATH=VALUE"]],
    [
      ["run", "s.yaml", "--set", "jobs.0.workload={kind: poisson, load: 1, sizes: 1, duration: 1s}"],
      ["the limit for all jobs"],
    ],
    [
      ["run", "s.yaml", "--seed", "x"],
      ["--seed:", "whole number"],
    ],
    [
      ["run", "s.yaml", "--sed", "1"],
      ["Did you mean", "--seed"],
    ],
    [
      ["run", "s.yaml", "--out", "s.yaml/results"],
      ["s.yaml/results:", "cannot be written"],
    ],
    [
      ["run", "nowhere.yaml"],
      ["nowhere.yaml:", "no such file"],
    ],
    [["run", "incsat"], ['Did you mean "incast"?']],
    [["run", "s.yaml", "--set", "topology.rate="], ["Expected PATH=VALUE"]],
    [["run", "s.yaml", "--seed", ""], ["--seed:"]],
    [["walk"], ["unknown command"]],
  ]),
)("%j is refused", (args, parts) => {
  expectRefused({ "s.yaml": GOOD }, args, ...parts);
});

test("a scenario saved with a byte-order mark and CRLF is the same scenario", () => {
  const here = workspace({ "a.yaml": GOOD, "b.yaml": `\ufeff${GOOD.replaceAll("\n", " \r\n")}` });
  for (const name of ["a", "b"]) here.run("run", `${name}.yaml`);
  expect(here.contents("results/b")).toEqual(here.contents("results/a"));
});
