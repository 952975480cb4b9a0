import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { HAS_SHARED, SHARED } from "../../scripts/validation/harness.js";
import { workspace } from "../support/cli.js";
import { CONTROLS } from "../support/random-scenarios.js";

const sample = (path) => join(SHARED, "samples", path);
const trace = (path, more) => ({ kind: "trace", path: sample(path), ...more });
const LEAVES = { kind: "leaf-spine", leaves: 8, spines: 4, hostsPerLeaf: 16 };

function run(scenario, here = workspace({})) {
  here.write("s.json", { topology: LEAVES, ...scenario });
  const { status, stderr } = here.run("run", "s.json", "--out", "o", "--no-report");
  return { status, stderr, summary: status === 2 ? undefined : here.json("o/summary.json"), here };
}

const INCOMPLETE_OR_LARGER = /pytorch-real-rank0|9216gpu/;
const SAMPLES = HAS_SHARED
  ? ["chakra", "goal", "aicb", "msccl"]
      .flatMap((format) => readdirSync(sample(format)).map((name) => `${format}/${name}`))
      .filter((path) => !INCOMPLETE_OR_LARGER.test(path) && !/LICEN[CS]E|README/i.test(path))
  : [];

describe.skipIf(!HAS_SHARED)("replayed traces", () => {
  test.each(SAMPLES)("%s runs to its end", (path) => {
    const scale = /^aicb/.test(path) ? 1e-4 : /stage|resnet/.test(path) ? 0.01 : 1;
    const hosts = /gpt|micro-alltoall/.test(path) ? 16 : "free";
    const { status, summary } = run({ jobs: [{ hosts, workload: trace(path, { scale }) }] });
    expect([status, summary.flows.finished > 0]).toEqual([0, true]);
  });

  test.each([...CONTROLS.map((congestion) => ({ transport: { congestion } })), { fabric: "ultra-ethernet" }])(
    "Chakra, GOAL and Poisson traffic run together under %j",
    (settings) => {
      const jobs = [
        { placement: "spread", workload: trace("chakra/artifacts-groups-16") },
        { placement: "spread", workload: trace("goal/htsim-storage-financial-10.goal") },
        { hosts: "all", workload: { kind: "poisson", load: 0.2, duration: "300us" } },
      ];
      const { status, summary } = run({ ...settings, jobs });
      expect(status).toBe(0);
      expect(summary.jobs.slice(0, 2).map((job) => job.deliveredBytes)).toEqual([32 * 1.5 * 2 ** 20, 20_344_245]);
    },
  );
});
