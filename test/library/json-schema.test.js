import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import Ajv from "ajv";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { checkScenario } from "../../src/simulation/scenario.js";
import { CLI } from "../support/cli.js";
import { losslessFabric, lossyFabric, randomScenario } from "../support/random-scenarios.js";

const schema = JSON.parse(readFileSync(join(dirname(CLI), "scenario.schema.json"), "utf8"));
const validate = new Ajv({ strict: true, allowUnionTypes: true, strictTypes: false }).compile(schema);
const faultsOf = (scenario) => (validate(scenario) ? [] : validate.errors);
const EXAMPLES = new URL("../../examples/", import.meta.url);

test.each(readdirSync(EXAMPLES).filter((file) => file.endsWith(".yaml")))("%s fits the schema", (file) => {
  expect(faultsOf(parse(readFileSync(new URL(file, EXAMPLES), "utf8")))).toEqual([]);
});

test("whatever a run accepts fits the schema, before and after its defaults are filled in", () => {
  const check = (random) => {
    const scenario = { ...random, topology: random.topology.nodes ? { kind: "file", path: "t.txt" } : random.topology };
    expect([...faultsOf(scenario), ...faultsOf(checkScenario(scenario))]).toEqual([]);
  };
  fc.assert(fc.property(randomScenario(fc.oneof(losslessFabric, lossyFabric)), check), { seed: 10 });
});

test.each([
  "sead: 1",
  "seed: -1",
  "stop: 5",
  "stop: 5 m",
  "fabric: { ecn: { kmni: 1KB } }",
  "transport: { congestion: dcqnc }",
  "transport: { congestion: { kind: hpcc, gain: 1 } }",
  "topology: { kind: star }",
  "jobs: [{ name: a }]",
])("%s does not fit", (change) => {
  const good = {
    topology: { kind: "star", hosts: 2 },
    fabric: { ecn: "off" },
    jobs: [{ workload: { kind: "incast", size: 1 } }],
  };
  expect([validate(good), validate({ ...good, ...parse(change) })]).toEqual([true, false]);
});

test("it tells an editor what a key means, and its default", () => {
  expect(schema.properties.fabric.anyOf[0].properties.mtu).toMatchObject({
    description: "Most payload in a packet",
    default: "4096B",
  });
});
