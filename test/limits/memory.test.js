import { expect, test } from "vitest";
import { roomCheckFor } from "../../src/runtime/memory.js";
import { asShortage } from "../../src/runtime/shortage.js";
import { sumOf } from "../../src/workloads/counts.js";
import { countsOf } from "../../src/workloads/traffic.js";
import { workspace } from "../support/cli.js";
import { experimentOf } from "../support/simulate.js";
import { runCapped } from "./capped.js";

const star = (hosts) => ({ kind: "star", hosts });
/** 16 hosts offer 100 million flows a second. */
const poisson = (duration) => ({ kind: "poisson", sizes: 1000, load: 0.5, duration });
const scenarioOf = (hosts, workload, rest) => ({ topology: star(hosts), jobs: [{ workload }], ...rest });
const PAIRS = { kind: "pairs", size: 1000, iterations: 1_000_000 };

test.each([
  ["flows", "ulimit -v 4000000", scenarioOf(16, poisson("490ms")), /49,000,000 flows .* ulimit -v leaves/],
  ["flows", "ulimit -d 4000000", scenarioOf(16, poisson("490ms")), /49,000,000 flows .* ulimit -d/],
  ["connections", "true", scenarioOf(1024, { kind: "all-to-all", size: "1MB", iterations: 2 }), /max-old-space-size/],
])("a run whose %s cannot fit is refused in one line, before the work", (_, limit, scenario, message) => {
  const place = workspace({ "s.yaml": scenario });
  const { status, stderr } = runCapped(place, `${limit}; ulimit -t 5`, ["run", "s.yaml"]);
  expect(stderr).toMatch(/^error: s.yaml:1: jobs.0.workload: [^\n]*\n$/);
  expect(stderr).toMatch(message);
  expect([status, place.list(".")]).toEqual([2, ["s.yaml"]]);
});

test("a job that the stop time cuts short runs, however long it is, on the threads that fit", () => {
  const topology = { kind: "fat-tree", k: 4 };
  const place = workspace({ "s.yaml": scenarioOf(16, PAIRS, { topology, stop: "20us" }) });
  const { status, stderr } = runCapped(place, "ulimit -v 2000000", ["run", "s.yaml", "--threads", "4", "--no-report"]);
  expect(stderr).toContain("Memory is too short for 4 threads");
  expect(status).toBe(3);
});

test("a cgroup of 4 GiB holds 30 million flows, and not 49 million", () => {
  const check = roomCheckFor({ engine: "packet" }, { heapBytes: 2 ** 31, memoryBytes: 2 ** 32, addressBytes: 1e15 });
  expect(() => check(sumOf({ flows: 30e6 }), 0)).not.toThrow();
  expect(() => check(sumOf({ flows: 49e6 }), 0)).toThrow(/cgroup gives this process 4.29 GB/);
});

test.each([
  [{ kind: "all-reduce", size: "1MB", channels: 2, queuePairs: 3 }, 8 * 6, 0],
  [{ kind: "all-to-all", size: "1MB", algorithm: "pairwise" }, 0, 8 * 7],
  [{ kind: "all-to-all", size: "1MB", iterations: 2 }, 8 * 7, 0],
  [{ kind: "gather", size: "1MB" }, 7, 0],
  [{ kind: "permutation", size: "1MB" }, 8, 0],
  [PAIRS, 8, 0],
])("%o keeps %i connections, and opens %i for one message", (workload, connections, briefConnections) => {
  const [job] = experimentOf({ topology: star(8), workload }).jobs;
  expect(countsOf(job, 4096)).toMatchObject({ connections, briefConnections });
});

test("an allocation that fails is told in one line, and other faults stay faults", () => {
  const thrownBy = (work) => {
    try {
      work();
    } catch (error) {
      return asShortage(error);
    }
  };
  expect(thrownBy(() => new ArrayBuffer(2 ** 52)).message).toMatch(/^The run is out of memory/);
  expect(thrownBy(() => new Array(-1))).toBeInstanceOf(RangeError);
});
