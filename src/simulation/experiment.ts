import type * as z from "zod/mini";
import { check, toPs } from "../base/settings/schema.js";
import { fabricDefaults, usesCredits } from "../fabric/settings.js";
import { generateTopology } from "../topology/generators/registry.js";
import {
  type FileOptions,
  fileOptions,
  type MachineKey,
  machineDefaults,
  topologySchema,
} from "../topology/settings.js";
import { type Topology, withLoss } from "../topology/topology.js";
import { Wiring } from "../topology/wiring.js";
import { builtInSizes } from "../workloads/flows/prepare.js";
import type { Job } from "../workloads/job.js";
import { workloadSchema } from "../workloads/job-settings.js";
import { type TrafficInputs, TrafficPlanner } from "../workloads/prepare-jobs.js";
import type { Scenario } from "./scenario.js";

type GivenTopology = Topology & { readonly defaulted?: readonly MachineKey[] | undefined };

/** The core reads no files: whoever drives it does. */
export interface Inputs extends TrafficInputs {
  readTopology(path: string, options: FileOptions): GivenTopology;
}

/** A scenario with its files read and its traffic drawn. It is plain data, which can be cloned to another thread. */
export interface Experiment {
  /** Also with the defaults that depend on a workload's form, or on an input file. */
  readonly scenario: Scenario;
  readonly topology: Topology;
  readonly jobs: readonly Job[];
  /** A port of each cable that an input file says has failed before the run. */
  readonly failedPorts: readonly number[];
}

export function prepareExperiment(scenario: Scenario, inputs: Inputs): Experiment {
  const { topology: settings, fabric } = scenario;
  const { cables } = fabricDefaults(fabric.kind);
  const given: GivenTopology =
    settings.kind === "file"
      ? inputs.readTopology(settings.path, fileOptions(settings, cables))
      : generateTopology(settings);
  const switchDelayPs = toPs(fabric.switchDelay);
  const address = settings.kind === "file" ? settings.firstAddress : undefined;
  const topology = {
    nodes: given.nodes.map(({ name, isSwitch, isNvSwitch, switchDelayPs: own, ...identity }) => ({
      name,
      isSwitch,
      isNvSwitch,
      switchDelayPs: isSwitch ? (own ?? switchDelayPs) : 0,
      ...identity,
    })),
    links: fabric.loss === 0 ? given.links : withLoss(given, fabric.loss),
    forwarding: given.forwarding,
    avoidsDeadlock:
      usesCredits(fabric) ||
      scenario.jobs.some((job) => (job.transport?.balancing ?? scenario.transport.balancing).kind === "d-mod-k"),
    isClos: given.isClos === true,
    firstAddress: address?.split(".").reduce((high, byte) => (high << 8) | Number(byte), 0),
  };
  const { jobs, defaults, failedPorts } = new TrafficPlanner(scenario, new Wiring(topology), inputs).plan();
  const complete = {
    ...scenario,
    topology: filled(topologySchema, settings, machineDefaults(given.defaulted ?? [], cables)),
    jobs: scenario.jobs.map((job, at) => ({ ...job, workload: filled(workloadSchema, job.workload, defaults[at]) })),
  };
  return { scenario: complete, topology, jobs, failedPorts };
}

/** The check puts the keys in the schema's order, so that a recorded scenario is recorded again as it was. */
function filled<Settings extends object>(
  schema: z.ZodMiniType<Settings>,
  given: Settings,
  defaults: object = {},
): Settings {
  return Object.keys(defaults).length === 0 ? given : check(schema, { ...defaults, ...given });
}

/** The same scenario with the path of each input file replaced. */
export function mapInputPaths(scenario: Scenario, map: (path: string, at: (string | number)[]) => string): Scenario {
  const topology = { ...scenario.topology };
  if (topology.kind === "file") {
    for (const key of ["path", "names", "routes"] as const) {
      const path = topology[key];
      if (path !== undefined) topology[key] = map(path, ["topology", key]);
    }
  }
  return {
    ...scenario,
    topology,
    jobs: scenario.jobs.map((job, index) => {
      const { workload } = job;
      const at = ["jobs", index, "workload"];
      if ((workload.kind === "flows" || workload.kind === "storage") && workload.path !== undefined) {
        return { ...job, workload: { ...workload, path: map(workload.path, [...at, "path"]) } };
      }
      if (workload.kind === "trace") {
        const groups = workload.groups && { groups: map(workload.groups, [...at, "groups"]) };
        return { ...job, workload: { ...workload, path: map(workload.path, [...at, "path"]), ...groups } };
      }
      if ("matrix" in workload && workload.matrix !== undefined) {
        return { ...job, workload: { ...workload, matrix: map(workload.matrix, [...at, "matrix"]) } };
      }
      if (workload.kind === "poisson" && !builtInSizes(workload.sizes)) {
        return { ...job, workload: { ...workload, sizes: map(String(workload.sizes), [...at, "sizes"]) } };
      }
      return job;
    }),
  };
}
