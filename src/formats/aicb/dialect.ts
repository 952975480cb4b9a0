/** SimAI and ASTRA-sim 1 read the same text, and differ in one size: an all-gather's is its result, or one rank's input. */
import type { Dialect } from "../../workloads/ranks/schedule.js";
import { type AicbFile, isTransformer, PHASES, type Row } from "./file.js";

/** The rows that AICB writes once a step, above and below those of its micro-batches. */
export const OPENING_ROW = /^(?:norm|layernorm|grad_(?:norm|gather|param\w*)|embedding_grads|moe_grad_norm\d)$/;
export const CLOSING_ROW = /^(?:embedding_norm|cross_entropy\d|optimizer\d)$/;
/** Names that only AICB gives. */
const AICB_ROW = /^(?:micro_test|grad_(?:norm|gather|param\w*)|embedding_(?:grads|layer)|cross_entropy\d)$/;

/** ASTRA-sim 1 knows neither broadcasts nor the suffixes of expert groups. */
const hasSimAiCollective = (row: Row): boolean =>
  PHASES.some((phase) => row[phase].exchange?.group !== undefined || row[phase].exchange?.kind === "broadcast");

/** Undefined where the file could be either. */
export function dialectOf({ policy, hasSimAiKeys, rows }: AicbFile): Dialect | undefined {
  const isAicbPolicy = policy === "HYBRID_TRANSFORMER_FWD_IN_BCKWD" || policy === "MICRO";
  // SimAI reads its keys under both transformer policies, and under no other.
  if ((hasSimAiKeys && (isAicbPolicy || isTransformer(policy))) || rows.some(hasSimAiCollective)) return "simai";
  if (!isAicbPolicy) return "astra-sim";
  return rows.some(({ name }) => AICB_ROW.test(name)) ? "simai" : undefined;
}
