import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ScenarioSource } from "../../src/formats/scenario-file.js";
import { checkScenario, InputError, plan } from "../../src/index.js";
import { buildChecked, checkSource } from "../../src/runtime/load.js";
import { workspace } from "../support/cli.js";
import { checkSchedule } from "../support/schedule-checker.js";
import { expectTablesToDeliver } from "./forwarding.js";

const leafSpine = (leaves, spines, hostsPerLeaf, more) => ({
  kind: "leaf-spine",
  leaves,
  spines,
  hostsPerLeaf,
  ...more,
});
const SMALL = leafSpine(2, 2, 2);

async function cablingOf(topology) {
  const source = new ScenarioSource({ topology, jobs: [{ workload: { kind: "flows", list: [] } }] }, ".");
  return buildChecked(await checkSource(source), () => {}).experiment.topology;
}

/** Five switches in a ring with a chord and a doubled cable, and eight hosts, of which one has two cables. */
function irregular() {
  const hosts = [0, 1, 2, 3, 4, 5, 6, 7].map((host) => `${host} ${8 + (host % 5)}`);
  const cables = [...hosts, "0 10", "8 9", "8 9", "9 10", "10 11", "11 12", "12 8", "9 12"];
  const text = `13 5 ${cables.length}\n8 9 10 11 12\n${cables.map((ends) => `${ends} 100Gbps 1us 0\n`).join("")}`;
  return { kind: "file", path: join(workspace({ "ring.txt": text }).folder, "ring.txt") };
}

test.each([
  ["a star", () => ({ kind: "star", hosts: 8 })],
  ["a leaf-spine", () => leafSpine(4, 3, 3)],
  ["a taper with parallel cables", () => leafSpine(3, 2, 6, { parallelLinks: 2 })],
  ["a fat-tree", () => ({ kind: "fat-tree", k: 4 })],
  ["rails", () => ({ kind: "rail", servers: 4, gpusPerServer: 2, serversPerLeaf: 2 })],
  ["an irregular fabric", irregular],
])("on %s, the tables carry every run along its path, and the response back", async (_, make) => {
  const topology = make();
  const cabling = await cablingOf(topology);
  const name = (host) => cabling.nodes[host].name;
  const hosts = cabling.nodes.flatMap((node, number) => (node.isSwitch ? [] : [number]));
  const group = fc.shuffledSubarray(hosts, { minLength: 1 });
  const sizes = fc.array(fc.oneof(fc.constant(0), fc.nat(2000)), { minLength: 37, maxLength: 37 });
  const holds = async (senders, receivers, bytes, schedule) => {
    const matrix = senders.map((_, row) => receivers.map((_, column) => bytes[(5 * row + column) % 37]));
    const planned = await plan({ topology, senders, receivers, matrix, schedule, unit: 256 });
    const runs = [...planned.schedule()];
    const rows = runs.map((run) => ({ ...run, start_slot: run.startSlot, src: name(run.src), dst: name(run.dst) }));
    const messages = senders
      .flatMap((src, row) => receivers.map((dst, at) => ({ src: name(src), dst: name(dst), bytes: matrix[row][at] })))
      .filter(({ src, dst }) => src !== dst);
    expect(checkSchedule(cabling, rows, messages, 256)).toEqual([]);
    expectTablesToDeliver(cabling, runs, planned.ids(), planned.routes());
    if (topology.kind !== "leaf-spine" || topology.parallelLinks) return;
    // A leaf tells spines apart only by ID, so no receiver could do with fewer.
    for (const dst of receivers) {
      const ways = new Set(runs.filter((run) => run.dst === dst).map(({ path }) => path.slice(1).join(" ")));
      const leaves = [...ways].map((way) => way.split(" ")[0]);
      const fewest = Math.max(1, ...leaves.map((leaf) => leaves.filter((other) => other === leaf).length));
      expect(planned.ids().filter(({ host }) => host === dst)).toHaveLength(fewest);
    }
  };
  const schedules = fc.constantFrom("optimal", "virtual-destination");
  await fc.assert(fc.asyncProperty(group, group, sizes, schedules, holds), { seed: 7, numRuns: 12 });
});

test("the matrix's shape chooses the first and the last hosts", async () => {
  const planned = await plan({ topology: SMALL, matrix: [[4097], new Float64Array([1])] });
  expect(planned.summary).toMatchObject({ slots: 3, boundSlots: 3, unitBytes: 4096, bytes: 4098, slotUs: null });
  expect(new Set([...planned.schedule()].map(({ src, dst }) => `${src}>${dst}`))).toEqual(new Set(["0>3", "1>3"]));
});

test("a host's bytes for itself are left out, with a warning", async () => {
  const planned = await plan({ topology: SMALL, senders: [1], receivers: [1, 2], matrix: [[7, 9]] });
  expect([planned.summary.bytes, planned.warnings]).toEqual([9, [expect.stringMatching(/7 bytes/)]]);
});

test("the warnings about a topology file are passed on", async () => {
  const planned = await plan({
    topology: { kind: "file", path: "examples/machine-fabric.txt" },
    receivers: 1,
    size: 1,
  });
  expect(planned.warnings).toEqual([expect.stringMatching(/Assumed, as the file does not say/)]);
});

test.each([
  [256, 8],
  [257, 16],
])("%i IDs need %i bits", async (hosts, idBits) => {
  const { summary } = await plan({ topology: { kind: "star", hosts }, receivers: 1, size: 1 });
  expect(summary).toMatchObject({ ids: hosts, idBits });
});

test("RapidIO refuses more IDs than 16 bits can number", async () => {
  const matrix = [new Float64Array(65_536)];
  const exchange = { topology: leafSpine(257, 1, 256), matrix, fabric: "rapidio" };
  await expect(plan(exchange)).rejects.toThrow(/65,537 destination IDs.*65,536/);
});

test("a checked scenario gives the same plan, with times", async () => {
  const workload = { kind: "many-to-many", senders: 2, receivers: 2, size: "4KiB", guard: "12ns" };
  const timed = await plan(await checkScenario({ topology: SMALL, fabric: "rapidio", jobs: [{ workload }] }));
  const bare = await plan({ topology: SMALL, fabric: "rapidio", senders: 2, receivers: 2, size: "4KiB" });
  expect([...timed.schedule()]).toEqual([...bare.schedule()]);
  // 276 B at 16 Gb/s take 138 ns.
  expect(timed.summary).toMatchObject({ slots: 32, slotUs: 0.15, guardUs: 0.012, durationUs: 4.8 });
});

test.each([
  [{}, /either size or matrix/],
  [{ size: 1, matrix: [[1]] }, /either size or matrix/],
  [{ size: 1, sendrs: 2 }, /Did you mean "senders"/],
  [{ size: -1 }, /^size: -1 is not allowed/],
  [{ size: 1, unit: 0 }, /^unit: 0 is not allowed/],
  [{ size: 1, schedule: "shift" }, /optimal, virtual-destination/],
  [{ size: 1, senders: 5 }, /^senders: 5 is more than the 4 hosts/],
  [{ size: 1, senders: [1, 1] }, /^senders.1: 1 is listed twice/],
  [{ size: 1, receivers: [4] }, /^receivers.0: 4 is not the number of a host/],
  [{ matrix: "sizes.csv" }, /list of rows/],
  [{ matrix: [[1, 2], [3]] }, /^matrix.1: has 1 column, for 2 receivers/],
  [{ matrix: [[1, -2]] }, /^matrix.0.1: -2 is not allowed/],
  [{ matrix: [[1]], senders: 2 }, /has 1 row, for 2 senders/],
  [{ size: 1, topology: undefined }, /topology: is missing/],
  [{ jobs: [] }, /checkScenario/],
])("refuses %j", async (request, reason) => {
  const error = await plan({ topology: SMALL, ...request }).catch((caught) => caught);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(reason);
});
