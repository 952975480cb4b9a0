import { LIMITS } from "./limits.js";
import * as schema from "./schema.js";
import { parseBytes, parseRateBps, parseTimePs, splitQuantity } from "./units.js";

/** What relative quantities are relative to: `%` to the line rate, `rtt` to the round trip, `bdp` to their product. */
export interface Scale {
  readonly lineRateBps: number;
  readonly baseRttPs: number;
  readonly bdpBytes: number;
}

/** A scale with the time that a full queue takes to send, which is Infinity for a deep shared buffer. */
export interface QueueScale extends Scale {
  readonly queuePs: number;
}

/** An algorithm's parameter, declared once: checking, help and the recorded scenario all come from this. */
export interface Parameter<Value> {
  readonly default: string | number | boolean;
  readonly help: string;
  /** @internal */
  readonly schema: schema.Schema;
  /** @internal */
  resolve(setting: unknown, scale: QueueScale): Value;
}

export type Parameters = Readonly<Record<string, Parameter<unknown>>>;

export type Values<Declared extends Parameters> = {
  readonly [Name in keyof Declared]: Declared[Name] extends Parameter<infer Value> ? Value : never;
};

export function resolveParameters(
  declared: Parameters,
  settings: Record<string, unknown>,
  scale: Scale,
  queuePs = Number.POSITIVE_INFINITY,
) {
  const whole = { ...scale, queuePs };
  return Object.fromEntries(
    Object.entries(declared).map(([name, item]) => [name, item.resolve(settings[name], whole)]),
  );
}

/** @internal */
export function schemaFields(declared: Parameters): Record<string, schema.Schema> {
  return Object.fromEntries(Object.entries(declared).map(([name, item]) => [name, item.schema]));
}

/** Reads an absolute quantity, a multiple of `unit`, or the larger of two, as in `max(50us, 3rtt)`. */
function readRelative(text: string, parse: (text: string) => number | undefined, unit: string, base: number): number {
  const terms = /^max\(([^,]*),([^,]*)\)$/.exec(text)?.slice(1) ?? [text];
  const amounts = terms.map((term) => {
    const quantity = splitQuantity(term);
    return quantity?.unit.toLowerCase() === unit ? quantity.amount * base : (parse(term) ?? Number.NaN);
  });
  return Math.max(...amounts);
}

const readTimePs = (text: string, { baseRttPs }: Scale) =>
  Math.round(readRelative(text, parseTimePs, "rtt", baseRttPs));
const readRateBps = (text: string, { lineRateBps }: Scale) => readRelative(text, parseRateBps, "%", lineRateBps / 100);
const readBytes = (text: string, { bdpBytes }: Scale) =>
  text === "unlimited" ? Number.POSITIVE_INFINITY : readRelative(text, parseBytes, "bdp", bdpBytes);

/** For checking ranges before any path is known. */
const TYPICAL: Scale = { lineRateBps: 1e11, baseRttPs: 1e7, bdpBytes: 125_000 };

interface RelativeOptions {
  readonly allowZero?: boolean;
  /** Bounds the default, so that a threshold can follow the queue. Any other value is taken as it is. */
  readonly defaultAtMost?: (scale: QueueScale) => number;
}

function relative(read: (text: string, scale: Scale) => number, what: string, example: string, max: number) {
  return (
    fallback: string,
    help: string,
    { allowZero = false, defaultAtMost }: RelativeOptions = {},
  ): Parameter<number> => {
    const expected = `${what}${allowZero ? "" : " above 0"}, such as ${example}`;
    const accepts = (text: string) => schema.within(read(text, TYPICAL), allowZero ? 0 : 1, max);
    const resolve = (setting: unknown, scale: QueueScale) => {
      const most = defaultAtMost && setting === fallback ? Math.round(defaultAtMost(scale)) : Number.POSITIVE_INFINITY;
      return Math.max(allowZero ? 0 : 1, Math.min(most, read(String(setting), scale)));
    };
    return { ...plain(schema.quantity(expected, accepts), fallback, help), resolve };
  };
}

function plain<Value>(type: schema.Schema, fallback: Parameter<Value>["default"], help: string): Parameter<Value> {
  const fault = schema.faultIn(type, fallback);
  if (fault) throw new RangeError(`the default of "${help}": ${fault}`);
  const resolve = (setting: unknown) => setting as Value;
  return { default: fallback, help, schema: schema.withDefault(type, fallback, help), resolve };
}

/** The kinds of parameter. Quantities reach the algorithm as picoseconds, bits per second and bytes. */
export const param = {
  time: relative(readTimePs, "a time", "4us, 0.5rtt or max(4us, 0.5rtt)", LIMITS.timePs),
  rate: relative(readRateBps, "a rate", "20Mbps or 0.02% (of the line rate)", LIMITS.maxRateBps),
  bytes: relative(readBytes, "a size", "64KB, 1bdp or unlimited", Number.POSITIVE_INFINITY),
  number: (fallback: number, help: string, { min = 0, max = 1 } = {}) =>
    plain<number>(schema.number(min, max), fallback, help),
  integer: (fallback: number, help: string, { min = 0, max = 1_000_000 } = {}) =>
    plain<number>(schema.integer(min, max), fallback, help),
  flag: (fallback: boolean, help: string) => plain<boolean>(schema.flag(), fallback, help),
  oneOf: <const Word extends string>(words: readonly [Word, ...Word[]], help: string) =>
    plain<Word>(schema.oneOf(...words), words[0], `${help} (${words.join(", ")})`),
};
