import { existsSync } from "node:fs";
import { join, parse } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { InputError, type Warn } from "../base/settings/errors.js";
import { LIMITS } from "../base/settings/limits.js";
import { formatCount } from "../base/settings/units.js";
import type { Override } from "../formats/overrides.js";
import type { ScenarioSource } from "../formats/scenario-file.js";
import { notingReads } from "../formats/text/files.js";
import { RECEIPT, RUNS } from "../runtime/folder-claim.js";
import { buildChecked, type Checked, checkSource } from "../runtime/load.js";
import { mapPaths, pathFrom, textFrom } from "../runtime/stored-paths.js";
import { type Axes, isSeed } from "./axes.js";
import { combinationsOf, inOrder, refuseClashes } from "./combine.js";
import { digest, type Fingerprint, Fingerprinter } from "./fingerprint.js";
import { flatSettings } from "./flat-settings.js";
import { type Wanted, wantedOf } from "./other-builds.js";

export interface RunSpec {
  /** Of its folder. */
  readonly name: string;
  /** By axis. */
  readonly labels: readonly string[];
  readonly seed: number;
  /** They turn the file into this run's scenario, but for the seed. */
  readonly overrides: readonly Override[];
  readonly settings: Readonly<Record<string, string>>;
  /** These two are absent if its settings are refused before its files are read. */
  readonly fingerprint?: Fingerprint;
  readonly wanted?: Wanted;
  /** Why it cannot run. */
  readonly refusal?: InputError;
}

export interface Expansion {
  readonly runs: readonly RunSpec[];
  /** Every file that a run reads. */
  readonly inputs: readonly string[];
}

interface ExpandOptions {
  /** Of the results, from which `settings` gives paths. */
  readonly folder: string;
  readonly signal: AbortSignal;
  readonly warn: Warn;
  /** False under Slurm, whose nodes have other memory than this process. */
  readonly runsHere?: boolean;
  onProgress(checked: number, combinations: number): void;
}

/** Checks every combination, and throws if none can run or has been run. An aborted check returns nothing. */
export async function expandSweep(
  source: ScenarioSource,
  fixed: readonly Override[],
  axes: Axes,
  options: ExpandOptions,
): Promise<Expansion | undefined> {
  const seedChoices = axes.seedAxis?.choices ?? [];
  const count = axes.axes.reduce((runs, { choices }) => runs * choices.length, seedChoices.length || axes.seedCount);
  if (count > LIMITS.sweepRuns) {
    throw new InputError(
      `This sweep has ${formatCount(count)} runs. Expected at most ${formatCount(LIMITS.sweepRuns)}: use fewer values or seeds.`,
    );
  }
  const combinations = combinationsOf(axes.axes).map((choices) => ({
    labels: choices.map(({ label }) => label),
    varied: choices.flatMap(({ overrides }) => overrides),
  }));
  // Of two seeds, at least one differs from a seed that is given elsewhere.
  for (const { overrides } of seedChoices.length > 0 ? seedChoices.slice(0, 2) : [{ overrides: [] }]) {
    for (const { varied } of combinations) refuseClashes(source.data, fixed, [...varied, ...overrides]);
  }

  const isStored = (name: string) => existsSync(join(options.folder, RUNS, name, RECEIPT));
  const fromHere = textFrom(options.folder);
  // A name holds no absolute path, unless its run is stored under it. The slash tells a path from one that was typed so.
  const nameOf = (labels: readonly string[], seed: number) => {
    const asTyped = runName(axes, labels, seed);
    const shown = labels.map((label) => (fromHere(label) === label ? label : `/${fromHere(label)}`));
    return isStored(asTyped) ? asTyped : runName(axes, shown, seed);
  };
  const fingerprinter = new Fingerprinter();
  const inputs = new Set<string>();
  const runs: RunSpec[] = [];
  for (const [index, { labels, varied }] of combinations.entries()) {
    const overrides = inOrder([...fixed, ...varied]);
    const checked = await orRefusal(() => checkSource(source.with(overrides)));
    const isRefused = checked instanceof InputError;
    const settings = isRefused
      ? {}
      : flatSettings(mapPaths(checked.scenario, (path) => pathFrom(options.folder, path)));
    if (!isRefused) for (const file of checked.files) inputs.add(file);

    // Reading the inputs and drawing the traffic is costly, so it ends with the first seed that passes.
    let known: Pick<RunSpec, "fingerprint" | "wanted"> = {};
    let hasPassed = false;
    for (const seed of seedsOf(axes, source, overrides)) {
      let refusal = isRefused ? checked : undefined;
      if (!isRefused && !hasPassed) {
        const [built, read] = notingReads(() =>
          refusalOr(() => buildChecked(withSeed(checked, seed), options.warn, options.runsHere)),
        );
        const fingerprint = await orRefusal(() => fingerprinter.of(checked, read));
        refusal = [built, fingerprint].find((outcome) => outcome instanceof InputError);
        hasPassed = !refusal;
        for (const file of read) inputs.add(file);
        const model = built instanceof InputError ? undefined : built;
        const wanted = wantedOf(source.with(overrides).data, checked, read, model);
        if (!(fingerprint instanceof InputError)) known = { fingerprint, wanted };
      }
      if (options.signal.aborted) return undefined;
      runs.push({ name: nameOf(labels, seed), labels, seed, overrides, settings, ...known, refusal });
    }
    options.onProgress(index + 1, combinations.length);
  }
  if (runs.every(({ refusal, name }) => refusal && !isStored(name))) throw runs[0].refusal;
  return { runs, inputs: [...inputs] };
}

/** What the pages of a sweep call it. */
export const titleOf = ({ file = "scenario" }: ScenarioSource): string => parse(file).name;

export function withSeed(checked: Checked, seed: number): Checked {
  return { ...checked, scenario: { ...checked.scenario, seed } };
}

function asRefusal(error: unknown): InputError {
  if (error instanceof InputError) return error;
  throw error;
}

function refusalOr<Result>(work: () => Result): Result | InputError {
  try {
    return work();
  } catch (error) {
    return asRefusal(error);
  }
}

/** It also lets the event loop turn, so that Ctrl-C is seen. */
const orRefusal = <Result>(work: () => Result | Promise<Result>) => nextTurn().then(work).catch(asRefusal);

function seedsOf({ seedAxis, seedCount }: Axes, source: ScenarioSource, overrides: readonly Override[]): number[] {
  if (seedAxis) return seedAxis.choices.map(({ label }) => Number(label));
  const given = overrides.findLast(({ path }) => path.join() === "seed") ?? { value: source.data.seed };
  // A seed that is not valid is refused with its scenario.
  const first = isSeed(given.value) ? given.value : 1;
  if (!isSeed(first + (seedCount - 1))) {
    const problem = `The seeds from ${first} would pass ${Number.MAX_SAFE_INTEGER}. Start from a smaller one.`;
    throw new InputError(problem, { file: `--seeds ${seedCount}` });
  }
  return Array.from({ length: seedCount }, (_, index) => first + index);
}

/**
 * Such as `congestion-hpcc_load-0.3_seed-1`. It depends on no other run, so it outlives changes to the lists of values.
 * A digest stands in for what a file name cannot hold, capitals included: some file systems do not tell them apart.
 */
function runName({ axes }: Axes, labels: readonly string[], seed: number): string {
  const parts = axes.map(({ name }, axis) => `${name.split(".").at(-1)}-${labels[axis]}`);
  const safe = parts.map((part) => (part.match(/[A-Za-z\d]+(?:[.-][A-Za-z\d]+)*/g) ?? []).join("-").slice(0, 40));
  const text = safe.join("_").slice(0, 100);
  const isExact = text === parts.join("_") && text === text.toLowerCase();
  return [text, isExact ? "" : digest(JSON.stringify(labels)).slice(0, 10), `seed-${seed}`].filter(Boolean).join("_");
}
