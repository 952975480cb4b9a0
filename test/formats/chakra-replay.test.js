import { describe, expect, test } from "vitest";
import { RandomStream } from "../../src/base/random.js";
import { LastUses } from "../../src/formats/chakra/last-uses.js";
import { terminalSummary } from "../../src/summary/terminal-summary.js";
import { simulate } from "../support/simulate.js";
import { collective, compute, read, saveTrace } from "./chakra-helpers.js";

const BYTES = 500_000;

function run(ranks, { hosts = ranks.length, job, others, ...workload } = {}) {
  const trace = read(saveTrace(ranks, others));
  const jobs = [{ ...job, workload: { kind: "trace", path: "t", ...workload } }];
  return simulate({ topology: { kind: "star", hosts }, jobs, trace });
}
const timeOf = (nodes, options) => run([nodes, nodes], options).summary.durationUs;
const kindsOf = (nodes) => run([nodes, nodes]).summary.findings.map(({ kind }) => kind);
const TRANSFER_US = timeOf([collective(1, { comm_size: BYTES })]);

const tensor = (storage, offset = 0, length = 100) => `[9, ${storage}, ${offset}, ${length}, 4, 'cuda:0']`;
const gemm = (us, more) => ({ type: 4, us, stream: 7, ...more });
const allReduce = (more) => ({ type: 7, comm_type: 0, comm_size: BYTES, stream: 20, ...more });
const onCpu = (name, inputs, outputs) => ({ cpu: { name, inputs, outputs } });

/** As the PyTorch converter writes it: a chain of CPU calls, and each kernel behind only its own launcher. */
function program(steps, kernelId = (at) => 2 * at + 2) {
  return steps.flatMap(({ cpu, ...kernel }, at) => [
    compute(2 * at + 1, { us: 0, is_cpu_op: true, tid: 1, after: at > 0 ? [2 * at - 1] : [], ...cpu }),
    ...(cpu ? [] : [{ id: kernelId(at), is_cpu_op: false, after: [2 * at + 1], ...kernel }]),
  ]);
}

describe("streams", () => {
  test.each([
    ["stream", {}, undefined],
    ["stream, whatever the kernels' ids", {}, (at) => 100 - at],
    ["tid, as in early traces", { stream: undefined, tid: 7 }, undefined],
  ])("kernels of one %s run in order", (_, place, kernelId) => {
    const steps = [gemm(50, place), allReduce({ stream: 7, ...place }), gemm(70, place)];
    expect(timeOf(program(steps, kernelId))).toBeCloseTo(120 + TRANSFER_US, 1);
  });

  test("a launching thread is not taken for a stream", () => {
    const place = { stream: undefined, tid: 1 };
    expect(timeOf(program([allReduce(place), gemm(200, place)]))).toBe(200);
  });

  test("streams compute side by side, unless one reads what another wrote", () => {
    const reads = (stream) => gemm(30, { stream, inputs: `[${tensor(1)}]` });
    expect(timeOf(program([reads(7), reads(8)]))).toBe(30);
    expect(timeOf(program([gemm(20, { outputs: `[${tensor(1)}]` }), reads(8)]))).toBe(50);
  });

  test("a transfer waits for every stream that still reads its buffer", () => {
    const inputs = `[${tensor(1)}]`;
    const steps = [gemm(200, { inputs }), gemm(10, { stream: 8, inputs }), allReduce({ inputs })];
    expect(timeOf(program(steps))).toBeCloseTo(200 + TRANSFER_US, 1);
  });

  test("the last uses of overlapping slices are those of a table of every byte", () => {
    const random = new RandomStream("slices");
    const uses = new LastUses();
    const tables = [0, 1, 2].map(() => new Array(300).fill(-1));
    for (let turn = 0; turn < 1000; turn++) {
      const [from, stream] = [random.below(270), random.below(tables.length)];
      const extent = { storage: "1", from, to: from + 1 + random.below(30) };
      const latest = tables.map((table) => Math.max(...table.slice(from, extent.to))).filter((last) => last >= 0);
      expect(new Set(uses.of(extent))).toEqual(new Set(latest));
      uses.set(extent, stream, turn);
      tables[stream].fill(turn, from, extent.to);
    }
  });

  test.each([
    ["the same bytes", tensor(1, 199, 1), 50 + TRANSFER_US + 200],
    ["other bytes of the storage", tensor(1, 200), 250],
    ["another storage", tensor(2, 100), 250],
  ])("a transfer follows the kernel that fills it, and holds up only a user of its bytes: %s", (_, used, us) => {
    const steps = [
      gemm(50, { outputs: `[${tensor(1, 0, 300)}]` }),
      allReduce({ inputs: `[[${tensor(1, 100)}]]` }),
      gemm(200, { inputs: `[${used}, 1]` }),
    ];
    expect(timeOf(program(steps))).toBeCloseTo(us, 1);
  });

  test("a transfer's output is taken from the call that made it", () => {
    const steps = [
      onCpu("c10d::allgather_", `[[[${tensor(2)}]], [${tensor(1)}], '<Object>', -1]`),
      allReduce({ inputs: `[${tensor(1)}]` }),
      gemm(200, { inputs: `[${tensor(2)}]` }),
    ];
    expect(timeOf(program(steps))).toBeCloseTo(TRANSFER_US + 200, 1);
  });

  test.each([
    ["12, 82149104, 0, 'allreduce', [], [], 2", "12, 0, 0, 'wait', [], [], 1"],
    [
      "[3, False], ['0', 'default_pg'], 0, 'allreduce', [], [], 0, 1, 2",
      "[3, False], ['0', 'default_pg'], 0, 'wait', [], [], -1, -1, 1",
    ],
  ])("the next kernel after a recorded wait follows its transfer: %s", (issued, waited) => {
    const record = (values) => onCpu("record_param_comms", `[${values}]`);
    const steps = [record(`[${tensor(1)}], ${issued}`), allReduce(), gemm(10), record(waited), gemm(200)];
    expect(timeOf(program(steps))).toBeCloseTo(TRANSFER_US + 200, 1);
  });

  test("a broadcast takes its root from its call", () => {
    const nodes = program([
      onCpu("c10d::broadcast_", `[[${tensor(1)}], '<Object>', 1, 0, -1]`),
      allReduce({ comm_type: 5 }),
    ]);
    expect(new Set(run([nodes, nodes]).flows.map(({ src }) => Number(src)))).toEqual(new Set([1]));
  });

  test("that nothing waits for any transfer is the first finding", () => {
    const lost = program([gemm(50), allReduce(), gemm(10)]);
    expect(timeOf(lost)).toBeCloseTo(50 + TRANSFER_US, 1);
    expect(kindsOf(lost)).toEqual(["unawaited", "step"]);
    expect(kindsOf([collective(1), compute(2)])[0]).toBe("unawaited");
    expect(kindsOf(program([allReduce({ stream: 7 }), gemm(10)]))).not.toContain("unawaited");
    expect(kindsOf([compute(1), collective(2, { after: [1] })])).not.toContain("unawaited");
  });
});

test("a control edge holds compute behind a collective, beside edges that cannot be met", () => {
  const nodes = [
    compute(1, { us: 50, control: [3, 77] }),
    collective(2, { comm_size: BYTES, after: [1], control: [2] }),
    compute(3, { us: 70, control: [2] }),
  ];
  expect(timeOf(nodes)).toBeCloseTo(120 + TRANSFER_US, 1);
});

test("a memory node takes its duration, or its size at memoryRate", () => {
  const nodes = [
    { id: 1, type: 2, us: 5, tensor_size: 1e9 },
    { id: 2, type: 3, tensor_size: 1e6, after: [1] },
  ];
  expect(timeOf(nodes, { memoryRate: "800Gbps" })).toBe(15);
});

describe("a collective that names no group", () => {
  const ranksOf = (count, more) => Array(count).fill([collective(1, { comm_type: 6, ...more })]);
  const peersOf = ({ flows }, rank) =>
    flows
      .filter(({ src }) => Number(src) === rank)
      .map(({ dst }) => Number(dst))
      .sort((a, b) => a - b);

  test("is refused beside smaller groups, until defaultGroup places it", () => {
    const others = { "comm_group.json": '{"a": [0, 2], "7": [1, 3]}' };
    expect(() => run(ranksOf(4), { others })).toThrow(/no pg_name.*group "7", of 2 ranks. Set "defaultGroup"/);
    expect(peersOf(run(ranksOf(4), { others, defaultGroup: "all" }), 1)).toEqual([0, 2, 3]);
    expect(peersOf(run(ranksOf(4), { others, defaultGroup: ["a", 7] }), 1)).toEqual([3]);
    expect(() => run(ranksOf(4), { others, defaultGroup: "a" })).toThrow(/no group of "defaultGroup" holds rank 1/);
  });

  test("runs among all ranks beside groups of one rank or of all", () => {
    const others = { "comm_group.json": '{"1": [0], "2": [0, 1, 2]}' };
    expect(peersOf(run(ranksOf(3), { others }), 0)).toEqual([1, 2]);
  });

  test.each([
    [[true, false, false], [6]],
    [
      [false, true, false, true],
      [9, 11],
    ],
    [
      [true, false, true],
      [0, 1, 6],
    ],
  ])("runs along the dimensions %j", (involved_dim, peers) => {
    expect(peersOf(run(ranksOf(12, { involved_dim }), { dimensions: [2, 3, 2] }), 7)).toEqual(peers);
  });

  test.each([
    [{ involved_dim: [true, false] }, {}, /involved_dim \[true, false\].*Set "dimensions"/],
    [{ involved_dim: [true, false] }, { dimensions: [2, 4] }, /files for 4 ranks, but "dimensions" makes 8/],
    [{ involved_dim: [true, false] }, { dimensions: [2, 2, 1] }, /"dimensions" has 3 sizes/],
    [{ involved_dim: [true, true] }, { dimensions: [2, 2] }, /"dimensions" does nothing/],
    [{ pg_name: "0" }, { defaultGroup: "all" }, /"defaultGroup" does nothing/],
  ])("%j is refused with %j", (attributes, settings, reason) => {
    expect(() => run(ranksOf(4, attributes), settings)).toThrow(reason);
  });
});

describe("the count of ranks", () => {
  const ranks = Array(3).fill([collective(1)]);

  test.each([[5], [[4, 3, 1, 0]]])("a job with the hosts %j shows that files are missing", (hosts) => {
    const reason = /files for 3 ranks.*job.3.et.*"hosts" to 3/;
    expect(() => run(ranks, { hosts: 6, job: { hosts } })).toThrow(reason);
  });

  test.each(["free", "all", 3])("leads the summary, with the hosts %s", (hosts) => {
    const { summary, results } = run(ranks, { hosts: 6, job: { hosts } });
    const { scenario, jobs } = results.model.experiment;
    expect(terminalSummary(summary, scenario, jobs)).toMatch(/^3 ranks on 6 hosts, /);
  });
});
