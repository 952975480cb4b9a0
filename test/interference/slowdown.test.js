import { expect, test } from "vitest";
import { checkScenario, simulate } from "../../dist/index.js";
import { flows, jobsOf, kindsOf, ONE, SMALL, STAR, study } from "./support.js";

const big = (name, src, dst, start = 0) => flows(name, { src, dst, size: "2MB", start });
const small = (count) =>
  Array.from({ length: count }, (_, n) => ({ src: 1, dst: 0, size: "64KB", start: `${50 * n}us` }));
const checkpoint = flows("checkpoint", ...[2, 3, 4].map((src) => ({ src, dst: 0, size: "300KB", start: "495us" })));

test("two flows that share a link each take twice as long, and it is named", async () => {
  const { a, b } = jobsOf(await study({ ...STAR, jobs: [big("a", 1, 0), big("b", 2, 0)] }));
  for (const job of [a, b]) {
    expect(job.slowdown.mean).toBeCloseTo(2, 1);
    expect(job).toMatchObject({ timed: "flows", operations: 1, overlapShare: 1 });
    expect(job.by[0].links[0]).toMatchObject({ from: "leaf0", to: "host0", shared: true, victimCrosses: true });
  }
  expect(a.by).toMatchObject([{ job: "b", slowdown: a.slowdown.mean }]);
});

test("the figures are those of separate runs of the same operations", async () => {
  const job = (name, hosts) => ({ name, hosts, workload: { kind: "all-to-all", size: "256KB", iterations: 2 } });
  const jobs = [job("a", [0, 1, 2, 3]), job("b", [2, 3, 4, 5])];
  const meanUs = async (some) => {
    const rows = (await simulate(await checkScenario({ ...STAR, jobs: some }))).operations();
    const own = rows.filter((row) => row.job === "b");
    return own.reduce((sum, row) => sum + row.durationUs, 0) / own.length;
  };
  const { b } = jobsOf(await study({ ...STAR, jobs }));
  expect(b.wholeRun.operations).toBe(8);
  expect(b.wholeRun.slowdown.mean).toBeCloseTo((await meanUs(jobs)) / (await meanUs([jobs[1]])), 5);
});

test.each(["infiniband", "roce", "ultra-ethernet"])(
  "jobs in separate pods have a slowdown of exactly 1 on %s",
  async (fabric) => {
    const set = {
      fabric,
      "jobs.mpi.placement": "pods",
      "jobs.io.placement": "pods",
      "jobs.io.workload.layout": "isolated",
    };
    const found = await study(SMALL, {}, set);
    for (const job of found.jobs) {
      expect(job.operations).toBeGreaterThan(0);
      expect(job).toMatchObject({ slowdown: ONE, wholeRun: { slowdown: ONE }, by: [{ slowdown: 1, links: [] }] });
    }
    expect(kindsOf(found)).toEqual(["no-interference"]);
  },
);

test("jobs that never overlap have a slowdown of 1, and a finding says why", async () => {
  const found = await study({ ...STAR, jobs: [big("a", 1, 0), big("b", 2, 0, "1ms")] }, { remedies: true });
  for (const job of found.jobs) expect(job).toMatchObject({ slowdown: ONE, overlapShare: 0, by: [{ slowdown: 1 }] });
  expect(kindsOf(found)).toEqual(["no-overlap"]);
  expect(found.remedies.map(({ reason }) => reason)).toContain("No job is slowed.");
});

test("a rare checkpoint is not averaged away, even beside a steady bystander", async () => {
  const steady = flows("steady", { src: 8, dst: 9, size: "25MB" });
  const { app } = jobsOf(await study({ ...STAR, jobs: [flows("app", ...small(40)), steady, checkpoint] }));
  expect(app).toMatchObject({ operations: 2, overlapShare: 0.05 });
  // Each of the two shares its last link with three flows, which send as much as it does meanwhile.
  expect(app.togetherUs.mean - app.aloneUs.mean).toBeCloseTo((3 * 64e3) / 12.5e3, -0.3);
  expect(app.wholeRun.slowdown.mean).toBeCloseTo(1 + 0.05 * (app.slowdown.mean - 1), 4);
  expect(app.by).toMatchObject([
    { job: "checkpoint", slowdown: app.slowdown.mean },
    { job: "steady", slowdown: 1, links: [] },
  ]);
});

test("only operations that start in the measured period count", async () => {
  const scenario = { ...STAR, jobs: [flows("app", ...small(40)), checkpoint] };
  const found = await study({ ...scenario, measure: { from: "520us", to: "1ms" } });
  expect(found.jobs[0]).toMatchObject({ operations: 1, wholeRun: { operations: 9 } });
  expect(found.jobs[1]).toMatchObject({ slowdown: { mean: null }, by: [] });
  expect(kindsOf(found)).toContain("unmeasured");
});

test("the root of back-pressure is named, though the victim never crosses it", async () => {
  const topology = { kind: "leaf-spine", leaves: 2, spines: 1, hostsPerLeaf: 6 };
  const incast = flows("incast", ...[0, 8, 9, 10, 11].map((src) => ({ src, dst: 6, size: "1MB" })));
  const found = await study({
    topology,
    fabric: "infiniband",
    jobs: [flows("victim", { src: 1, dst: 7, size: "500KB", start: "20us" }), incast],
  });
  const [{ links, slowdown }] = found.jobs[0].by;
  // The shared link moves at the incast's fifth of the root, and the victim's packets take turns with the incast's.
  expect(slowdown).toBeGreaterThan(4);
  expect(links.filter(({ root }) => root)).toMatchObject([{ from: "leaf1", to: "host6", victimCrosses: false }]);
  expect(links.find(({ from, to }) => from === "leaf0" && to === "spine0").pausedUs).toBeGreaterThan(100);
  expect(found.findings[0].text).toContain('leaf1 -> host6, which "victim" never crosses');
});

test("a job with an unfinished flow has no slowdown, unless the measured period leaves that flow out", async () => {
  const mixed = flows("mixed", { src: 1, dst: 5, size: "10KB" }, { src: 1, dst: 0, size: "1MB", start: "20us" });
  const scenario = { ...STAR, stop: "140us", jobs: [mixed, big("rival", 2, 0)] };
  const found = await study(scenario);
  const unknown = { slowdown: { mean: null, p99: null, max: null } };
  expect(jobsOf(found).mixed).toMatchObject({ ...unknown, wholeRun: unknown, unfinished: 1 });
  expect(kindsOf(found)).not.toContain("no-interference");
  expect(jobsOf(await study({ ...scenario, measure: { to: "10us" } })).mixed.slowdown).toEqual(ONE);
});

test("a background job's repeats are each compared with their own time alone", async () => {
  const list = [
    { src: 1, dst: 0, size: "200KB" },
    { src: 1, dst: 5, size: "1KB" },
    { src: 6, dst: 7, size: "50KB" },
  ];
  const jobs = [{ ...flows("loop", ...list), background: true }, big("far", 10, 11, "100us")];
  const { loop } = jobsOf(await study({ ...STAR, jobs }));
  expect(loop.operations).toBeGreaterThan(20);
  expect(loop).toMatchObject({ slowdown: ONE, unfinished: 0 });
});

test("among many jobs each is run beside its likeliest culprits, and the rest are named", async () => {
  const jobs = Array.from({ length: 12 }, (_, n) => flows(`j${n}`, { src: n + 1, dst: 0, size: 40_000 + 1000 * n }));
  const found = await study({ ...STAR, jobs: [...jobs, big("apart", 20, 21)] });
  const { j0, apart } = jobsOf(found);
  expect(j0.untested).toEqual(["j1", "j2", "j3"]);
  expect(j0.by).toHaveLength(9);
  expect(j0.slowdown.mean).toBeGreaterThan(3 * j0.by[0].slowdown);
  expect(apart).toMatchObject({ slowdown: ONE, untested: [] });
  expect(kindsOf(found)).toContain("untested");
});
