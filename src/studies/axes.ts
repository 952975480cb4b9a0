import { stringify } from "yaml";
import { flagOrigin, InputError, quote, suggestion } from "../base/settings/errors.js";
import { isMapping } from "../base/settings/schema.js";
import { type Override, parseOverride } from "../formats/overrides.js";
import type { ScenarioSource } from "../formats/scenario-file.js";
import type { SweepAxis } from "./sweep-report/records.js";
import { RESULT_COLUMNS } from "./sweep-report/tables.js";

/** One value of a path, or one named variant. */
export interface Choice {
  readonly label: string;
  readonly overrides: readonly Override[];
}

export interface Axis {
  /** A scenario path, or the name of a group of variants. */
  readonly name: string;
  readonly choices: readonly Choice[];
}

export interface Axes {
  /** All but the seed, those of the file first. */
  readonly axes: readonly Axis[];
  /** Its choices are known to be valid seeds. */
  readonly seedAxis?: Axis;
  /** Without a seed axis: how many seeds to run, from the scenario's own. */
  readonly seedCount: number;
}

const AXIS_FORMS =
  "a list of values, as in topology.spines: [4, 8], or named variants, as in scheme: { mine: { transport.congestion: hpcc } }";

/** A setting's value on one line. */
export function valueText(value: unknown): string {
  if (typeof value !== "object" || value === null) return String(value);
  return stringify(value, { collectionStyle: "flow", lineWidth: 0, aliasDuplicateObjects: false }).trim();
}

export const isSeed = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;

/** The axes under `sweep:`, changed and added to by each `--vary` and by `--seeds`. */
export function readAxes(source: ScenarioSource, varied: readonly string[], seedCount?: number): Axes {
  const given = source.data.sweep ?? {};
  if (!isMapping(given))
    throw source.errorAt(["sweep"], `${quote(given)} is not allowed. Expected axes, each ${AXIS_FORMS}.`);
  const axes = new Map(Object.entries(given).map(([name, values]) => [name, fileAxis(source, name, values)]));

  const flags = new Map<string, string>();
  for (const text of varied) {
    const origin = flagOrigin("--vary", text);
    const { name, values } = parseVary(text, origin);
    if (flags.has(name))
      reject(origin, `${name} is varied already, by ${flags.get(name)}. Give all its values at once.`);
    flags.set(name, origin);
    const group = Object.hasOwn(given, name) && isMapping(given[name]) ? axes.get(name) : undefined;
    axes.set(name, group ? pickVariants(group, values, origin) : pathAxis(name, values, () => origin));
  }
  if (seedCount !== undefined && flags.has("seed")) {
    reject(`--seeds ${seedCount}`, `${flags.get("seed")} gives the seeds already. Use one of the two.`);
  }
  const seedAxis = seedCount === undefined ? axes.get("seed") : undefined;
  axes.delete("seed");
  return { axes: [...axes.values()], seedAxis, seedCount: seedCount ?? 1 };
}

export function labelsOf({ axes }: Axes, stored: (label: string) => string): SweepAxis[] {
  return axes.map(({ name, choices }) => ({ name, labels: choices.map(({ label }) => stored(label)) }));
}

function reject(origin: string, problem: string): never {
  throw new InputError(problem, { file: origin });
}

function parseVary(text: string, origin: string): { name: string; values: unknown[] } {
  const equals = text.indexOf("=");
  if (equals < 0) reject(origin, "Expected PATH=A,B,C, such as transport.congestion=dcqcn,hpcc.");
  let values: unknown;
  try {
    values = parseOverride(`values=[${text.slice(equals + 1)}]`).value;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    reject(origin, `${error.reason} Expected values with commas between them, such as dcqcn,hpcc.`);
  }
  if (!Array.isArray(values) || values.length === 0) reject(origin, "Expected at least one value after the =.");
  return { name: text.slice(0, equals).trim(), values };
}

function fileAxis(source: ScenarioSource, name: string, given: unknown): Axis {
  const at = ["sweep", name];
  if (Array.isArray(given) && given.length > 0) {
    return pathAxis(name, given, (index) => source.locationOf([...at, index]));
  }
  if (!isMapping(given) || Object.keys(given).length === 0) {
    throw source.errorAt(at, `${quote(given)} is not allowed. Expected ${AXIS_FORMS}.`);
  }
  if (RESULT_COLUMNS.includes(name)) {
    throw source.errorAt(at, `${quote(name)} names a column of the results. Expected another name for these variants.`);
  }
  const choices = Object.entries(given).map(([label, settings]): Choice => {
    if (!isMapping(settings) && settings !== null) {
      const expected = "a variant's settings by path, such as { transport.congestion: hpcc }";
      const hint = `To vary one setting, give its whole path and a list: ${name}.${label}: [A, B].`;
      throw source.errorAt([...at, label], `${quote(settings)} is not allowed. Expected ${expected}. ${hint}`);
    }
    const overrides = Object.entries(settings ?? {}).map(([path, value]) =>
      overrideOf(path, value, source.locationOf([...at, label, path])),
    );
    return { label, overrides };
  });
  return { name, choices };
}

function overrideOf(dotted: string, value: unknown, origin: string): Override {
  const path = dotted.split(".");
  if (path.includes("") || path[0] === "sweep") {
    reject(origin, `${quote(dotted)} cannot be varied. Expected the path of a setting, such as jobs.0.workload.size.`);
  }
  if (dotted === "seed" && !isSeed(value)) {
    reject(
      origin,
      `seed: ${quote(value)} is not allowed. Expected a whole number from 0 to ${Number.MAX_SAFE_INTEGER}.`,
    );
  }
  return { path, value, origin };
}

function pathAxis(name: string, values: readonly unknown[], originOf: (index: number) => string): Axis {
  const choices = values.map((value, index) => ({
    label: valueText(value),
    overrides: [overrideOf(name, value, originOf(index))],
  }));
  return withoutRepeats({ name, choices }, originOf);
}

function pickVariants({ name, choices }: Axis, wanted: readonly unknown[], origin: string): Axis {
  const labels = choices.map(({ label }) => label);
  const unknown = wanted.map(valueText).find((label) => !labels.includes(label));
  if (unknown !== undefined) {
    const known = `${suggestion(unknown, labels)} Its variants are ${labels.join(", ")}.`;
    reject(origin, `${name} has no variant ${quote(unknown)}.${known}`);
  }
  return withoutRepeats({ name, choices: wanted.map((one) => choices[labels.indexOf(valueText(one))]) }, () => origin);
}

/** A run counted twice would narrow its confidence interval. */
function withoutRepeats(axis: Axis, originOf: (index: number) => string): Axis {
  const seen = new Set<string>();
  for (const [index, { label }] of axis.choices.entries()) {
    if (seen.has(label)) reject(originOf(index), `${axis.name} lists ${quote(label)} twice. Expected each value once.`);
    seen.add(label);
  }
  return axis;
}
