/** The config.txt of the HPCC simulator and its forks: a stream of keys, each followed by its values. */

import { isDeepStrictEqual } from "node:util";
import { InputError, quote, suggestion, type Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatRate, PS_PER_US, parseTimePs } from "../../base/settings/units.js";
import { joinUnits } from "../text/fields.js";
import { Lines } from "../text/lines.js";
import { Place } from "../text/place.js";
import { badValue, isNumber, numberIn, readProbability, readRateBps, readTimePs, readWhole } from "../text/values.js";

/** `next` takes the key's next value. */
type Reader<Value> = (next: () => string, place: Place, key: string) => Value;

const MAX_COUNT = 1_000_000;

const text: Reader<string> = (next) => next();
const probability: Reader<number> = (next, place, key) => readProbability(place, key, next());

/** A time that no run can reach means never, as in the configs of ASTRA-sim and SimAI. */
const stopTime: Reader<number> = (next, place, key) => {
  const word = next();
  const timePs = isNumber(word) ? Number(word) * 1e12 : (parseTimePs(word) ?? 0);
  return timePs > LIMITS.timePs ? Number.POSITIVE_INFINITY : readTimePs(place, key, word, "s", LIMITS.timePs);
};

function whole(min: number, max = MAX_COUNT): Reader<number> {
  return (next, place, key) => readWhole(place, key, next(), min, max);
}

function decimal(min: number, max: number): Reader<number> {
  return (next, place, key) => {
    const word = next();
    const value = numberIn(place, word);
    if (value >= min && value <= max) return value;
    throw badValue(place, key, word, `a number from ${min} to ${max}`);
  };
}

const flag: Reader<boolean> = (next, place, key) => {
  const word = next();
  if (/^(?:true|false)$/i.test(word)) return word.toLowerCase() === "true";
  if (isNumber(word) && [0, 1].includes(Number(word))) return Number(word) === 1;
  throw badValue(place, key, word, "0 or 1");
};

const rate: Reader<number> = (next, place, key) => {
  const word = next();
  return Number.parseFloat(word) === 0 && !word.includes(",") ? 0 : readRateBps(place, key, word, "bps");
};

/** The simulator cuts its timers to whole microseconds. */
const period: Reader<number> = (next, place, key) => {
  const word = next();
  const periodPs = readTimePs(place, key, word, "us", LIMITS.timePs);
  if (periodPs < PS_PER_US) throw badValue(place, key, word, "at least 1 (microseconds)");
  return periodPs - (periodPs % PS_PER_US);
};

/** A count, then that many pairs of a port's rate and a value. */
function byRate(read: Reader<number>): Reader<Map<number, number>> {
  return (next, place, key) => {
    const entries = new Map<number, number>();
    for (let left = readWhole(place, `The count of ${key}`, next(), 0, 1000); left > 0; left--) {
      const rateBps = readRateBps(place, `A rate in ${key}`, next(), "bps");
      entries.set(rateBps, read(next, place, `${key} at ${formatRate(rateBps)}`));
    }
    return entries;
  };
}

/** The time counts from here, where flow files begin by convention. */
const LINK_DOWN_FROM_PS = 2e12;

/** A time of 0 means never. */
const linkDown: Reader<{ atPs: number; link: number[] } | false> = (next, place, key) => {
  const afterUs = whole(0, (LIMITS.timePs - LINK_DOWN_FROM_PS) / PS_PER_US)(next, place, `The time of ${key}`);
  const link = ["first", "second"].map((end) => whole(0, 1e15)(next, place, `The ${end} node of ${key}`));
  return afterUs > 0 && { atPs: LINK_DOWN_FROM_PS + afterUs * PS_PER_US, link };
};

const READERS = {
  TOPOLOGY_FILE: text,
  FLOW_FILE: text,
  SIMULATOR_STOP_TIME: stopTime,
  PACKET_PAYLOAD_SIZE: whole(16, LIMITS.mtuBytes),
  BUFFER_SIZE: whole(1),
  ERROR_RATE_PER_LINK: probability,
  LINK_DOWN: linkDown,
  PAUSE_TIME: decimal(0, 1e15),
  ENABLE_TRACE: flag,
  ENABLE_QCN: flag,
  KMIN_MAP: byRate(decimal(0, 1e12)),
  KMAX_MAP: byRate(decimal(0, 1e12)),
  PMAX_MAP: byRate(probability),
  CC_MODE: whole(0),
  HAS_WIN: flag,
  VAR_WIN: flag,
  GLOBAL_T: flag,
  RATE_BOUND: flag,
  ACK_HIGH_PRIO: flag,
  L2_ACK_INTERVAL: whole(0, 1e15),
  L2_BACK_TO_ZERO: flag,
  MIN_RATE: rate,
  RATE_AI: rate,
  RATE_HAI: rate,
  DCTCP_RATE_AI: rate,
  EWMA_GAIN: probability,
  ALPHA_RESUME_INTERVAL: period,
  RATE_DECREASE_INTERVAL: period,
  RP_TIMER: period,
  FAST_RECOVERY_TIMES: whole(0),
  CLAMP_TARGET_RATE: flag,
  U_TARGET: decimal(0.01, 2),
  MI_THRESH: whole(0),
  FAST_REACT: flag,
  INT_MULTI: whole(1, 1000),
  MULTI_RATE: flag,
  SAMPLE_FEEDBACK: flag,
  // The forks' own keys.
  ENABLE_PFC: flag,
  ENABLE_SEANET: flag,
  SW_FAST_CNP: flag,
  RETRANSMISSION_TIME_FACTOR: decimal(0, 1e15),
  RDMA_HW_DEBUG_LOG: flag,
  SWITCH_DEBUG_LOG: flag,
  LB_MODE: whole(0),
  ENABLE_IRN: flag,
  RANDOM_SEED: whole(0, Number.MAX_SAFE_INTEGER),
};

/** Keys of one value that name outputs, do nothing, or matter only with a setting that is refused. */
const IDLE_KEYS = [
  ...["FCT_OUTPUT_FILE", "PFC_OUTPUT_FILE", "TRACE_FILE", "TRACE_OUTPUT_FILE"],
  ...["QLEN_MON_FILE", "QLEN_MON_START", "QLEN_MON_END"],
  ...["MON_START", "MON_END", "QP_MON_INTERVAL", "QLEN_MON_INTERVAL", "BW_MON_INTERVAL", "NIC_TOTAL_PAUSE_TIME"],
  ...["USE_DYNAMIC_PFC_THRESHOLD", "DATA_RATE", "LINK_DELAY", "L2_CHUNK_SIZE", "PINT_LOG_BASE", "PINT_PROB"],
];
/** Of the first DCQCN simulator, whose switches and adapters are not those of HPCC's. */
const DCQCN_KEY = /^(?:KMIN|KMAX|PMAX|DCTCP_GAIN|CNP_INTERVAL|BYTE_COUNTER|PACKET_LEVEL_ECMP)$/i;
const FORK_OUTPUT = /^[A-Z_]+_(?:OUTPUT|MON)_FILE$/;
const KEYS = [...Object.keys(READERS), ...IDLE_KEYS];

export type Ns3Key = keyof typeof READERS;
type Ns3Value<Key extends Ns3Key> = ReturnType<(typeof READERS)[Key]>;

interface Word {
  readonly text: string;
  readonly line: number;
  readonly startsLine: boolean;
}

/** Times are in picoseconds and rates in bits per second. Other values are as the file gives them. */
export class Ns3Config {
  private readonly entries = new Map<string, { value: unknown; written: string; line: number }>();
  private readonly assumed = new Map<Ns3Key, string>();

  constructor(
    readonly file: string,
    content: string,
    readonly warn: Warn,
  ) {
    const lines = new Lines(file, content);
    const words: Word[] = [];
    while (lines.next()) {
      // The simulator's own documentation annotates a config in braces.
      const fields = lines.content.includes("{")
        ? lines.content.replace(/\{[^{}]*\}/g, " ").split(/\s+/)
        : lines.fields;
      joinUnits(fields.filter(Boolean)).forEach((field, index) => {
        words.push({ text: field, line: lines.line, startsLine: index === 0 });
      });
    }
    if (!words.some(keyOf)) {
      throw new InputError("This is not an ns-3 config: it has no key such as TOPOLOGY_FILE or CC_MODE.", { file });
    }
    const older = words.find((word) => word.startsLine && DCQCN_KEY.test(word.text));
    if (older && !words.some((word) => keyOf(word) === "CC_MODE")) {
      const problem = `${older.text} and the lack of CC_MODE mark a config of the first DCQCN simulator, which is not modelled.`;
      const fix =
        "Name its topology and flow files in a scenario, or add CC_MODE 1 to run it as HPCC's would, without that key.";
      throw new InputError(`${problem} ${fix}`, { file, line: older.line });
    }
    for (let at = 0; at < words.length; ) at = keyOf(words[at]) ? this.readKey(words, at) : this.skip(words, at);
    this.warnOfCommentedKeys(content);
  }

  get<Key extends Ns3Key>(key: Key): Ns3Value<Key> | undefined {
    return this.entries.get(key)?.value as Ns3Value<Key> | undefined;
  }

  /** For a key that matters. `fallback` is spelt as in a file, and `warnOfAssumptions` reports its use. */
  need<Key extends Ns3Key>(key: Key, fallback: string | number): Ns3Value<Key> {
    const value = this.get(key);
    if (value !== undefined) return value;
    this.assumed.set(key, String(fallback));
    return READERS[key](() => String(fallback), new Place(this.file), key) as Ns3Value<Key>;
  }

  warnOfAssumptions(): void {
    const settings = [...this.assumed].map(([key, fallback]) => `${key} ${fallback}`);
    if (settings.length > 0) this.warn(`${this.file}: Not set, so assumed: ${settings.join(", ")}.`);
  }

  /** `message` follows the key and its values. */
  warnAbout(key: Ns3Key, message: string): void {
    this.warn(this.error(key, message).message);
  }

  error(key: Ns3Key, message: string): InputError {
    const { written = key, line } = this.entries.get(key) ?? {};
    return new InputError(`${written} ${message}`, { file: this.file, line });
  }

  /** Returns where the next key may be. */
  private readKey(words: readonly Word[], first: number): number {
    const key = keyOf(words[first]) as string;
    const place = new Place(this.file);
    const { line } = words[first];
    let at = first + 1;
    const next = (): string => {
      if (at === words.length || keyOf(words[at])) {
        const problem = at === first + 1 ? "needs a value after it" : `needs more than its ${at - first - 1} values`;
        throw place.error(`${key} ${problem}.`, line);
      }
      place.line = words[at].line;
      return words[at++].text;
    };
    if (!Object.hasOwn(READERS, key)) {
      if (at < words.length && !keyOf(words[at])) next();
      return at;
    }
    let value: unknown = READERS[key as Ns3Key](next, place, key);
    const values = words.slice(first + 1, at).map((word) => word.text);
    const written = value instanceof Map ? key : `${key} ${values.join(" ")}`;
    const earlier = this.entries.get(key);
    if (earlier?.value instanceof Map && value instanceof Map) {
      for (const [rateBps, entry] of value) earlier.value.set(rateBps, entry);
      value = earlier.value;
    } else if (earlier && !isDeepStrictEqual(earlier.value, value)) {
      this.warn(place.note(`${written} replaces ${earlier.written} of line ${earlier.line}.`, line));
    }
    this.entries.set(key, { value, written, line });
    return at;
  }

  private skip(words: readonly Word[], first: number): number {
    const { text: word, line, startsLine } = words[first];
    const place = new Place(this.file);
    let end = first + 1;
    while (end < words.length && !words[end].startsLine && !keyOf(words[end])) end++;
    const rest = words.slice(first, end).map((skipped) => skipped.text);
    const glued = /^(\w+)[=:]/.exec(word)?.[1].toUpperCase() ?? "";
    if (KEYS.includes(glued)) {
      throw place.error(`Expected ${glued}, a space and its value, but found ${quote(rest.join(" "))}.`, line);
    }
    const hint = suggestion(word, KEYS);
    if (startsLine && /^(?:ENABLE_\w+|\w+_ENABLED?) (?:[1-9]\d*|true)\b/i.test(rest.join(" "))) {
      const feature = `${quote(rest.join(" "))} turns on a feature of another fork, which is not modelled.`;
      throw place.error(`${feature}${hint} To import without it, delete the line.`, line);
    }
    const problem = startsLine
      ? `${quote(word)} is not a known key`
      : `${quote(rest.join(" "))} follows a whole setting`;
    this.warn(place.note(`${problem}, and is not used.${hint}`, line));
    return end;
  }

  /** The simulator has no comments: it skips the `#` as an unknown word and obeys what follows. */
  private warnOfCommentedKeys(content: string): void {
    const lines = new Lines(this.file, content);
    while (lines.nextRaw()) {
      const [, key = "", value] = /(?:#|\/\/)\s+([A-Z][A-Z\d_]+)\s+(\S+)/.exec(lines.raw) ?? [];
      const live = this.entries.get(key);
      if (!Object.hasOwn(READERS, key) || (live && (live.line > lines.line || live.written === `${key} ${value}`)))
        continue;
      this.warn(lines.note(`${key} is in a comment and is not used. ns-3 knows no comments, and would obey it.`));
    }
  }
}

/** Within a line only capitals make a key, so that a remark such as "see cc_mode" is not one. */
function keyOf({ text: word, startsLine }: Word): string | undefined {
  const key = startsLine ? word.toUpperCase() : word;
  return KEYS.includes(key) || FORK_OUTPUT.test(key) ? key : undefined;
}
