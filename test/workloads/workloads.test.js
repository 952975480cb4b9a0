import { describe, expect, test } from "vitest";
import { parseFlows } from "../../src/formats/flow-file.js";
import { BUILT_IN_SIZES, meanBytes, sizeAt } from "../../src/workloads/flows/size-distribution.js";
import { experimentOf, flows, simulate, sum } from "../support/simulate.js";

const topology = { kind: "leaf-spine", leaves: 4, spines: 2, hostsPerLeaf: 4 };
const flowsOf = (scenario) => experimentOf({ topology, ...scenario }).jobs.map((job) => job.flows);
const sorted = (hosts) => [...new Set(hosts)].sort((a, b) => a - b);
const incast = { kind: "incast", size: 1 };

test("in a permutation each host sends once and receives once, never from itself", () => {
  const pairings = new Set();
  for (let seed = 0; seed < 30; seed++) {
    const [{ src, dst, count }] = flowsOf({ seed, workload: { kind: "permutation", size: 1 } });
    expect([count, sorted(src).length, sorted(dst).length]).toEqual([16, 16, 16]);
    expect(src.some((host, row) => host === dst[row])).toBe(false);
    pairings.add(dst.join());
  }
  expect(pairings.size).toBe(30);
});

test("an incast goes to rank 0, by number or name", () => {
  const [{ src, dst }] = flowsOf({ jobs: [{ hosts: ["Host9", 2, "4"], workload: incast }] });
  expect([[...src], [...dst]]).toEqual([
    [2, 4],
    [9, 9],
  ]);
});

test.each([1, 5])("Poisson traffic with fan-in %i offers its load, with exponential gaps", (fanIn) => {
  const [{ src, dst, bytes, startPs, count }] = flowsOf({
    workload: { kind: "poisson", sizes: "10KB", load: "30%", duration: "10ms", fanIn },
  });
  expect((sum(bytes) * 8) / (16 * 100e9 * 0.01)).toBeCloseTo(0.3, 2);
  const gaps = [];
  for (let row = 0; row < count; row += fanIn) {
    if (new Set([...src.subarray(row, row + fanIn), ...dst.subarray(row, row + fanIn)]).size !== fanIn + 1)
      expect.fail(`arrival at row ${row}`);
    if (row > 0) gaps.push(startPs[row] - startPs[row - 1]);
  }
  const meanGapPs = sum(gaps) / gaps.length;
  expect(gaps.filter((gapPs) => gapPs > meanGapPs).length / gaps.length).toBeCloseTo(1 / Math.E, 1);
  expect(Math.abs((16 * dst.filter((host) => host === 7).length) / count - 1)).toBeLessThan(0.1);
});

test.each([
  ["web-search", 1_711_250],
  ["hadoop", 120_421],
  ["ali-storage", 40_870],
])("%s has a mean of %i bytes, and so have its samples", (name, mean) => {
  const sizes = BUILT_IN_SIZES.get(name);
  expect(Math.round(meanBytes(sizes))).toBe(mean);
  expect(sum(Array.from({ length: 1e5 }, (_, i) => sizeAt(sizes, (i + 0.5) / 1e5))) / 1e5 / mean).toBeCloseTo(1, 3);
});

test("traffic depends on the seed and the job's name, not on the transport or other jobs", () => {
  const job = { name: "web", hosts: "all", workload: { kind: "poisson", load: 0.5, duration: "1ms" } };
  const [plain] = flowsOf({ jobs: [job] });
  expect(flowsOf({ transport: { congestion: "hpcc" }, jobs: [{ ...job, name: "first" }, job] })[1]).toEqual(plain);
  expect(flowsOf({ jobs: [{ ...job, name: "other" }] })[0]).not.toEqual(plain);
});

test("lists are set aside, counts are served next, and the rest is free", () => {
  const jobs = [{}, { hosts: 3 }, { hosts: [1, 15] }, { hosts: 4, placement: "spread" }].map((job) => ({
    ...job,
    workload: incast,
  }));
  expect(flowsOf({ jobs }).map(({ src, dst }) => [dst[0], ...src])).toEqual([
    [6, 7, 9, 10, 11, 13, 14],
    [0, 2, 3],
    [1, 15],
    [4, 8, 12, 5],
  ]);
});

test("flows start at their times, in whatever order they are listed", () => {
  const jobs = [{ start: "1ms", workload: flows([0, 1, 1, "30us"], [0, 2, 1], [0, 3, 1, "10us"], [0, 1, 0, "10us"]) }];
  expect(simulate({ topology, jobs }).flows.map((flow) => flow.start_us)).toEqual([1030, 1000, 1010, 1010]);
});

describe("triggers", () => {
  function run(lines, triggers) {
    const text = ["Nodes 16", `Connections ${lines.length}`, `Triggers ${triggers.length}`, ...lines, ...triggers].join(
      "\n",
    );
    const result = simulate({
      topology,
      workload: { kind: "flows", path: "m" },
      flowFile: parseFlows("m", text, "us", () => {}),
    });
    const waitsUs = (row, after) =>
      +(result.flows[row].start_us - result.flows[after].start_us - result.flows[after].fct_us).toFixed(6);
    return { ...result, waitsUs };
  }
  const two = ["0->1 id 1 start 0 size 9000 send_done_trigger 1", "4->5 id 2 start 0 size 90000 send_done_trigger 1"];
  const targets = ["8->9 id 3 trigger 1 size 1", "12->13 id 4 trigger 1 size 1"];

  test("a barrier releases all its flows one window after its last activation", () => {
    const { waitsUs } = run([...two, ...targets], ["trigger id 1 barrier count 2"]);
    expect([waitsUs(2, 1), waitsUs(3, 1)]).toEqual([1, 1]);
  });

  test("a multishot releases one flow each time", () => {
    const { waitsUs } = run([...two, ...targets], ["trigger id 1 multishot"]);
    expect([waitsUs(2, 0), waitsUs(3, 1)]).toEqual([1, 1]);
  });

  test("a trigger within one host takes no time, at a sender or a receiver", () => {
    const lines = [
      "0->1 id 1 start 0 size 9000 send_done_trigger 1 recv_done_trigger 2",
      "0->2 id 2 trigger 1 size 1",
      "1->2 id 3 trigger 2 size 1",
    ];
    const { waitsUs } = run(lines, ["trigger id 1 oneshot", "trigger id 2 oneshot"]);
    expect([waitsUs(1, 0), waitsUs(2, 0)]).toEqual([0, -(2e6 + 2 * 86 * 80) / 1e6]);
  });

  test("one that never fires is named", () => {
    const { summary, flows: rows } = run([...two, ...targets], ["trigger id 1 barrier count 3"]);
    expect(summary).toMatchObject({ status: "incomplete", flows: { total: 4, finished: 2 } });
    expect(summary.findings[0].text).toMatch(
      /2 flows had not begun, such as host\d+ -> host\d+ .* waits for trigger 1\./,
    );
    expect(rows[2]).toMatchObject({ src: 8, start_us: "", fct_us: "" });
  });
});
