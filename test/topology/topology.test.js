import fc from "fast-check";
import { expect, test } from "vitest";
import { partition } from "../../src/packet/partitions.js";
import { murmur3 } from "../../src/routing/path-hash.js";
import { Routes } from "../../src/routing/routes.js";
import { hostAddress, hostsOf } from "../../src/topology/topology.js";
import { Wiring } from "../../src/topology/wiring.js";
import { chain, experimentOf, flows, graph, simulate } from "../support/simulate.js";

const wiringOf = (topology) => new Wiring(experimentOf({ topology, workload: flows([0, 1, 1]) }).topology);

test.each([
  [{ kind: "star", hosts: 300 }, 300, 1, 300],
  [{ kind: "leaf-spine", leaves: 4, spines: 3, hostsPerLeaf: 5, parallelLinks: 2 }, 20, 7, 44],
  [{ kind: "fat-tree", k: 8 }, 128, 80, 384],
  [{ kind: "fat-tree", k: 8, oversubscription: 2 }, 128, 56, 256],
  [{ kind: "fat-tree", pods: 3, leavesPerPod: 2, hostsPerLeaf: 6, oversubscription: 3 }, 36, 16, 60],
])("%j has %i hosts, %i switches and %i links", (settings, hosts, switches, links) => {
  const { topology } = wiringOf(settings);
  expect([hostsOf(topology).length, topology.nodes.length, topology.links.length]).toEqual([
    hosts,
    hosts + switches,
    links,
  ]);
});

/** Links to `dst` from every node, never passing through another host. */
function distancesTo(wiring, dst) {
  const distances = new Map([[dst, 0]]);
  for (const [node, distance] of distances) {
    if (node !== dst && !wiring.isSwitch(node)) continue;
    for (const port of wiring.portsOf(node)) {
      if (!distances.has(wiring.neighbourOf(port))) distances.set(wiring.neighbourOf(port), distance + 1);
    }
  }
  return distances;
}

function expectShortestPaths(wiring) {
  const routes = new Routes(wiring);
  for (const dst of hostsOf(wiring.topology)) {
    const distances = distancesTo(wiring, dst);
    wiring.topology.nodes.forEach(({ isSwitch }, node) => {
      if (node === dst) return;
      const closer = wiring.portsOf(node).filter((port) => {
        const next = wiring.neighbourOf(port);
        return (next === dst || wiring.isSwitch(next)) && distances.get(next) === distances.get(node) - 1;
      });
      expect(routes.portsToward(node, dst).toSorted((a, b) => a - b)).toEqual(closer);
      if (!isSwitch) expect(routes.connects(node, dst)).toBe(distances.has(node));
    });
  }
}

test("next hops are exactly the ports that lead one link closer, on any graph", () => {
  const link = fc.tuple(fc.nat(11), fc.nat(11)).filter(([a, b]) => a !== b);
  const check = (links) => expectShortestPaths(new Wiring(graph(5, links)));
  fc.assert(fc.property(fc.array(link, { maxLength: 24, size: "max" }), check), { seed: 2, numRuns: 300 });
  expectShortestPaths(wiringOf({ kind: "fat-tree", k: 4, parallelLinks: 2 }));
  expectShortestPaths(wiringOf({ kind: "leaf-spine", leaves: 3, spines: 2, hostsPerLeaf: 2 }));
});

test("routes are shared, so they stay small", () => {
  expect(new Routes(wiringOf({ kind: "fat-tree", k: 16 })).sets.length).toBeLessThan(100);
});

test("the hash is MurmurHash3", () => {
  expect(murmur3(32, hostAddress({}, 0), hostAddress({}, 9), 10000 + 65536 * 100) >>> 0).toBe(3868010436);
  expect(murmur3(320, hostAddress({}, 0), hostAddress({}, 319), 10001 + 65536 * 100) >>> 0).toBe(2568849202);
});

test("ECMP spreads one pair's flows evenly over all cores and parallel cables", () => {
  const { links } = simulate({
    topology: { kind: "fat-tree", k: 4, parallelLinks: 2 },
    workload: flows(...Array.from({ length: 4000 }, () => [0, 15, 1])),
  });
  const used = links.filter((link) => link.from.startsWith("core") && link.payload_bytes > 0);
  expect(used.map((link) => link.cable)).toEqual([0, 1, 0, 1, 0, 1, 0, 1]);
  for (const link of used) expect(Math.abs(link.payload_bytes - 500)).toBeLessThan(90);
});

test("a path too long for a packet's route word is finished by table", () => {
  const {
    flows: [flow],
  } = simulate({ topology: chain(Array(70).fill([100, 100])), workload: flows([0, 1, "50KB"]) });
  expect(flow.slowdown).toBe(1);
});

test("a partition is a switch with up to 64 hosts, and very short links never cross", () => {
  expect(partition(wiringOf({ kind: "star", hosts: 64, delay: "50ns" }))).toMatchObject({ count: 1, lookaheadPs: 1e6 });
  expect(partition(wiringOf({ kind: "star", hosts: 129, delay: "50ns" }))).toMatchObject({
    count: 3,
    lookaheadPs: 50_000,
  });
  expect(partition(wiringOf({ kind: "fat-tree", k: 4, delay: "5us" }))).toMatchObject({ count: 20, lookaheadPs: 1e6 });
  const { of, lookaheadPs } = partition(
    new Wiring(
      chain([
        [100, 20],
        [100, 9],
        [100, 300],
        [100, 20],
      ]),
    ),
  );
  expect([[...of], lookaheadPs]).toEqual([[0, 1, 0, 0, 1], 300_000]);
});
