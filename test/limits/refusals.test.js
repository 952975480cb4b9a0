import { readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LIMITS } from "../../src/base/settings/limits.js";
import { PLAN_LIMITS } from "../../src/workloads/exchange/planner/pairs.js";
import { workspace } from "../support/cli.js";
import { runCapped } from "./capped.js";

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const star = (hosts) => ({ kind: "star", hosts });
const workload = { kind: "incast", size: 100 };
const SMALL = { topology: star(4), jobs: [{ workload }] };
const sharing = (count, own) => times(count, () => ({ hosts: "all", workload: own }));

/** The refusal must come within the cap on the heap, and within 10 s of CPU time. */
function expectRefused(scenario, message, args = ["run", "s.yaml"], prepare = () => {}) {
  const place = workspace({ "s.yaml": scenario, "flows.csv": "" });
  prepare(place);
  const { status, stderr } = runCapped(place, "ulimit -t 10", args);
  expect(stderr).toMatch(message);
  expect(stderr).toMatch(/^error: [^\n]{1,300}\n$/);
  expect(status).toBe(2);
  expect(place.list(".")).toEqual(["flows.csv", "s.yaml"]);
}

test.each([
  ["hosts", { topology: { kind: "fat-tree", k: 262_144 } }, /s.yaml:1: topology: .* hosts; the limit is 262,144/],
  ["a range", { jobs: [{ hosts: "h[0-999][0-999][0-999]", workload }] }, /more names than the limit of 262,144/],
  ["jobs times hosts", { topology: star(5000), jobs: sharing(1000, workload) }, /jobs.838.hosts: .* 4,194,304 hosts/],
  [
    "the flows of two jobs",
    { jobs: sharing(2, { kind: "poisson", sizes: 50, load: 1, duration: "45ms" }) },
    /jobs.1.workload: makes about 45,000,000 flows, beside 45,000,000 .* 50,000,000/,
  ],
  [
    "the pairs of many exchanges",
    { topology: star(2048), jobs: sharing(12, { kind: "many-to-many", size: 1, schedule: "shift" }) },
    /jobs.11.workload: makes about 4,192,256 flows/,
  ],
  [
    "faults times cables",
    {
      topology: { kind: "leaf-spine", leaves: 2, spines: 1, hostsPerLeaf: 2, parallelLinks: 1000 },
      faults: times(300, () => ({ link: ["leaf0", "spine0"], down: true })),
    },
    /faults.200.link: .* 200,000 cables/,
  ],
])("past the limit on %s, a scenario is refused", (_, changes, message) => {
  expectRefused({ ...SMALL, ...changes }, message);
});

test("a file past its limit is not read", () => {
  const scenario = { ...SMALL, jobs: [{ workload: { kind: "flows", path: "flows.csv" } }] };
  const grow = ({ folder }) => truncateSync(join(folder, "flows.csv"), LIMITS.fileBytes + 1);
  expectRefused(scenario, /flows.csv: .* limit of 500MB/, undefined, grow);
});

const hundred = times(100, String).join();

test.each([
  ["an item far past a list's end", ["run", "s.yaml", "--set", "jobs.999999999.x=1"], /Its items are 0 to 0/],
  ["seeds", ["sweep", "s.yaml", "--seeds", "99999999999"], /at most 100,000/],
  ["axes", ["sweep", "s.yaml", ...[..."abcd"].flatMap((key) => ["--vary", `${key}=${hundred}`])], /at most 100,000/],
])("flags are refused for %s", (_, args, message) => {
  expectRefused(SMALL, message, args);
});

test("docs/limits.md states every limit on a count", () => {
  const page = readFileSync(new URL("../../docs/limits.md", import.meta.url), "utf8");
  const numbers = page.match(/10\^\d+|\d[\d,]*\d|\d/g);
  const stated = numbers.map((text) => Number(text.replaceAll(",", "").replace("10^", "1e")));
  const counts = Object.entries({ ...LIMITS, ...PLAN_LIMITS }).filter(([key]) => !/(Bytes|Bps|Ps)$/.test(key));
  expect(counts.filter(([, count]) => !stated.includes(count))).toEqual([]);
});

const TEXT = "topology: { kind: star, hosts: 4 }\njobs: [{ workload: { kind: incast, size: 100 } }]\n";
const doubling = times(30, (level) => `  a${level + 1}: &a${level + 1} [*a${level}, *a${level}]\n`).join("");

test.each([
  ["deep lists", `stop:\n  ${"- ".repeat(10_000)}1`, /s.yaml:4: .* nested more deeply than the limit of 64/],
  ["megabytes of brackets", `stop: ${"[".repeat(9e6)}`, /s.yaml:3: .* limit of 500,000 keys and values/],
  ["an alias of itself", "stop: &a [*a]", /s.yaml:3: The alias "a" is inside its own anchor/],
  ["aliases of aliases", `sweep:\n  a0: &a0 [x, x]\n${doubling}`, /aliases expanded, .* limit of 500,000/],
])("YAML is refused for %s", (_, text, message) => {
  expectRefused(TEXT + text, message);
});

test("so is a setting's path that is nested too deeply", () => {
  expectRefused(SMALL, /more keys than the limit of 64/, ["run", "s.yaml", "--set", `${"a.".repeat(50_000)}x=1`]);
});
