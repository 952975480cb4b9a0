import { existsSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { readFlowFile } from "../formats/flow-file.js";
import { type Override, ScenarioFile } from "../formats/scenario-file.js";
import { readSizeFile } from "../formats/size-file.js";
import { readTopologyFile } from "../formats/topology-file.js";
import { quote, SettingError, type Warn } from "../settings/errors.js";
import { type Inputs, mapInputPaths, prepareExperiment } from "../simulation/experiment.js";
import { buildModel, type Model } from "../simulation/model.js";
import { checkScenario } from "../simulation/scenario.js";
import { BUILT_IN_SIZES } from "../workloads/size-distribution.js";
import { findExample } from "./examples.js";

export interface Loaded {
  readonly model: Model;
  /** The scenario's own file, then those that it names. */
  readonly files: readonly string[];
}

export function fileInputs(warn: Warn): Inputs {
  return {
    readTopology: (path) => readTopologyFile(path, warn).topology,
    readFlows: (path, startUnit) => readFlowFile(path, startUnit, warn),
    readSizes: (path) => readSizeFile(path, warn),
    warn,
  };
}

/** A file of that name wins over an example. A folder does not: it may be the example's results. */
export function scenarioPath(fileOrExample: string): string {
  const isFile = existsSync(fileOrExample) && !statSync(fileOrExample).isDirectory();
  if (isFile || /[./\\]/.test(fileOrExample)) return fileOrExample;
  return findExample(fileOrExample, `There is no scenario file or example named ${quote(fileOrExample)}.`).file;
}

/** Reads and checks everything. After this, nothing that the user wrote can fail. */
export function loadModel(file: string, overrides: readonly Override[], warn: Warn): Loaded {
  const source = new ScenarioFile(file, overrides);
  return source.locating(() => {
    const files = [file];
    const scenario = mapInputPaths(checkScenario(source.data), (given, at) => {
      const beside = resolve(dirname(file), given);
      // A path typed on the command line may also be meant from the current folder.
      const path = !existsSync(beside) && source.overrideOf(at) && existsSync(given) ? resolve(given) : beside;
      if (!existsSync(path)) {
        const names = at.at(-1) === "sizes" ? `, one size, or one of ${[...BUILT_IN_SIZES.keys()].join(", ")}` : "";
        const problem = `${quote(given)} is not allowed: there is no file ${path}. Expected a path from the scenario's folder${names}.`;
        throw new SettingError(at, problem);
      }
      files.push(path);
      return path;
    });
    return { model: buildModel(prepareExperiment(scenario, fileInputs(warn))), files };
  });
}
