// Inputs whose meaning takes both a file and the scenario that names it.
import { expect, test } from "vitest";
import { parseOverride } from "../../src/formats/overrides.js";
import { ScenarioFile } from "../../src/formats/scenario-file.js";
import { buildChecked, checkSource } from "../../src/runtime/load.js";
import { save } from "./helpers.js";
import { BLOCKS, SLURM } from "./machine-samples.js";

async function build(text, ...sets) {
  const source = new ScenarioFile(save(text, "s.yaml")).with(sets.map(parseOverride));
  return buildChecked(await checkSource(source), () => {}).experiment;
}

const star = (workload) => `topology: { kind: star, hosts: 4, rate: 40Gbps }\njobs: [{ workload: { ${workload} } }]\n`;
const ns3 = (...lines) => star(`kind: flows, path: ${save(`${lines.length}\n${lines.join("\n")}\n`)}`);
const bytesOf = async (...given) => [...(await build(...given)).jobs[0].flows.bytes];

test("a distribution's unit scales its flows, and needs a file", async () => {
  const text = star(`kind: poisson, sizes: ${save("3 1 0\n3 1 1\n")}, load: 0.5, duration: 10us`);
  await expect(build(text)).rejects.toThrow(/unit: 1460B/);
  expect(new Set(await bytesOf(text, "jobs.0.workload.unit=1460B"))).toEqual(new Set([4380]));
  await expect(build(text, "jobs.0.workload.unit=1460B", "jobs.0.workload.sizes=hadoop")).rejects.toThrow(
    /unit: applies only/,
  );
});

test("the DCQCN simulator's packets are those of the fabric", async () => {
  const text = ns3("1 3 3 5000 1.0 4.0", "2 3 3 5000 1.0 4.0");
  const { flows } = (await build(text, "fabric.mtu=1000B")).jobs[0];
  expect([...flows.bytes, ...flows.startPs]).toEqual([5e6, 5e6, 1e12, 1e12]);
  expect(await bytesOf(text, "fabric.mtu=500B")).toEqual([2.5e6, 2.5e6]);
});

test("dialect settles six columns that fit both simulators", async () => {
  const text = ns3("1 3 3 10 1 4");
  expect(await bytesOf(text, "jobs.0.workload.dialect=hpcc")).toEqual([1]);
  expect(await bytesOf(text, "jobs.0.workload.dialect=dcqcn")).toEqual([40_960]);
  await expect(build(text, "jobs.0.workload.dialect=conweave")).rejects.toThrow(/as dialect is conweave/);
  await expect(build(star("kind: flows, list: [], dialect: hpcc"))).rejects.toThrow(/dialect: applies only/);
});

test("flows that their stop would cut short run only until then", async () => {
  // Each takes 0.82 s of the receiver's link.
  const [one, two] = ["1 3 3 1000000 1.0 2.0", "2 3 3 1000000 1.0 2.0"];
  expect(await bytesOf(ns3(one))).toEqual([4.096e9]);
  await expect(build(ns3(one, two))).rejects.toThrow(/:3: .*before its stop.*stop: 2s/);
  expect(await bytesOf(ns3(one, two), "stop=2s")).toHaveLength(2);
});

test.each(["1.000", '"64.000"', "'1.000 B'"])("a size of %s is refused, in a file or a flag", async (size) => {
  const refusal = /could mean \d+000 or \d+: write no thousands separator/;
  await expect(build(star(`kind: incast, size: ${size}`))).rejects.toThrow(refusal);
  await expect(build(star("kind: incast, size: 5"), `jobs.0.workload.size=${size}`)).rejects.toThrow(refusal);
});

test("1.000 is no count, but is 1 where fractions are allowed", async () => {
  const text = star("kind: incast, size: 1.000KB");
  await expect(build(text, "seed=1.000")).rejects.toThrow(/could mean 1000 or 1/);
  const { scenario, jobs } = await build(text, "fabric.ecn.pmax=1.000", "fabric.pfc.alpha=2.000");
  expect([scenario.fabric.ecn.pmax, scenario.fabric.pfc.alpha, jobs[0].flows.bytes[0]]).toEqual([1, 2, 1000]);
  expect(() => parseOverride("sizes=[64,000]")).toThrow(/thousands separator/);
});

test("an InfiniBand machine runs as one, unless the scenario names a fabric", async () => {
  const on = (dump) => `topology: { kind: file, path: ${save(dump)} }\njobs: [{ workload: { kind: incast, size: 9 } }]`;
  const scenarioOf = async (...given) => (await build(...given)).scenario;
  const dump = on(BLOCKS);
  expect(await scenarioOf(dump)).toEqual(await scenarioOf(dump, "fabric=infiniband"));
  expect((await scenarioOf(dump, "fabric.mtu=2048")).fabric.kind).toBe("infiniband");
  expect((await scenarioOf(dump, "fabric=roce")).fabric.kind).toBe("roce");
  expect((await scenarioOf(on(SLURM))).fabric.kind).toBe("roce");
  await expect(build(dump, "fabric.pfc=off")).rejects.toThrow(/add kind: roce/);
});
