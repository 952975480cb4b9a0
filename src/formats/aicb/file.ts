/** The text of an AICB or SimAI workload, as a checked header and rows. */
import { quote, suggestion, type Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatCount } from "../../base/settings/units.js";
import type { Collective } from "../../workloads/collectives/kinds.js";
import type { Parallelism } from "../../workloads/training/parallel-groups.js";
import { Lines } from "../text/lines.js";
import { isNumber, readBytes, readTimePs, readWhole } from "../text/values.js";

const POLICIES = [
  "HYBRID_TRANSFORMER_FWD_IN_BCKWD",
  "HYBRID_TRANSFORMER",
  "HYBRID_DATA_MODEL",
  "HYBRID_MODEL_DATA",
  "HYBRID_CUSTOMIZED",
  "HYBRID_DLRM",
  "HYBRID_DLRM_ENHANCED",
  "DISTRIBUTED_INFERENCE",
  "DATA",
  "MODEL",
  "MICRO",
] as const;
export type Policy = (typeof POLICIES)[number];

export const PHASES = ["forward", "inputGradient", "weightGradient"] as const;
export type Phase = (typeof PHASES)[number];
export const PHASE_WORDS = { forward: "forward", inputGradient: "input gradient", weightGradient: "weight gradient" };

const KINDS = new Map<string, Collective>([
  ["ALLREDUCE", "all-reduce"],
  ["ALLGATHER", "all-gather"],
  ["REDUCESCATTER", "reduce-scatter"],
  ["ALLTOALL", "all-to-all"],
  ["BROADCAST", "broadcast"],
]);

const COLLECTIVE_WORD = /^(?:NONE|ALL(?:REDUCE|GATHER|TOALL)|REDUCESCATTER|BROADCAST)/i;

const KEYS = ["model_parallel_NPU_group", "ep", "pp", "vpp", "ga", "all_gpus", "pp_comm", "mode"] as const;
const ROW_KEYS = ["checkpoints", "checkpoint_initiates", "DLRM_LAST_BOTTOM_LAYER"] as const;
const ALL_KEYS = [...KEYS, ...ROW_KEYS];
type Key = (typeof ALL_KEYS)[number];

/** Lines within which the header must come, and characters that are searched for them. */
const HEAD_LINES = 20;
const HEAD_CHARACTERS = 65_536;
const ROW_FIELDS = 12;

export interface Exchange {
  /** As the file spells it, such as `ALLTOALL_EP`. */
  readonly word: string;
  readonly kind: Collective;
  /** The group that a suffix selects. */
  readonly group?: Parallelism;
  readonly bytes: number;
}

export interface Row extends Readonly<Record<Phase, { readonly computePs: number; readonly exchange?: Exchange }>> {
  readonly name: string;
  readonly line: number;
  /** The file's, or the row's own under `HYBRID_CUSTOMIZED`. */
  readonly policy: Policy;
  readonly updatePs: number;
}

export interface AicbFile {
  readonly headerLine: number;
  readonly policy: Policy;
  readonly tp?: number;
  readonly ep: number;
  readonly pp: number;
  readonly gpus?: number;
  readonly microBatches?: number;
  /** `vpp`: the parts of the model on each stage. */
  readonly chunks?: number;
  readonly stageBytes?: number;
  /** `mode: 1`, in which AICB writes inference. */
  readonly isInference: boolean;
  /** Whether the header has a key that ASTRA-sim 1 cannot read. */
  readonly hasSimAiKeys: boolean;
  /** Positions in `rows`, ascending, as are the next two. */
  readonly checkpoints: readonly number[];
  readonly recomputeAt: readonly number[];
  readonly lastBottomRow: number;
  readonly rows: readonly Row[];
}

export const isTransformer = (policy: Policy): boolean => policy.startsWith("HYBRID_TRANSFORMER");

const policyOf = (word: string) => POLICIES.find((policy) => policy === word.toUpperCase());
const headerWords = (lines: Lines): string[] => lines.fields.join(" ").match(/[^\s:=]+/g) ?? [""];

const isRow = ({ fields }: Lines): boolean =>
  fields.length >= ROW_FIELDS && [3, 6, 9].every((at) => COLLECTIVE_WORD.test(fields[at]));

function hasRow(text: string): boolean {
  const lines = new Lines("", text);
  for (let seen = 0; seen < HEAD_LINES && lines.next(); seen++) if (isRow(lines)) return true;
  return false;
}

/** Whether only a row count lies between this line and a row, which shows a header whatever its policy. */
function standsAboveRows({ text, offset }: Lines): boolean {
  const below = new Lines("", text.slice(offset, offset + HEAD_CHARACTERS));
  return below.next() && below.fields.length === 1 && isNumber(below.fields[0]) && below.next() && isRow(below);
}

/** Moves past any title. */
function findHeader(lines: Lines): boolean {
  for (let seen = 0; seen < HEAD_LINES && lines.next(); seen++) {
    const [first, second] = headerWords(lines);
    if (/^HYBRID_\w+$/.test(first) || keyOf(second ?? "") === "model_parallel_NPU_group") return true;
    if (policyOf(first) && (second === undefined || first.includes("_") || keyOf(second))) return true;
    if (standsAboveRows(lines)) return true;
  }
  return false;
}

export function looksLikeAicb(text: string): boolean {
  const head = text.slice(0, HEAD_CHARACTERS);
  if (hasRow(head)) return true;
  const lines = new Lines("", head);
  if (!findHeader(lines)) return false;
  if (lines.content.includes("_")) return true;
  // "Data" or "Model" alone may be the title of another format's table.
  for (let seen = 0; seen < 2 && lines.next(); seen++) {
    if (lines.fields.some((field) => COLLECTIVE_WORD.test(field))) return true;
  }
  return /^\s*(?:MICRO|MODEL|DATA)\s+\d+\s*$/.test(lines.text);
}

export function parseAicbFile(path: string, text: string, warn: Warn): AicbFile {
  const lines = new Lines(path, text);
  if (!findHeader(lines)) throw lines.error(`Expected a first line that begins with ${POLICIES.join(", ")}.`, 1);
  const headerLine = lines.line;
  const [word, ...words] = headerWords(lines);
  const policy = readPolicy(lines, word);
  const values = readKeys(lines, words, warn);
  const single = <Value>(key: Key, read: (text: string) => Value): Value | undefined => {
    const given = values.get(key);
    if (given && given.length !== 1) throw lines.error(`${key} needs one value, but has ${given.length}.`);
    return given && read(given[0]);
  };
  const whole = (key: Key, min = 1) => single(key, (text) => readWhole(lines, key, text, min, LIMITS.hosts));
  const header = {
    headerLine,
    policy,
    tp: whole("model_parallel_NPU_group"),
    // Dense models are also written with 0.
    ep: whole("ep", 0) || 1,
    pp: whole("pp", 0) || 1,
    gpus: whole("all_gpus"),
    microBatches: whole("ga", 0),
    chunks: whole("vpp", 0),
    isInference: single("mode", (text) => readWhole(lines, "mode", text, 0, 1)) === 1,
    hasSimAiKeys: KEYS.some((key) => key !== "model_parallel_NPU_group" && values.has(key)),
    stageBytes: single("pp_comm", (text) => readBytes(lines, "pp_comm", text)),
    checkpoints: readRowList(lines, "checkpoints", values),
    recomputeAt: readRowList(lines, "checkpoint_initiates", values),
    lastBottomRow: whole("DLRM_LAST_BOTTOM_LAYER", 0) ?? 0,
  };
  if (header.pp > 1 && !isTransformer(policy)) {
    throw lines.error(`${policy} has no pipeline. Remove pp, or use the policy HYBRID_TRANSFORMER.`);
  }
  const rows = readRows(lines, policy);
  const beyond = [...header.checkpoints, ...header.recomputeAt, header.lastBottomRow].find((row) => row >= rows.length);
  if (beyond) {
    throw lines.error(`The header names row ${beyond}, but the rows are 0 to ${rows.length - 1}.`, headerLine);
  }
  const stranded = header.recomputeAt.find((row) => !(header.checkpoints[0] <= row));
  if (stranded !== undefined) {
    throw lines.error(`checkpoint_initiates names row ${stranded}, but no checkpoint comes before it.`, headerLine);
  }
  return { ...header, rows };
}

function readPolicy(lines: Lines, word: string): Policy {
  const policy = policyOf(word);
  if (policy) return policy;
  throw lines.error(`Unknown policy ${quote(word)}.${suggestion(word, POLICIES)} Expected ${POLICIES.join(", ")}.`);
}

function keyOf(word: string): Key | undefined {
  const lower = word.toLowerCase();
  // AICB's micro-benchmark generator has its own name for ep.
  return lower === "expert_parallel_npu_group" ? "ep" : ALL_KEYS.find((key) => key.toLowerCase() === lower);
}

/** Each word that begins with a letter is a key, and the numbers up to the next are its values. */
function readKeys(lines: Lines, words: readonly string[], warn: Warn): Map<Key, string[]> {
  const values = new Map<Key, string[]>();
  let current: string[] | undefined;
  for (const [at, word] of words.entries()) {
    if (/^\p{L}/u.test(word)) {
      const key = keyOf(word);
      current = [];
      if (key && values.has(key)) throw lines.error(`${key} is given twice.`);
      if (key) values.set(key, current);
      else passOverKey(lines, word, at + 1 < words.length, warn);
    } else if (current) current.push(word);
    else if (/DLRM/i.test(lines.fields[0])) {
      // ASTRA-sim writes this value without its key.
      current = [word];
      values.set("DLRM_LAST_BOTTOM_LAYER", current);
    } else throw lines.error(`The value ${quote(word)} has no key before it, such as model_parallel_NPU_group:.`);
  }
  return values;
}

/** SimAI passes over keys that it does not know, and its forks add some. A misspelt one would lose its value. */
function passOverKey(lines: Lines, word: string, hasValue: boolean, warn: Warn): void {
  const meant = suggestion(word, ALL_KEYS);
  if (meant || !hasValue) throw lines.error(`Unknown key ${quote(word)}.${meant} Expected ${ALL_KEYS.join(", ")}.`);
  warn(lines.note(`The key ${quote(word)} is ignored, as it is by SimAI.`));
}

function readRowList(lines: Lines, key: Key, values: ReadonlyMap<Key, string[]>): number[] {
  const [count, ...rows] = (values.get(key) ?? ["0"]).map((text) => readWhole(lines, key, text, 0, LIMITS.operations));
  if (count !== rows.length) throw lines.error(`${key} must be a count followed by that many row numbers.`);
  return rows.sort((a, b) => a - b);
}

function readRows(lines: Lines, policy: Policy): Row[] {
  if (!lines.next()) throw lines.error("The file ends before its row count. It may be cut short.");
  if (lines.fields.length > 1) throw lines.unexpected("the row count on a line of its own");
  const count = readWhole(lines, "The row count", lines.fields[0], 0, LIMITS.operations);
  const declared = `Line ${lines.line} gives a row count of ${formatCount(count)}`;
  const rows: Row[] = [];
  while (lines.next()) {
    if (rows.length === count) throw lines.error(`${declared}, but more follows: ${quote(lines.content)}.`);
    rows.push(readRow(lines, policy));
  }
  if (rows.length < count) {
    throw lines.error(`${declared}, but the file ends after ${formatCount(rows.length)}. It may be cut short.`);
  }
  return rows;
}

function readRow(lines: Lines, policy: Policy): Row {
  const { fields } = lines;
  const hasPolicy = policy === "HYBRID_CUSTOMIZED";
  const width = ROW_FIELDS + (hasPolicy ? 1 : 0);
  if (fields.length !== width) {
    const cut =
      fields.length < width && lines.text.slice(lines.offset).trim() === "" ? " The file may be cut short." : "";
    const layout = "name, dependency, three times compute, collective and bytes, then update time";
    throw lines.error(
      `A row has ${width} fields (${layout}${hasPolicy ? " and policy" : ""}), but this has ${fields.length}.${cut}`,
    );
  }
  const timePs = (what: string, text: string) => readTimePs(lines, what, text, "ns", LIMITS.timePs);
  const [forward, inputGradient, weightGradient] = PHASES.map((phase, at) => {
    const [compute, word, size] = fields.slice(2 + 3 * at);
    const computePs = timePs(`The ${PHASE_WORDS[phase]} compute time`, compute);
    const bytes = readBytes(lines, `The ${PHASE_WORDS[phase]} size`, size);
    return { computePs, exchange: readExchange(lines, word.toUpperCase(), bytes) };
  });
  return {
    name: fields[0],
    line: lines.line,
    forward,
    inputGradient,
    weightGradient,
    updatePs: timePs("The update time", fields[ROW_FIELDS - 1]),
    policy: hasPolicy ? readPolicy(lines, fields[ROW_FIELDS]) : policy,
  };
}

function readExchange(lines: Lines, word: string, bytes: number): Exchange | undefined {
  if (word === "NONE") return undefined;
  const [, stem, group] = /^(.*?)(?:_(DP_EP|EP))?$/.exec(word) as RegExpExecArray;
  const kind = KINDS.get(stem);
  if (kind) return { word, kind, bytes, group: group as Parallelism | undefined };
  const names = [...KINDS.keys()];
  const expected = `Expected NONE, or ${names.join(", ")}, alone or with _EP or _DP_EP.`;
  throw lines.error(`Unknown collective ${quote(word)}.${suggestion(stem, names)} ${expected}`);
}
