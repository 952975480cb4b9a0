import { describe, expect, test } from "vitest";
import { buildModel } from "../../src/simulation/model.js";
import { Shard } from "../../src/simulation/shard.js";
import { NV_SWITCH } from "../../src/topology/topology.js";
import { defineBalancer } from "../../src/transport/balancer.js";
import { defineCongestionControl } from "../../src/transport/congestion-control.js";
import { BALANCER_NAMES, CONTROLS } from "../support/random-scenarios.js";
import { experimentOf, finish, flows, graph, simulate, sum } from "../support/simulate.js";

const RAIL = { kind: "rail", servers: 2, gpusPerServer: 4 };
const FABRICS = ["roce", "ultra-ethernet"];
const isNvLink = ({ from, to }) => from.startsWith("nv") || to.startsWith("nv");
const payloads = ({ links }) =>
  [true, false].map((kind) => sum(links.filter((link) => isNvLink(link) === kind).map((link) => link.payload_bytes)));

/** Two servers of two GPUs, each with two NVSwitches. All GPUs join both leaves, by links as fast as the NVLinks. */
function dualTopology() {
  const cables = [0, 1, 2, 3].flatMap((gpu) => [4 + (gpu & 2), 5 + (gpu & 2), 8, 9].map((node) => [gpu, node]));
  const { nodes, links } = graph(4, cables);
  for (const id of [4, 5, 6, 7]) nodes[id] = { name: `nvswitch${id}`, ...NV_SWITCH };
  return { nodes, links };
}

describe.each(FABRICS)("on %s", (kind) => {
  const transports = [
    ...CONTROLS.map((congestion) => ({ congestion })),
    ...BALANCER_NAMES.map((balancing) => ({ balancing })),
    { ackEvery: "1MB" },
    { baseRtt: "longest", timeout: "100ns" },
  ];
  test.each(transports)("a lone flow over NVLink has slowdown 1 with %j", (transport) => {
    const workload = flows([0, 1, 3_000_001], [2, 1, 0, "1ms"], [7, 4, 5000, "2ms"]);
    const run = simulate({ topology: RAIL, fabric: { kind }, transport, workload });
    expect(run.flows.map((flow) => flow.fct_us)).toEqual(run.flows.map((flow) => flow.ideal_us));
    expect(payloads(run)).toEqual([2 * 3_005_001, 0]);
  });

  test.each(CONTROLS)("a flow between servers takes as long as without NVLinks under %s", (congestion) => {
    const rest = { fabric: { kind }, transport: { congestion } };
    const plain = { kind: "leaf-spine", leaves: 4, spines: 2, hostsPerLeaf: 2 };
    const run = simulate({ ...rest, topology: RAIL, workload: flows([0, 5, 500_000]) });
    expect(run.flows[0].fct_us).toBe(
      simulate({ ...rest, topology: plain, workload: flows([0, 5, 500_000]) }).flows[0].fct_us,
    );
    expect(payloads(run)).toEqual([0, 4 * 500_000]);
  });

  test("an incast over NVLink fills the link with no mark, trim, drop or pause, however lossy the network", () => {
    const run = simulate({
      topology: { kind: "rail", servers: 1, gpusPerServer: 32 },
      fabric: { kind, loss: 0.5, ecn: { kmin: 0, kmax: 1, pmax: 1 } },
      faults: [{ loss: 0.9 }, { link: ["host1", "nvswitch0"], rate: "50%" }],
      workload: { kind: "incast", size: "1MB" },
    });
    expect(run.summary.status).toBe("complete");
    expect(run.summary.packets).toMatchObject({ dropped: 0, trimmed: 0, resent: 0, marked: 0, pauses: 0 });
    expect(run.link("nvswitch0", "host0").utilization).toBeGreaterThan(0.99);
  });

  test.each(["ecmp", "spray", "adaptive", "libra"])(
    "GPUs with two NICs and NVLinks keep them apart under %s",
    (balancing) => {
      const workload = flows([0, 1, 100_000], [3, 2, 100_000], [0, 2, 7000], [3, 1, 7000]);
      const faults = [{ link: ["host0", "switch8"], down: true }];
      const fabric = { kind, convergence: 0 };
      const run = simulate({ topology: dualTopology(), fabric, transport: { balancing }, faults, workload });
      expect(run.summary.status).toBe("complete");
      expect(payloads(run)).toEqual([400_000, 28_000]);
    },
  );

  test("a flow waits for its NVLink to come back", () => {
    const faults = [{ at: "1us", link: ["host0", "nvswitch0"], down: true, for: "100us" }];
    const run = simulate({ topology: RAIL, fabric: { kind, convergence: 0 }, faults, workload: flows([0, 1, "1MB"]) });
    expect(run.flows[0].fct_us).toBeGreaterThan(101);
    expect(payloads(run)[1]).toBe(0);
  });
});

test("no plug-in is called for NVLink traffic", () => {
  const fail = () => {
    throw new Error("called");
  };
  const common = { name: "mine", summary: "", params: {}, create: fail };
  const congestion = defineCongestionControl({ ...common, network: () => ({ onDeparture: fail, createPort: fail }) });
  const balancing = defineBalancer({ ...common, network: () => ({ atSwitch: fail }) });
  const run = simulate(
    {
      topology: RAIL,
      transport: { congestion: "mine", balancing: "mine" },
      workload: flows([0, 1, "1MB"], [2, 1, "1MB"]),
    },
    { congestion: [congestion], balancing: [balancing] },
  );
  expect(run.summary.status).toBe("complete");
});

test("traffic into a GPU does not hold up its own flow", () => {
  const run = simulate({ topology: RAIL, workload: flows([0, 1, "1MB"], [1, 0, "2MB"], [2, 0, "2MB"], [3, 0, "2MB"]) });
  expect(run.flows[0].slowdown).toBeLessThan(1.05);
});

test("a server needs no network, but reaches no other without one", () => {
  const { nodes, links } = dualTopology();
  const topology = { nodes, links: links.filter(({ b }) => b < 8) };
  for (const kind of FABRICS) {
    expect(simulate({ topology, fabric: { kind }, workload: flows([0, 1, "1MB"]) }).flows[0].slowdown).toBe(1);
  }
  expect(() => simulate({ topology, workload: flows([0, 2, 1]) })).toThrow(/host2 is unreachable from host0/);
});

test("the order of partitions changes nothing", () => {
  const scenario = { topology: RAIL, workload: { kind: "incast", size: "300KB" } };
  const reorder = (partitions) => partitions.reverse();
  expect(finish([new Shard(buildModel(experimentOf(scenario)), { reorder })]).text).toBe(simulate(scenario).text);
});
