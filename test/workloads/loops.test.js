import fc from "fast-check";
import { expect, test } from "vitest";
import { operationRecords } from "../../src/results/ranks/operations.js";
import { piecesOf } from "../../src/workloads/loops/striping.js";
import { experimentOf, flows, graph, simulate, sum } from "../support/simulate.js";

const star = (hosts) => ({ kind: "star", hosts });
const tree = { kind: "fat-tree", pods: 4, leavesPerPod: 3, hostsPerLeaf: 3 };

function run(scenario) {
  const done = simulate({ fabric: "infiniband", ...scenario });
  return { ...done, operations: [...operationRecords(done.results)] };
}

test("partners send each other a message, wait for both, and pause", () => {
  const { flows: rows, operations } = run({
    topology: star(7),
    workload: { kind: "pairs", size: 8, interval: "10us", iterations: 20 },
  });
  expect(rows).toHaveLength(6 * 20);
  const partner = new Map(rows.map(({ src, dst }) => [src, dst]));
  for (const { src, dst } of rows) expect([partner.get(src), partner.get(dst)]).toEqual([dst, src]);
  // The host's 0.802 us, two links, a switch, and 34 bytes.
  expect(Math.min(...operations.map((own) => own.durationUs))).toBeCloseTo(0.802 + 0.19 + 0.003, 2);
  const startsUs = (host) => rows.filter(({ src }) => src === host).map((row) => row.start_us);
  const [own, other] = [rows[0].src, rows[0].dst].map(startsUs);
  for (let at = 1; at < 20; at++) {
    const pauseUs = own[at] - Math.max(own[at - 1] + rows[0].fct_us, other[at - 1] + 0.995);
    expect(Math.abs(pauseUs - 10)).toBeLessThanOrEqual(0.51);
  }
});

test("a stencil talks to both sides in each dimension", () => {
  const { flows: rows, operations } = run({
    topology: star(30),
    workload: { kind: "stencil", size: 100, grid: [4, 3, 2], iterations: 2 },
  });
  expect(
    rows
      .filter(({ src }) => src === 0)
      .map(({ dst }) => dst)
      .slice(0, 6),
  ).toEqual([1, 3, 4, 8, 12, 12]);
  expect(operations.map(({ bytes }) => bytes)).toEqual(new Array(48).fill(600));
});

const storage = (settings, clients = 6) =>
  run({
    topology: star(clients + 2),
    workload: { kind: "storage", servers: [0, 1], size: "1MB", iterations: 10, ...settings },
  });

test.each(["write", "read"])("clients that %s in turn fill the servers' links", (operation) => {
  const { summary, link, operations } = storage({ operation });
  const [toServer, fromServer] = [link("leaf0", "host0"), link("host0", "leaf0")].map((row) => row.payload_bytes);
  expect(operation === "write" ? [toServer, fromServer] : [fromServer, toServer]).toEqual([30e6, 30 * 64]);
  expect(summary.durationUs / ((30e6 * 8) / 1e5)).toBeGreaterThan(1);
  expect(summary.durationUs / ((30e6 * 8) / 1e5)).toBeLessThan(1.25);
  expect(operations.filter(({ kind }) => kind === operation)).toHaveLength(60);
});

test.each([
  [{ throttle: "10Gbps" }, 1, 800],
  [{ throttle: "10Gbps", stripes: 2, operation: "read" }, 1, 800],
  [{ throttle: 0.6 }, 6, 400],
  [{ drain: "8Gbps", stripes: 2 }, 1, 80 + 500],
])("with %j, the requests of %i clients take %i us", (settings, clients, us) => {
  for (const { durationUs } of storage(settings, clients).operations)
    expect(Math.abs(durationUs / us - 1)).toBeLessThan(0.03);
});

test("a burst's requests follow each other, and then comes the pause", () => {
  const { operations } = storage({ burst: 3, iterations: 2, interval: "1ms", jitter: 0, stagger: false }, 1);
  const gapsUs = operations
    .slice(1)
    .map((own, at) => Math.round(own.startUs - operations[at].startUs - operations[at].durationUs) + 0);
  expect(gapsUs).toEqual([0, 0, 1000, 0, 0]);
});

test("a range of a striped file is split as counting its bytes would", () => {
  const layout = fc.record({
    stripeBytes: fc.integer({ min: 1, max: 9 }),
    targets: fc.array(fc.nat(3), { minLength: 1, maxLength: 4 }),
  });
  const check = (first, second, edge, offset, bytes) => {
    const layouts = [
      { ...first, fromBytes: 0 },
      { ...second, fromBytes: edge },
    ];
    const counted = new Map();
    for (let at = offset; at < offset + bytes; at++) {
      const { stripeBytes, targets } = layouts[Number(at >= edge)];
      const server = targets[Math.floor(at / stripeBytes) % targets.length];
      counted.set(server, (counted.get(server) ?? 0) + 1);
    }
    expect(piecesOf(layouts, offset, bytes)).toEqual(counted);
  };
  fc.assert(fc.property(layout, layout, fc.nat(80), fc.nat(80), fc.integer({ min: 1, max: 80 }), check), {
    seed: 1,
    numRuns: 300,
  });
});

test("a trace keeps its machines, its targets and the pauses between its requests", () => {
  const requests = {
    count: 2,
    isWrite: [1, 0],
    file: [0, 0],
    offsetBytes: [0, 500],
    bytes: [3000, 1000],
    startPs: [5e6, 900e6],
    endPs: [700e6, 950e6],
  };
  const ranks = [0, 0].map((machine) => ({ machine, requests }));
  const ioTrace = { ranks, machines: 1, files: [[{ fromBytes: 0, stripeBytes: 1000, targets: [40, 7] }]] };
  const { link, operations } = run({ topology: star(4), ioTrace, workload: { kind: "storage", path: "io.dxt" } });
  expect([2, 3].map((server) => link("leaf0", `host${server}`).payload_bytes)).toEqual([2 * 1064, 2 * 2064]);
  expect(operations[0]).toMatchObject({ kind: "write", startUs: 5 });
  expect(operations[1].startUs).toBeCloseTo(5 + operations[0].durationUs + 200, 5);
});

test("a trace's rank pauses only where none of its recorded requests was in progress", () => {
  const zeros = [0, 0, 0];
  const requests = {
    count: 3,
    isWrite: zeros,
    file: zeros,
    offsetBytes: zeros,
    bytes: [1, 1, 1],
    startPs: [0, 10e6, 1030e6],
    endPs: [1000e6, 20e6, 1040e6],
  };
  const ioTrace = { ranks: [{ machine: 0, requests }], machines: 1, files: [[]] };
  const { operations } = run({ topology: star(2), ioTrace, workload: { kind: "storage", path: "io", iterations: 2 } });
  const pausesUs = operations
    .slice(1)
    .map((own, at) => own.startUs - operations[at].startUs - operations[at].durationUs);
  expect(pausesUs.map((us) => Math.abs(Math.round(us)))).toEqual([0, 30, 0, 0, 30]);
});

test("partners tell iterations apart at times above 2^52 ps", () => {
  const workload = { kind: "pairs", size: 8, interval: "1000s", jitter: 0, stagger: false, iterations: 8 };
  const { operations } = run({ topology: star(2), workload });
  expect(operations).toHaveLength(2 * 8);
  expect(new Set(operations.map(({ durationUs }) => durationUs)).size).toBe(1);
});

function placed(placement, layout, hosts = 7) {
  const jobs = [
    { hosts, placement, workload: { kind: "pairs", size: 1 } },
    { hosts, placement, workload: { kind: "storage", servers: 6, layout, size: 1 } },
  ];
  const [mpi, io] = experimentOf({ topology: tree, jobs }).jobs.map(({ traffic }) => traffic);
  return { mpi: mpi.hosts, io: io.hosts, servers: io.servers };
}
const units = (hosts, size) => [...new Set(hosts.map((host) => Math.floor(host / size)))];

test("jobs on whole leaves or pods share none", () => {
  const leaves = placed("leaves", "spread");
  expect(units(leaves.mpi, 3).filter((leaf) => units(leaves.io, 3).includes(leaf))).toEqual([]);
  const pods = placed("pods", "isolated");
  expect([pods.mpi, pods.io, pods.servers].map((hosts) => units(hosts, 9))).toEqual([[0], [1], [3]]);
  expect(() => placed("pods", "isolated", 14)).toThrow(/needs 14 hosts in whole pods/);
});

test.each([
  ["isolated", [30, 31, 32, 33, 34, 35]],
  ["aligned", [0, 6, 12, 18, 24, 30]],
  ["spread", [0, 7, 14, 18, 25, 32]],
])("%s servers", (layout, servers) => {
  expect(placed("random", layout).servers).toEqual(servers);
});

const BACKGROUND = [
  { kind: "incast", size: "20KB" },
  { kind: "poisson", sizes: "10KB", load: 0.2, duration: "10us" },
  { kind: "all-reduce", size: "100KB" },
  { kind: "many-to-many", size: 5000 },
  { kind: "many-to-many", size: 5000, schedule: "shift" },
  { kind: "stencil", size: 1000, interval: "3us" },
  { kind: "storage", servers: 2, size: "50KB" },
];

test.each(BACKGROUND)("in the background, %j repeats until the other job ends, and drains", (workload) => {
  const jobs = [
    { hosts: [0, 1], workload: flows([0, 1, 1000], [0, 1, 1000, "500us"]) },
    { hosts: 4, background: true, workload },
  ];
  const { summary, flows: rows } = run({ topology: star(8), jobs });
  const own = rows.filter(({ job }) => job === "job1");
  expect(summary.status).toBe("complete");
  expect(summary.jobs[1].deliveredBytes).toBe(sum(own.map(({ bytes }) => bytes)));
  expect(Math.abs(Math.max(...own.map((row) => row.start_us + row.fct_us)) - 515)).toBeLessThan(55);
});

test("a background job ends when the others are stuck", () => {
  const jobs = [
    { workload: flows([0, 1, 1000]), transport: { timeout: "never" } },
    { hosts: [2, 3], background: true, workload: { kind: "pairs", size: 8, interval: "1ms" } },
  ];
  const { summary } = run({ topology: star(4), jobs, faults: [{ at: 0, link: ["host1", "leaf0"], down: true }] });
  expect(summary.status).toBe("incomplete");
  expect(summary.durationUs).toBeLessThan(60_000);
});

test("a run that stops in a pause is incomplete", () => {
  const workload = { kind: "pairs", size: 8, interval: "1ms", iterations: 2, stagger: false };
  expect(run({ topology: star(2), workload, stop: "500us" }).summary.status).toBe("incomplete");
});

test.each([
  [{ hosts: [0, 1], workload: { kind: "storage", servers: [1], size: 1 } }, /host1 is also one of the job's hosts/],
  [{ workload: { kind: "storage", size: 1 } }, /servers: is missing/],
  [{ workload: { kind: "storage", servers: 1, stripes: 2, size: 1 } }, /at most the 1 servers/],
  [{ background: true, workload: { kind: "pairs", size: 1 } }, /nothing would end the run/],
  [{ workload: { kind: "all-reduce", size: 1 } }, /jobs.0.hosts: host2 is unreachable from host0/],
  [{ workload: { kind: "stencil", size: 1 } }, /unreachable from host0.*one connected part/],
])("%j is refused", (job, message) => {
  const topology = graph(4, [
    [0, 4],
    [1, 4],
    [2, 5],
    [3, 5],
  ]);
  expect(() => run({ topology, jobs: [job] })).toThrow(message);
});
