import { expect, test } from "vitest";
import { checkScenario } from "../../src/simulation/scenario.js";

const base = { topology: { kind: "star", hosts: 4 }, jobs: [{ workload: { kind: "incast", size: 1 } }] };

test("checking a checked scenario changes nothing", () => {
  const jobs = [...base.jobs, { name: 7, transport: { congestion: "DCTCP" }, workload: base.jobs[0].workload }];
  const scenario = checkScenario({ ...base, jobs, fabric: { pfc: false, ecn: { pmax: 0.5 } }, stop: null });
  expect(JSON.stringify(checkScenario(scenario))).toBe(JSON.stringify(scenario));
  expect(scenario.jobs.map((job) => job.name)).toEqual(["job0", "7"]);
});

test("a setting comes from the user, else from the algorithm, else from the fabric", () => {
  const ecnOf = (changes) => checkScenario({ ...base, ...changes }).fabric.ecn;
  expect(ecnOf({})).toMatchObject({ kmin: "32us", kmax: "128us", pmax: 0.2 });
  expect(ecnOf({ transport: { congestion: "dctcp" } })).toMatchObject({ kmin: "24us", kmax: "24us", pmax: 1 });
  expect(ecnOf({ transport: { congestion: "dctcp" }, fabric: { ecn: { kmax: "1MB" } } })).toMatchObject({
    kmin: "24us",
    kmax: "1MB",
  });
  const { fabric, jobs } = checkScenario({ ...base, jobs: [{ ...base.jobs[0], transport: { congestion: "dctcp" } }] });
  expect([fabric.ecn.pmax, jobs[0].transport.ecn.pmax]).toEqual([0.2, 1]);
});

test("a job's parameters without a kind belong to the scenario's algorithm", () => {
  const jobs = [{ ...base.jobs[0], transport: { congestion: { window: "2bdp" } } }];
  const scenario = checkScenario({ ...base, jobs, transport: { congestion: { kind: "hpcc", maxStage: 3 } } });
  expect(scenario.jobs[0].transport.congestion).toMatchObject({ kind: "hpcc", maxStage: 3, window: "2bdp" });
});

const STAR = { topology: { kind: "star", hosts: 2 }, jobs: [{ workload: { kind: "incast", size: 1 } }] };

test("a job's key that is undefined is the same as no key", () => {
  const transport = { congestion: undefined, ackEvery: undefined, pacing: false };
  const { jobs } = checkScenario({ ...STAR, jobs: [{ ...STAR.jobs[0], transport }] });
  expect(Object.values(jobs[0].transport)).not.toContain(undefined);
  expect(jobs[0].transport.pacing).toBe(false);
});

test("a share may be a percentage", () => {
  const withLoss = (loss) => checkScenario({ ...STAR, fabric: { loss } });
  expect(withLoss("0.1%")).toEqual(withLoss(0.001));
  expect(() => withLoss("101%")).toThrow(/"101%" is not allowed. Expected a number from 0 to 1, or a percentage/);
});

test("a later format is refused as such, whatever its keys", () => {
  expect(() => checkScenario({ ...STAR, formatVersion: 2, novelty: 1 })).toThrow(/later fabricsim/);
});

test("a program's value that is not plain data is refused like any other", () => {
  const circle = [];
  circle.push(circle);
  expect(() => checkScenario({ ...STAR, seed: 1n })).toThrow(/^seed: 1n is not allowed/);
  expect(() => checkScenario({ ...STAR, stop: circle })).toThrow(/^stop: a value that is not plain data/);
});

test("a misspelt key kind is named as the cause, and not as missing", () => {
  const checking = (topology) => () => checkScenario({ ...base, topology });
  expect(checking({ Kind: "star", hosts: 4 })).toThrow('topology.Kind: unknown key "Kind". Did you mean "kind"?');
  expect(checking({ hosts: 4, knd: "star" })).toThrow('unknown key "knd". Did you mean "kind"?');
  expect(checking({ type: "star", hosts: 4 })).toThrow(
    /unknown key "type"\..* the key kind, with one of the kinds star/,
  );
  expect(checking({ hosts: 4 })).toThrow("topology.kind: is missing");
});
