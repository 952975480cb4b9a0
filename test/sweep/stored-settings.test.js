import { readdirSync, readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { InputError } from "../../src/base/settings/errors.js";
import { BUILT_IN } from "../../src/simulation/algorithms.js";
import { checkScenario } from "../../src/simulation/scenario.js";
import { matchSettings } from "../../src/studies/stored-settings.js";
import { recordScenario } from "../../src/summary/scenario-record.js";
import { sampled } from "../support/size.js";

const recorded = (given) => recordScenario(checkScenario(given), BUILT_IN);
const matches = (yaml, given) => matchSettings(yaml, given, checkScenario(given), []) !== undefined;

const GIVEN = {
  topology: { kind: "star", hosts: 6 },
  fabric: { mtu: "2048B", ecn: { kmin: "20KB" } },
  transport: { congestion: "hpcc", timeout: "1ms" },
  aggregation: "flexina",
  probes: { ports: [["leaf0", "host0"]] },
  jobs: [
    { hosts: 3, transport: { congestion: "dcqcn", timeout: "auto" }, workload: { kind: "incast", size: "1KB" } },
    { hosts: 2, lane: 0, workload: { kind: "parameter-server", size: "8KB" } },
  ],
  faults: [{ at: "5us", link: ["leaf0", "host1"], rate: "25Gbps", for: "5us" }],
};

test("defaults that were other, and keys that were not there yet, do not count", () => {
  const yaml = recorded(GIVEN)
    .replace(/delay: \S+ # default/, "delay: 7us # default")
    .replace(/ +tieBreak: .*\n/, "")
    .replace(/ +convergence:\n( {4}.*\n)+/, "");
  expect(yaml).toContain("7us");
  expect(yaml).not.toMatch(/tieBreak|jain/);
  expect(matches(yaml, GIVEN)).toBe(true);
  expect(matches(yaml, { ...GIVEN, topology: { ...GIVEN.topology, delay: "7us" } })).toBe(true);
  expect(matches(yaml, { ...GIVEN, topology: { ...GIVEN.topology, delay: "1us" } })).toBe(false);
  expect(matches(yaml, { ...GIVEN, fabric: { ...GIVEN.fabric, tieBreak: "port" } })).toBe(false);
});

/** The value without one of its keys or items, in every way. */
function* lessOne(value) {
  if (typeof value !== "object" || value === null) return;
  for (const [key, part] of Object.entries(value)) {
    const { [key]: _, ...rest } = value;
    yield Array.isArray(value) ? Object.values(rest) : rest;
    for (const less of lessOne(part)) yield Array.isArray(value) ? value.with(key, less) : { ...value, [key]: less };
  }
}

function inForce(given) {
  try {
    return checkScenario(given);
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

const EXAMPLES = new URL("../../examples/", import.meta.url);
const examples = readdirSync(EXAMPLES)
  .filter((name) => name.endsWith(".yaml"))
  .map((name) => [name, { ...parse(readFileSync(new URL(name, EXAMPLES), "utf8")), sweep: undefined, seed: undefined }])
  .filter(([, given]) => inForce(given));

test.each(sampled(100, [["two jobs", GIVEN], ...examples]))(
  "in %s, each key that acts counts, given or dropped",
  (_, given) => {
    const whole = recorded(given);
    expect(matches(whole, given)).toBe(true);
    const acting = [...lessOne(given)].filter(
      (less) => inForce(less) && !isDeepStrictEqual(inForce(less), inForce(given)),
    );
    expect(acting.length).toBeGreaterThan(0);
    expect(acting.filter((less) => matches(whole, less) || matches(recorded(less), given))).toEqual([]);
  },
);
