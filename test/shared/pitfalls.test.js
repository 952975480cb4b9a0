// The cases of test/pitfalls that need sample files, or seconds of simulation.
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import protobuf from "protobufjs";
import { describe, expect, onTestFinished, test } from "vitest";
import { HAS_SHARED, SHARED } from "../../scripts/validation/harness.js";
import { readChakra } from "../../src/formats/chakra/trace.js";
import { star } from "../pitfalls/support.js";
import { workspace } from "../support/cli.js";
import { BALANCER_NAMES, CONTROLS } from "../support/random-scenarios.js";
import { simulate, sum } from "../support/simulate.js";

const sample = (path) => join(SHARED, "samples", path);
const LLAMA = sample("chakra/stage-llama-dp2tp2pp2");

function run(here, topology, workload) {
  here.write("s.json", { topology, jobs: [{ workload }] });
  const { status, stderr } = here.run("run", "s.json", "--out", "o", "--no-report");
  expect(status, stderr).not.toBe(2);
  return { status, stderr, summary: here.json("o/summary.json") };
}

/** A Chakra file is a row of records, each after its length. */
function recordsOf(bytes) {
  const records = [];
  for (const reader = protobuf.Reader.create(bytes); reader.pos < bytes.length; ) {
    const start = reader.pos;
    reader.bytes();
    records.push(bytes.subarray(start, reader.pos));
  }
  return records;
}

test.each([256, 512])("a ring all-reduce of %i MiB on 16 hosts at 200 Gb/s takes as long as its bytes", (mebibytes) => {
  const workload = { kind: "all-reduce", algorithm: "ring", size: `${mebibytes}MiB` };
  const { summary } = run(workspace(), star(16, { rate: "200Gbps" }), workload);
  // 20.1 and 40.3 ms.
  const leastUs = ((2 * 15) / 16) * ((mebibytes * 2 ** 20) / 25_000);
  expect(summary.durationUs).toBeGreaterThan(leastUs);
  expect(summary.durationUs).toBeLessThan(1.06 * leastUs);
});

test.each(["roce", "ultra-ethernet"].flatMap((fabric) => CONTROLS.map((congestion) => [fabric, congestion])))(
  "on %s, %s gets 100 flows to one 10G host of a 40G fat-tree under every balancer",
  (fabric, congestion) => {
    const topology = { kind: "fat-tree", k: 8, rate: "10Gbps", uplinkRate: "40Gbps" };
    const jobs = [{ hosts: 101, workload: { kind: "incast", size: 40_000 } }];
    for (const balancing of BALANCER_NAMES) {
      const { summary } = simulate({ topology, fabric, transport: { congestion, balancing }, jobs });
      expect(summary.flows.finished, balancing).toBe(100);
      expect(summary.durationUs, balancing).toBeGreaterThan((100 * 40_000 * 8) / 1e4);
      if (fabric !== "roce") continue;
      // Packets wait for milliseconds here. A timer made for a faster fabric would fire with nothing lost.
      expect(summary.packets, balancing).toMatchObject({ dropped: 0, timeouts: 0 });
    }
  },
);

describe.skipIf(!HAS_SHARED)("with the sample traces", () => {
  test("all 416 nodes of a pipeline's trace end, and its eight messages reach the links", () => {
    const here = workspace();
    const { status, summary } = run(here, star(8), {
      kind: "trace",
      path: LLAMA,
      groups: join(LLAMA, "workload.json"),
    });
    const { works } = readChakra(LLAMA, () => {}).schedule(8, {});
    const operations = here.csv("o/operations.csv").filter((row) => row.duration_us !== "");
    const collectives = operations.filter(({ kind }) => kind !== "step");
    // A rank's step ends only when all its nodes have.
    const endedNodes = sum(operations.filter(({ kind }) => kind === "step").map(({ rank }) => works[rank].count));
    expect([status, summary.status, endedNodes, collectives.length]).toEqual([0, "complete", 416, 104]);

    const passes = { "all-reduce": 2, "all-gather": 1, "reduce-scatter": 1 };
    const theirBytes = sum(collectives.map(({ kind, bytes, ranks }) => (passes[kind] * bytes * (ranks - 1)) / ranks));
    const uplinks = here.csv("o/links.csv").filter(({ to }) => to === "leaf0");
    expect(sum(uplinks.map((link) => link.payload_bytes)) - theirBytes).toBe(8_388_608);
    // The two stages are ranks 0 to 3 and 4 to 7, and only these messages pass between them.
    const between = here.csv("o/flows.csv").filter(({ src, dst }) => src < 4 !== dst < 4);
    expect(between.map(({ bytes }) => bytes)).toEqual(new Array(8).fill(8_388_608 / 8));
  });

  test("a collective that is deleted from rank 3 is named, with its group and that rank", () => {
    const here = workspace();
    for (const name of readdirSync(LLAMA)) {
      const bytes = readFileSync(join(LLAMA, name));
      const records = name.endsWith(".3.et") ? recordsOf(bytes) : [bytes];
      const victim = records.filter((record) => record.includes("pg_name"))[2];
      writeFileSync(join(here.folder, name), Buffer.concat(records.filter((record) => record !== victim)));
    }
    const { status, stderr } = run(here, star(8), { kind: "trace", path: "." });
    expect(status).toBe(3);
    expect(stderr).toMatch(/The (all-\w+|reduce-scatter) of .* in group ".+" .* cannot end: rank 3 never joins it/);
  });

  test("a long step on 64 GPUs shows its cost and progress, and Ctrl-C keeps results that are marked incomplete", async () => {
    const workload = { kind: "trace", path: sample("aicb/gpt13b-tp8-sp.txt") };
    const here = workspace({ "s.json": { topology: { kind: "rail", servers: 8 }, jobs: [{ hosts: 64, workload }] } });
    const child = here.start("run", "s.json", "--out", "o");
    onTestFinished(() => child.kill("SIGKILL"));
    let shown = "";
    child.stderr.on("data", (text) => {
      shown += text;
    });
    await expect.poll(() => shown, { timeout: 60_000 }).toMatch(/% done, at .* left/);
    expect(shown).toMatch(/About [\d,]+ data packets: roughly .*% done/s);
    child.kill("SIGINT");
    expect((await once(child, "close"))[0]).toBe(130);
    const { status, packets } = here.json("o/summary.json");
    expect([status, packets.data > 0]).toEqual(["incomplete", true]);
    expect(here.list("o")).toEqual(expect.arrayContaining(["flows.csv", "operations.csv", "report.html"]));
  });

  test.each([100, 400])("a Chakra all-reduce takes the time of its bytes at %i Gb/s", (gbps) => {
    const workload = { kind: "trace", path: sample("chakra/astra-allreduce-8") };
    const { summary } = run(workspace(), star(8, { rate: `${gbps}Gbps` }), workload);
    // Each of 14 steps sends 32 packets, the last of them again at the switch, over two cables of 1 us.
    const expectedUs = 14 * ((33 * 4178 * 8) / (gbps * 1000) + 2);
    expect(summary.durationUs / expectedUs).toBeCloseTo(1, 1);
  });

  test("an AICB workload whose tensor group has one rank is flagged as moving nothing", () => {
    const text = readFileSync(sample("aicb/simai-micro-allreduce.txt"), "utf8").replace("group: 8", "group: 1");
    const { status, stderr } = run(workspace({ "tp1.txt": text }), star(8), { kind: "trace", path: "tp1.txt" });
    expect(status).toBe(0);
    expect(stderr).toMatch(/groups of one rank, which move nothing.*0 bytes enter the network/s);
  });

  test("a real PyTorch capture is ordered by its data_deps, and its launchers are not taken for all-reduces", () => {
    const trace = readChakra(sample("chakra/pytorch-real-rank0"), () => {});
    expect(trace.facts).toMatchObject({ nodes: 3664, launchers: 14, allReduceCount: 5, broadcastCount: 2 });
    expect(trace.facts).toMatchObject({ collectives: 7, dependencies: 181_878 });
    // Following its ctrl_deps too would leave most nodes waiting for ever.
    const [{ needs, firstWaiter, waiters }] = trace.schedule(1, {}).works;
    const left = needs.slice();
    const ended = [...left.keys()].filter((row) => left[row] === 0);
    for (const row of ended) {
      for (const waiter of waiters.subarray(firstWaiter[row], firstWaiter[row + 1])) {
        if (--left[waiter] === 0) ended.push(waiter);
      }
    }
    expect(ended).toHaveLength(3664);
  });
});
