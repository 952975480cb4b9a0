import type * as z from "zod/mini";
import { LIMITS } from "../../base/settings/limits.js";
import { integer, optional, section, share, time, withDefault } from "../../base/settings/schema.js";

export const convergenceSchema = section({
  maxFlows: withDefault(integer(0, LIMITS.convergenceFlows), 512, "Runs with more flows are not measured"),
  window: optional(time(1), "Rates are averaged over at least this; ten of the longest base round trips by default"),
  jain: withDefault(share(), 0.95, "Rates have settled when Jain's index stays at or above this"),
  utilization: withDefault(share(), 0.9, "... and utilisation stays at or above this"),
  share: withDefault(share(), 0.5, "... and every flow has at least this share of its fair rate"),
});

export type ConvergenceSettings = z.output<typeof convergenceSchema>;
