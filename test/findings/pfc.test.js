import { expect, test } from "vitest";
import { flows, graph } from "../support/simulate.js";
import { explained, range } from "./support.js";

/** Hosts 0 to 4 are on switch 8, and 5 to 7 on switch 9. Hosts 5 and 7 are slow, and the link between is never full. */
const topology = graph(8, [...range(5).map((host) => [host, 8]), [5, 9, 10], [6, 9], [7, 9, 10], [8, 9, 800]]);
const fabric = { pfc: { alpha: 0.002 } };
const storm = (dst, start) => ({
  name: `storm${dst}`,
  start,
  workload: flows(...range(4).map((src) => [src, dst, "1MB"])),
});
const bystander = (start, lane = 0) => ({ name: "bystander", start, lane, workload: flows([4, 6, "500KB"]) });

test.each(["none", "dcqcn", "timely"])(
  "under %s, a pause tree's root, start, reach and victim are named",
  (congestion) => {
    const { kinds, texts, results } = explained(
      { topology, fabric, jobs: [storm(5, 0), bystander("100us")] },
      congestion,
    );
    expect(kinds).toEqual(["incast", "pfc"]);
    const [, beganUs] = /began at ([\d.]+) us behind the queue of switch9 -> host5 and spread [12] hop/.exec(texts.pfc);
    expect(Math.abs(beganUs - results.pauseLog[0].atPs / 1e6)).toBeLessThan(1.1);
    expect(texts.pfc).toContain('was 1 flow of job "bystander" (host4 -> host6)');
  },
);

test.each([
  ["in another lane", bystander("100us", 1)],
  ["after the pauses", bystander("5ms")],
])("a flow %s is no victim", (_, job) => {
  const { kinds, texts } = explained({ topology, fabric, jobs: [storm(5, 0), job] }, "none");
  expect(kinds).toEqual(["incast", "pfc"]);
  expect(texts.pfc).toContain("No flow that avoided the congested link");
});

test.each([
  ["100us", 5],
  ["20.1ms", 7],
])("of two trees over one link, a victim at %s belongs to the one behind host%i", (start, host) => {
  const jobs = [storm(5, 0), storm(7, "20ms"), bystander(start)];
  const { texts } = explained({ topology, fabric, jobs }, "none");
  expect(texts.pfc).toMatch(new RegExp(`queue of switch9 -> host${host} .*job "bystander"`));
});

test("a flow that is slow in another lane is not taken for a victim", () => {
  const slow = { ...bystander("100us", 1), transport: { congestion: { kind: "none", rate: "10Gbps" } } };
  const { kinds, texts } = explained({ topology, fabric, jobs: [storm(5, 0), slow] }, "none");
  expect(kinds).toEqual(["incast", "throttled", "pfc"]);
  expect(texts.pfc).toContain("spread 2 hops upstream to 5 links (4 from hosts)");
  expect(texts.pfc).not.toContain("bystander");
});

test("a flow that is not slow itself can have victims", () => {
  const jobs = [{ workload: flows([0, 5, "4MB"]) }, bystander("100us")];
  const { texts } = explained({ topology, fabric, jobs }, "none");
  expect(texts).toEqual({ pfc: expect.stringMatching(/queue of switch9 -> host5 .*job "bystander"/) });
});

test("a congestion control that prevents pauses leaves only the incast", () => {
  expect(explained({ topology, fabric, jobs: [storm(5, 0), bystander("500us")] }, "hpcc").kinds).toEqual(["incast"]);
});

test("times count from the first flow where that starts late", () => {
  const { texts } = explained({ topology, fabric, jobs: [storm(5, "2s"), bystander("2.0001s")] }, "none");
  expect(texts.pfc).toMatch(/began 1\d\.\d+ us into the run/);
});

test("pauses are put down to the queue that filled the switch, not to a short one beside it", () => {
  // Both slow hosts are fed by one link, so a packet for either can set off its pause.
  const jobs = [
    {
      name: "trickle",
      transport: { congestion: { kind: "none", rate: "5Gbps" } },
      workload: flows([0, 7, "1MB"], [1, 7, "1MB"]),
    },
    { name: "flood", start: "100us", workload: flows([2, 5, "4MB"]) },
    bystander("300us"),
  ];
  const { texts, results } = explained({ topology, fabric, jobs }, "none");
  const { wiring } = results.model.routes;
  const causes = [...results.ports.pausesCaused.keys()].filter((port) => results.ports.pausesCaused[port] > 0);
  expect(causes.map((port) => wiring.neighbourOf(port))).not.toContain(7);
  expect(texts.pfc).toContain("behind the queue of switch9 -> host5");
});

test("a link's pauses from before a tree began are not passed off as that tree's", () => {
  const { texts } = explained({ topology, fabric, jobs: [storm(5, 0), storm(7, "20ms"), bystander("20.1ms")] }, "none");
  expect(texts.pfc).toMatch(
    /began at 20\.\d+ ms .* over the run .* was paused for .*, first at [\d.]+ us for another queue/,
  );
});
