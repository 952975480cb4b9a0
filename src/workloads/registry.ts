import type * as z from "zod/mini";
import { choice } from "../base/settings/schema.js";
import {
  allReduce,
  allToAll,
  barrier,
  parameterServer,
  plainCollective,
  rootedCollective,
} from "./collectives/workloads.js";
import { manyToMany } from "./exchange/prepare.js";
import { incast, permutation, poisson } from "./flows/generators.js";
import { givenFlows } from "./flows/given-flows.js";
import { pairs, stencil } from "./loops/neighbours.js";
import { storage } from "./loops/storage-workload.js";
import { trace } from "./ranks/trace.js";
import { training } from "./training/settings.js";
import type { WorkloadDefinition } from "./workload.js";

/** By kind, in the order of the JSON Schema. */
export const WORKLOADS = {
  flows: givenFlows,
  permutation,
  incast,
  poisson,
  "many-to-many": manyToMany,
  pairs,
  stencil,
  storage,
  "all-reduce": allReduce,
  "parameter-server": parameterServer,
  "all-gather": plainCollective("all-gather"),
  "reduce-scatter": plainCollective("reduce-scatter"),
  "all-to-all": allToAll,
  broadcast: rootedCollective("broadcast"),
  reduce: rootedCollective("reduce"),
  gather: rootedCollective("gather"),
  scatter: rootedCollective("scatter"),
  barrier,
  trace,
  training,
};

type Schemas = { [Kind in keyof typeof WORKLOADS]: (typeof WORKLOADS)[Kind]["schema"] };

export const workloadSchema = choice(
  Object.fromEntries(Object.entries(WORKLOADS).map(([kind, { schema }]) => [kind, schema])) as Schemas,
);

export type WorkloadSettings = z.output<typeof workloadSchema>;

export const definitionOf = ({ kind }: WorkloadSettings) => WORKLOADS[kind] as WorkloadDefinition;
