import { describe, expect, test } from "vitest";
import { Routes } from "../../src/routing/routes.js";
import { buildModel } from "../../src/simulation/model.js";
import { Wiring } from "../../src/topology/wiring.js";
import { FreeHosts } from "../../src/workloads/placement/free-hosts.js";
import { place } from "../../src/workloads/placement/placement.js";
import { experimentOf, flows } from "../support/simulate.js";

const modelOf = (topology, rest) => buildModel(experimentOf({ topology, workload: flows([0, 1, 1]), ...rest }));
const wiringOf = (settings) => modelOf({ kind: "rail", ...settings }).routes.wiring;
const named = ({ topology }, prefix) => topology.nodes.filter(({ name }) => name.startsWith(prefix));
const neighbours = (wiring, node) =>
  wiring.portsOf(node).map((port) => wiring.topology.nodes[wiring.neighbourOf(port)].name);

describe("the rail topology", () => {
  test.each([
    [{ servers: 4 }, [32, 8, 4, 4], 100],
    [{ servers: 128, oversubscription: 2 }, [1024, 32, 16, 128], 100],
    [{ servers: 5, serversPerLeaf: 3, oversubscription: 2 }, [40, 16, 2, 5], 75],
    [{ servers: 21, gpusPerServer: 1, oversubscription: 0.7 }, [21, 1, 30, 21], 100],
    [{ servers: 1, oversubscription: 4 }, [8, 8, 1, 1], 25],
    [{ servers: 2, uplinkRate: "400Gbps" }, [16, 8, 2, 2], 400],
  ])("%j has %j hosts, leaves, spines and NVSwitches, and uplinks of %i Gb/s", (settings, counts, gbps) => {
    const wiring = wiringOf(settings);
    expect(["host", "leaf", "spine", "nvswitch"].map((prefix) => named(wiring, prefix).length)).toEqual(counts);
    expect(wiring.topology.links).toHaveLength(2 * counts[0] + counts[1] * counts[2]);
    expect(wiring.topology.links.at(-1).rateBps).toBe(gbps * 1e9);
  });

  test("a GPU joins its rail's leaf and its server's NVSwitch", () => {
    const wiring = wiringOf({ servers: 3, gpusPerServer: 4, serversPerLeaf: 2 });
    expect([1, 5, 9].map((host) => neighbours(wiring, host).join())).toEqual([
      "leaf1,nvswitch0",
      "leaf1,nvswitch1",
      "leaf5,nvswitch2",
    ]);
  });

  test.each([
    [{ servers: 1, gpusPerServer: 1 }, /at least 2/],
    [{ servers: 100_000 }, /800,000 hosts/],
    [{ servers: 2, rate: "1kbps", oversubscription: 4 }, /slow the uplinks/],
  ])("refuses %j", (settings, message) => expect(() => wiringOf(settings)).toThrow(message));

  test("a server is one partition, and NVLinks do not shrink the window", () => {
    const { partitions, routes } = modelOf({ kind: "rail", servers: 4 });
    expect(partitions).toMatchObject({ count: 4 + 8 + 4, lookaheadPs: 1e6 });
    for (let host = 0; host < 32; host++) expect(partitions.of[host]).toBe(partitions.of[routes.wiring.serverOf[host]]);
  });

  test("routes, buffers and timeouts are those of the same network without NVLinks", () => {
    for (const kind of ["roce", "ultra-ethernet"]) {
      const rest = { fabric: { kind }, transport: { baseRtt: "longest" } };
      const [rail, plain] = [
        { kind: "rail", servers: 64, nvlinkDelay: "5us" },
        { kind: "leaf-spine", leaves: 16, spines: 32, hostsPerLeaf: 32 },
      ].map((topology) => {
        const { timeoutBudget, transports, buffer, ratesBps, routes } = modelOf(topology, rest);
        const members = routes.byMember.length;
        return [
          timeoutBudget,
          transports[0].baseRttPs,
          Math.max(...buffer.totalBytes),
          ratesBps,
          members,
          routes.sets.length,
        ];
      });
      expect(rail).toEqual(plain);
    }
  });

  test("no detour leads through an NVSwitch", () => {
    const { topology } = wiringOf({ servers: 2, gpusPerServer: 2 });
    const wiring = new Wiring(topology);
    const nic = wiring.onlyNicOf[0];
    const routes = new Routes(wiring, new Set([nic, wiring.peerOf[nic]]));
    expect([routes.portsToward(0, 3), routes.portsToward(3, 0)]).toEqual([[], []]);
    expect(routes.portsToward(0, 1).map((port) => wiring.isNvLink(port))).toEqual([true]);
  });

  test("spread placement uses every leaf and every server alike", () => {
    const wiring = wiringOf({ servers: 4, gpusPerServer: 4 });
    const hosts = place(new FreeHosts([...Array(16).keys()], wiring), 16, "spread", wiring);
    expect(hosts.slice(0, 4)).toEqual([0, 5, 10, 15]);
    expect(new Set(hosts).size).toBe(16);
  });
});
