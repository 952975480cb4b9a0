import { expect, test } from "vitest";
import { BUILT_IN } from "../../src/simulation/algorithms.js";
import { buildModel } from "../../src/simulation/model.js";
import { checkScenario } from "../../src/simulation/scenario.js";
import { doubtsAbout } from "../../src/simulation/warnings.js";
import { experimentOf } from "../support/simulate.js";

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

test("settings that undo an algorithm are doubted, and ordinary ones are not", () => {
  const doubts = (changes) => doubtsAbout(buildModel(experimentOf({ ...base, ...changes })), BUILT_IN);
  expect(doubts({ transport: { congestion: "libra", nackInterval: "5us" } })).toEqual([
    "transport.nackInterval has no effect with selective repeat.",
  ]);
  const recorded = checkScenario(base).fabric;
  expect(doubts({ fabric: recorded, transport: { congestion: "dctcp" } })).toEqual([expect.stringContaining("ECN")]);
  expect(doubts({ transport: { pacing: false } })).toEqual([expect.stringContaining("no effect")]);
  expect(doubts({ fabric: recorded, transport: { congestion: "hpcc", pacing: false } })).toEqual([]);
});
