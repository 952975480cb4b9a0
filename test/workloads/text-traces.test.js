import { describe, expect, test } from "vitest";
import { parseAicb } from "../../src/formats/aicb/trace.js";
import { parseGoal } from "../../src/formats/goal/trace.js";
import { buildModel } from "../../src/simulation/model.js";
import { Shard } from "../../src/simulation/shard.js";
import { experimentOf, finish, simulate } from "../support/simulate.js";

function scenarioOf(parse, text, { hosts = 8, workload, job, ...rest } = {}) {
  const warnings = [];
  const trace = parse("trace", text, (warning) => warnings.push(warning));
  const jobs = [{ workload: { kind: "trace", path: "trace", ...workload }, ...job }];
  return [{ topology: { kind: "star", hosts }, trace, jobs, ...rest }, warnings];
}

function replay(...input) {
  const [scenario, warnings] = scenarioOf(...input);
  const run = simulate(scenario);
  expect(run.summary.status).toBe("complete");
  return { ...run, warnings, us: run.summary.jobs[0].durationUs };
}

/** At 100 Gb/s, with headers. */
const wireUs = (bytes) => (bytes / 4096) * 0.33424;
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at)).flat();

describe("GOAL", () => {
  const goal = (...ranks) =>
    `num_ranks ${ranks.length}\n${ranks.map((lines, rank) => `rank ${rank} {\n${lines.join("\n")}\n}`).join("\n")}`;
  const inRow = (...statements) =>
    statements.flatMap((text, at) => [`l${at}: ${text}`, ...(at > 0 ? [`l${at} requires l${at - 1}`] : [])]);
  const swap = (peer) =>
    times(4, (nic) =>
      [`send 409600b to ${peer}`, `recv 409600b from ${peer}`].map((op) => `${op} tag ${nic} nic ${nic}`),
    );
  const FOUR_NICS = goal(swap(1), swap(0));

  test.each(["packet", "flow"])("each nic is a host, in the %s engine", (engine) => {
    const { us, flows, summary } = replay(parseGoal, FOUR_NICS, { engine });
    expect(flows.map(({ src, dst }) => [src, dst])).toEqual(times(8, (at) => [[at, (at + 4) % 8]]));
    expect(Math.abs(us - wireUs(409_600) - 5)).toBeLessThan(1);
    expect(summary.jobs[0].step.ranks).toBe(2);
  });

  test("too few hosts are refused, unless nics share them", () => {
    expect(() => replay(parseGoal, FOUR_NICS, { hosts: 7 })).toThrow(/needs 8 hosts, and has 7: .* 4 nics.* nics/);
    const { us } = replay(parseGoal, FOUR_NICS, { hosts: 4, workload: { nics: 2 } });
    expect(Math.abs(us - 2 * wireUs(409_600) - 5)).toBeLessThan(2);
  });

  test("spare hosts are counted against the ranks and their nics", () => {
    const [scenario] = scenarioOf(parseGoal, FOUR_NICS, { hosts: 10, job: { hosts: 10 } });
    const warnings = [];
    experimentOf({ ...scenario, warn: (warning) => warnings.push(warning) });
    expect(warnings).toEqual([expect.stringMatching(/2 ranks of 4 nics each, .* first 8 of its 10/)]);
  });

  test("a send of up to 65,535 bytes ends locally, and a larger one when it has arrived", () => {
    const secondStartUs = (bytes) => {
      const text = goal(inRow(`send ${bytes}b to 1`, "send 8b to 1"), [`recv ${bytes}b from 0`, "recv 8b from 0"]);
      return replay(parseGoal, text).flows[1].start_us;
    };
    expect([secondStartUs(8), secondStartUs(65_535)]).toEqual([0, 0]);
    expect(secondStartUs(65_536)).toBeGreaterThan(wireUs(65_536) + 4);
  });

  test.each([
    [0, 100],
    [1, 10],
  ])("a send on cpu %i, beside a calc on cpu 0, starts at %i us", (cpu, startUs) => {
    const text = goal([...inRow("calc 10000 cpu 2", `send 8b to 1 cpu ${cpu}`), "calc 100000"], ["recv 8b from 0"]);
    expect(replay(parseGoal, text).flows[0].start_us).toBe(startUs);
  });

  test("a send goes before a calc that is ready with it, and a recv ends only on an idle cpu", () => {
    const reply = ["calc 100000", ...inRow("recv 8b from 0", "send 8b to 0 cpu 1")];
    const { flows } = replay(parseGoal, goal(["calc 50000", "send 8b to 1", "recv 8b from 1"], reply));
    expect(flows.map((flow) => flow.start_us)).toEqual([0, 100]);
  });

  const lateReceiver = (bytes, lateNs = 300_000) =>
    goal(inRow(`send ${bytes}b to 1`, "calc 200000"), inRow(`calc ${lateNs}`, `recv ${bytes}b from 0`));

  test.each(["packet", "flow"])("a large send waits for a late recv, in the %s engine", (engine) => {
    const { us, summary } = replay(parseGoal, lateReceiver(65_536), { engine });
    expect(us).toBe(300 + 1 + 200);
    expect(summary.jobs[0].step.criticalPath).toMatchObject({ firstRank: 1, communicationUs: 0 });
    expect(replay(parseGoal, lateReceiver(65_535), { engine }).us).toBe(300);
  });

  test("a recv that is on time costs its send nothing, even when its rank is an iteration ahead", () => {
    const { us, flows } = replay(parseGoal, lateReceiver(65_536, 1000), { workload: { iterations: 3 } });
    expect(us).toBeCloseTo(3 * (flows[0].fct_us + 200), 3);
  });

  test("the order of the lines does not decide which recv a large send waits for", () => {
    const [send, recv] = ["send 65536b to 1", "recv 65536b from 0"];
    const sender = inRow(send, "calc 200000", send);
    const receiver = inRow("calc 100000", recv, "calc 400000", recv);
    for (const ranks of [
      [sender.toReversed(), receiver],
      [sender, receiver.toReversed()],
    ]) {
      const { flows, warnings } = replay(parseGoal, goal(...ranks));
      expect([flows.map((flow) => flow.start_us), warnings]).toEqual([[0, 100 + 1 + 200], []]);
    }
  });

  test("large sends that would wait for each other end without their recv", () => {
    const side = (peer) => inRow(`send 70000b to ${peer}`, `recv 70000b from ${peer}`);
    expect(replay(parseGoal, goal(side(1), side(0))).warnings).toEqual([expect.stringContaining("deadlock: 2")]);
  });

  test("ranks whose nics lie on several leaves run alike on one engine or two", () => {
    const rank = (own) =>
      inRow(
        ...times(4, (turn) => {
          const [peer, option] = [own ^ (1 + (turn % 2)), `tag ${turn} nic ${turn % 2}`];
          const talk = [`send 70000b to ${peer} ${option}`, `recv 70000b from ${peer} ${option}`];
          return [`calc ${own * 20_000}`, ...(own < peer ? talk : talk.reverse())];
        }),
      );
    const topology = { kind: "leaf-spine", leaves: 4, spines: 2, hostsPerLeaf: 2 };
    const options = { topology, job: { placement: "spread" }, workload: { iterations: 2 } };
    const [scenario] = scenarioOf(parseGoal, goal(...[0, 1, 2, 3].map(rank)), options);
    const { text, summary } = simulate(scenario);
    const halves = [0, 1].map((half) => {
      const model = buildModel(structuredClone(experimentOf(scenario)));
      const owned = Uint8Array.from({ length: model.partitions.count }, (_, at) => Number(at % 2 === half));
      return new Shard(model, { owned });
    });
    expect([summary.status, finish(halves).text]).toEqual(["complete", text]);
  });

  test.each([
    [{ algorithm: "tree" }, /algorithm: does nothing, since this workload has no all-reduce/],
    [{ channels: 2 }, /channels: does nothing/],
    [{ queuePairs: 2 }, /queuePairs: does nothing/],
    [{ fragment: "1KB" }, /fragment: applies only to the algorithm in-network/],
    [{ dialect: "simai" }, /dialect: does not apply/],
  ])("%j cannot act, and is refused", (workload, reason) => {
    expect(() => replay(parseGoal, FOUR_NICS, { workload })).toThrow(reason);
  });
});

describe("AICB", () => {
  const fileOf = (keys, rows, tp = 1) =>
    `HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: ${tp} ${keys}\n${rows.length}\n${rows.join("\n")}`;
  /** 10 ms forward and 20 ms backward. */
  const layer = (name) => `${name} -1 10000000 NONE 0 20000000 NONE 0 0 NONE 0 0`;

  test("an all-gather in ASTRA-sim's text takes as long as one of its gathered size", () => {
    const { us } = replay(parseAicb, "MODEL\n1\nlayer -1 0 ALLGATHER 100000 0 NONE 0 0 NONE 0 0");
    const workload = { kind: "all-gather", size: 800_000 };
    expect(us).toBe(simulate({ topology: { kind: "star", hosts: 8 }, workload }).summary.durationUs);
  });

  test("one micro-batch goes down the stages and back, and each rank sends its slice", () => {
    const row = "layer -1 1000000 NONE 0 1000000 NONE 0 1000000 NONE 0 100";
    const { us, flows, warnings } = replay(parseAicb, fileOf("pp: 4 all_gpus: 8 pp_comm: 2048000", [row], 2));
    expect([flows.length, flows[0].bytes, flows[0].dst, warnings]).toEqual([12, 1_024_000, 2, []]);
    expect(us).toBeCloseTo(9000 + 6 * (wireUs(1_024_000) + 2.33), 0);
  });

  test.each([
    [4000, 4000],
    [8000, 4000],
  ])("where a layer scatters 8,000 bytes over 2 ranks, a pp_comm of %i is %i from each", (given, bytes) => {
    const text = fileOf(`pp: 2 all_gpus: 4 pp_comm: ${given}`, ["row -1 1 REDUCESCATTER 8000 1 NONE 0 1 NONE 0 0"], 2);
    const { flows } = replay(parseAicb, text);
    expect(flows.find(({ src, dst }) => src === 0 && dst === 2).bytes).toBe(bytes);
  });

  test.each([
    ["names that repeat", 4, 1, 4, times(4, () => [layer("a"), layer("b")])],
    ["rows that are alike", 3, 1, 5, times(5, (at) => layer(`batch${at}`))],
    ["interleaved layers", 4, 3, 8, times(24, () => layer("a"))],
    ["two interleaved stages", 2, 2, 3, times(6, () => [layer("a"), layer("b")])],
    ["layers of other names", 2, 2, 2, times(2, () => ["a", "b", "c", "d"].map((name, at) => `${layer(name)}${at}`))],
    ["rows that do not repeat", 2, 2, 4, [layer("a")]],
  ])("%s have the bubble (pp - 1) / (ga x vpp)", (_, pp, vpp, ga, rows) => {
    const text = fileOf(`pp: ${pp} vpp: ${vpp} ga: ${ga} all_gpus: ${pp} pp_comm: 8`, rows);
    const { us, flows, warnings } = replay(parseAicb, text);
    expect(us / (30_000 * rows.length)).toBeCloseTo(1 + (pp - 1) / (ga * vpp), 2);
    expect([flows.length, warnings.length]).toEqual([2 * ga * (pp * vpp - 1), rows.length === 1 ? 1 : 0]);
  });

  test.each([
    [1, "grad_param_comm", "optimizer1"],
    [3, "first", "last"],
  ])("with %i micro-batches, the rows %s and %s run once, outside the pipeline", (ga, first, last) => {
    const opening = `${first} -1 0 NONE 0 7000000 NONE 0 0 ALLREDUCE 1000 0`;
    const closing = `${last} -1 5000000 NONE 0 0 NONE 0 0 NONE 0 0`;
    const text = fileOf(`pp: 4 ga: ${ga} all_gpus: 8 pp_comm: 8`, [opening, ...times(ga, () => layer("a")), closing]);
    const { us, summary } = replay(parseAicb, text);
    expect(us / 1000).toBeCloseTo(30 * (ga + 3) + 7 + 5, 1);
    expect(summary.jobs[0].deliveredBytes).toBe(8 * 1000 + 2 * 2 * ga * 3 * 8);
  });

  test("rows that are divided keep their bytes, and exchange gradients once", () => {
    const row = "a -1 1000 ALLREDUCE 6000 1000 NONE 0 1000 ALLREDUCE 50000 0";
    const { flows, summary } = replay(parseAicb, fileOf("pp: 2 vpp: 2 ga: 3 all_gpus: 8 pp_comm: 0", [row], 2));
    expect(summary.jobs[0].deliveredBytes).toBe(8 * 56_000);
    expect(flows.filter(({ bytes }) => bytes === 25_000)).toHaveLength(8 * 2);
  });

  test("inference sends nothing back", () => {
    const text = fileOf("pp: 3 all_gpus: 3 mode: 1 pp_comm: 8", ["a -1 1000 NONE 0 0 NONE 0 0 NONE 0 0"]);
    expect(replay(parseAicb, text).flows.map(({ dst }) => dst)).toEqual([1, 2]);
  });
});
