import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import protobuf from "protobufjs";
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

  test("a pipeline's eight messages reach the links", () => {
    const { summary, here } = run({ jobs: [{ workload: trace("chakra/stage-llama-dp2tp2pp2", { scale: 1 / 64 }) }] });
    const share = { "all-reduce": 2, "all-gather": 1, "reduce-scatter": 1 };
    const collectives = here.csv("o/operations.csv").filter(({ kind }) => kind !== "step");
    const theirs = collectives.reduce(
      (sum, { kind, bytes, ranks }) => sum + (share[kind] * bytes * (ranks - 1)) / ranks,
      0,
    );
    expect([collectives.length, summary.jobs[0].deliveredBytes - theirs]).toEqual([104, 8_388_608 / 64]);
  });

  test("a collective that is deleted from one rank is named, with its group and that rank", () => {
    const here = workspace({});
    const folder = join(here.folder, "trace");
    cpSync(sample("chakra/stage-llama-dp2tp2pp2"), folder, { recursive: true });
    const file = join(
      folder,
      readdirSync(folder).find((name) => name.endsWith(".3.et")),
    );
    const bytes = readFileSync(file);
    const records = [];
    for (const reader = protobuf.Reader.create(bytes); reader.pos < bytes.length; ) {
      const start = reader.pos;
      reader.bytes();
      records.push(bytes.subarray(start, reader.pos));
    }
    const victim = records.filter((record) => record.includes("pg_name"))[2];
    rmSync(file);
    writeFileSync(file, Buffer.concat(records.filter((record) => record !== victim)));
    const { status, stderr } = run({ jobs: [{ workload: { kind: "trace", path: "trace", scale: 0.01 } }] }, here);
    expect(status).toBe(3);
    expect(stderr).toMatch(/The (all-\w+|reduce-scatter) of .* in group ".+" .* cannot end: rank 3 never joins it/);
  });

  test("a trace's time follows the links' rate", () => {
    const [slowUs, fastUs] = ["100Gbps", "400Gbps"].map(
      (rate) =>
        run({ topology: { kind: "star", hosts: 8, rate }, jobs: [{ workload: trace("chakra/astra-allreduce-8") }] })
          .summary.durationUs,
    );
    expect(slowUs).toBeGreaterThan(2 * fastUs);
  });

  test("collectives on groups of one rank are flagged", () => {
    const here = workspace({
      "tp1.txt": readFileSync(sample("aicb/simai-micro-allreduce.txt"), "utf8").replace("group: 8", "group: 1"),
    });
    const { status, stderr } = run({ jobs: [{ workload: { kind: "trace", path: "tp1.txt" } }] }, here);
    expect(status).toBe(0);
    expect(stderr).toMatch(/groups of one rank, which move nothing[\s\S]*0 bytes enter the network/);
  });
});
