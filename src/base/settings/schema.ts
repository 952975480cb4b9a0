import * as z from "zod/mini";
import { quote, SettingError, type SettingPath, suggestion } from "./errors.js";
import { LIMITS } from "./limits.js";
import {
  asDecimal,
  formatBytes,
  formatRate,
  formatTime,
  parseBytes,
  parseRateBps,
  parseShare,
  parseTimePs,
  thousandsHint,
} from "./units.js";

// Compiling a parser for each object would take longer than the one parse that a command needs.
z.config({ jitless: true });

/** Settings keep the user's own spelling, such as `1.5us`; `toPs`, `toBps` and `toBytes` read checked ones. */
export type Quantity = string | number;

export const toPs = (setting: Quantity): number => parseTimePs(String(setting)) as number;
export const toPsOrNever = (setting: Quantity): number =>
  setting === "never" ? Number.POSITIVE_INFINITY : toPs(setting);
export const toBps = (setting: Quantity): number => parseRateBps(String(setting)) as number;
export const toBytes = (setting: Quantity): number => parseBytes(String(setting)) as number;

/** What the JSON Schema says of a value. */
type Json = Record<string, unknown>;

/** One value. `expected` completes the sentence "Expected ...". */
export function value<Value>(expected: string, json: Json, accepts: (input: unknown) => boolean) {
  return z.custom<Value>(accepts, { error: expected }).register(z.globalRegistry, json);
}

export function quantity(expected: string, accepts: (text: string) => boolean, json: Json = {}) {
  const isQuantity = (input: unknown) => typeof input === "string" || typeof input === "number";
  const type = ["string", "number"];
  return value<Quantity>(expected, { type, ...json }, (input) => isQuantity(input) && accepts(String(input)));
}

/** `maximum` is about bare numbers, and `pattern` about text. */
const NEEDS_UNIT = { minimum: 0, maximum: 0, pattern: "^\\s*(0|\\+?[\\d.].*[sS]|.*[dD][rR](10)?)\\s*$" };

function annotate<Type extends z.ZodMiniType>(schema: Type, json: Json): Type {
  z.globalRegistry.add(schema, { ...z.globalRegistry.get(schema), ...json });
  return schema;
}

/** Tells the JSON Schema of shorthands and other forms that are expanded before the check. */
export function alsoAccepting<Type extends z.ZodMiniType>(schema: Type, ...forms: Json[]): Type {
  const known = (z.globalRegistry.get(schema)?.alsoAccepts ?? []) as Json[];
  return annotate(schema, { alsoAccepts: [...known, ...forms] });
}

export function within(amount: number | undefined, min: number, max: number): boolean {
  return amount !== undefined && amount >= min && amount <= max;
}

export function time(minPs = 0, maxPs: number = LIMITS.timePs) {
  const expected = `a time with a unit (ps, ns, us, ms or s), such as 1.5us, from ${formatTime(minPs)} to ${formatTime(maxPs)}`;
  return quantity(expected, (text) => within(parseTimePs(text), minPs, maxPs), NEEDS_UNIT);
}

export function rate() {
  const { minRateBps, maxRateBps } = LIMITS;
  const expected = `a rate with a unit, such as 100Gbps, 25 Gb/s or 4xHDR, from ${formatRate(minRateBps)} to ${formatRate(maxRateBps)}`;
  return quantity(expected, (text) => within(parseRateBps(text), minRateBps, maxRateBps), NEEDS_UNIT);
}

export function size(minBytes = 0, maxBytes: number = LIMITS.flowBytes) {
  const expected = `whole bytes, such as 4096, 8MB or 64MiB, from ${formatBytes(minBytes)} to ${formatBytes(maxBytes)}`;
  return quantity(expected, (text) => within(parseBytes(text), minBytes, maxBytes));
}

export function integer(min: number, max: number) {
  const accepts = (input: unknown) => Number.isInteger(input) && within(input as number, min, max);
  return value<number>(
    `a whole number from ${min} to ${max}`,
    { type: "integer", minimum: min, maximum: max },
    accepts,
  );
}

export function number(min: number, max: number) {
  const accepts = (input: unknown) => typeof input === "number" && within(input, min, max);
  const json = { type: "number", minimum: min, maximum: max };
  return z.pipe(z.transform(asDecimal), value<number>(`a number from ${min} to ${max}`, json, accepts));
}

/** A probability or a part of a whole. A percentage becomes a number. */
export function share() {
  const json = { type: ["number", "string"], minimum: 0, maximum: 1, pattern: "%\\s*$" };
  const accepts = (input: unknown) => typeof input === "number" && within(input, 0, 1);
  return z.pipe(
    z.transform((input: unknown) =>
      typeof input === "string" && input.includes("%") ? parseShare(input) : asDecimal(input),
    ),
    value<number>("a number from 0 to 1, or a percentage such as 5%", json, accepts),
  );
}

export function flag() {
  return value<boolean>("true or false", { type: "boolean" }, (input) => typeof input === "boolean");
}

export function text(expected: string) {
  return value<string>(expected, { type: "string" }, (input) => typeof input === "string" && input !== "");
}

export const jobName = () =>
  value<string | number>("a name of up to 200 characters", { type: ["string", "number"] }, (input) =>
    typeof input === "string" ? within(input.length, 1, 200) : typeof input === "number",
  );

export function oneOf<const Word extends string>(...words: Word[]) {
  return z.enum(words, { error: ({ input }) => `one of ${words.join(", ")}.${suggestion(String(input), words)}` });
}

export function list<Item extends z.ZodMiniType>(item: Item, expected: string, maxLength: number) {
  return z.array(item, { error: expected }).check(z.maxLength(maxLength, `${expected}, at most ${maxLength} long`));
}

export function required<Type extends z.ZodMiniType>(schema: Type, description: string): Type {
  return annotate(schema, { description });
}

export function optional<Type extends z.ZodMiniType>(schema: Type, description: string) {
  return required(z.optional(schema), description);
}

export function withDefault<Type extends z.ZodMiniType>(schema: Type, fallback: unknown, description: string) {
  return annotate(z.prefault(schema, fallback as never), { description, default: fallback });
}

export function isMapping(input: unknown): input is Record<string, unknown> {
  return typeof input === "object" && input !== null && !Array.isArray(input);
}

export type Schema = z.ZodMiniType;
type Shape = Record<string, z.ZodMiniType>;

const unknownKey = (key: string, keys: readonly string[]) => `unknown key ${quote(key)}.${suggestion(key, keys)}`;

function strictObject<Fields extends Shape>(fields: Fields) {
  const keys = Object.keys(fields);
  const error = (issue: z.core.$ZodRawIssue) =>
    issue.code === "unrecognized_keys"
      ? `${unknownKey(issue.keys[0], keys)} The keys here are ${keys.join(", ")}.`
      : `a mapping with the keys ${keys.join(", ")}`;
  return z.strictObject(fields, { error });
}

/** A known key without a value, as in `stop:` or `--set stop=null`, is the same as no key. */
function withoutBlanks(input: unknown, fields: Shape | undefined): unknown {
  if (!isMapping(input) || !fields) return input;
  return Object.fromEntries(
    Object.entries(input).filter(([key, item]) => (item ?? null) !== null || !Object.hasOwn(fields, key)),
  );
}

/** A mapping in which unknown keys are errors. `expand` turns a shorthand into the mapping. */
export function section<Fields extends Shape>(fields: Fields, expand = (input: unknown) => input) {
  return z.pipe(
    z.transform((input: unknown) => withoutBlanks(expand(input), fields)),
    strictObject(fields),
  );
}

type Chosen<Kinds extends Record<string, Shape>> = {
  [Kind in keyof Kinds]: { kind: Kind } & Omit<z.output<z.ZodMiniObject<Kinds[Kind]>>, never>;
}[keyof Kinds];

/** `{ kind: x, ... }`, or plain `x`. `others` ends the list of kinds in a refusal. */
export function choice<Kinds extends Record<string, Shape>>(
  kinds: Kinds,
  defaultKind?: keyof Kinds & string,
  { expand = (input: unknown) => input, others = "" } = {},
): z.ZodMiniType<Chosen<Kinds>> {
  const names = Object.keys(kinds);
  const expected = `one of the kinds ${names.join(", ")}${others}.`;
  const normalise = (raw: unknown, { issues }: z.core.ParsePayload): unknown => {
    const expanded = expand(raw);
    const input = typeof expanded === "string" ? { kind: expanded } : expanded;
    if (!isMapping(input)) return input;
    const given = input.kind ?? defaultKind;
    if (given === undefined) {
      // No kind's own keys can be checked, but one that none of them takes may be a misspelt `kind`.
      const keys = ["kind", ...Object.values(kinds).flatMap(Object.keys)];
      const key = Object.keys(input).find((own) => !keys.includes(own));
      if (key !== undefined) {
        const message = `${unknownKey(key, keys)} Expected the key kind, with ${expected}`;
        issues.push({ code: "unrecognized_keys", keys: [key], input, message });
      }
    }
    const kind =
      names.find((name) => name === given) ?? names.find((name) => name.toLowerCase() === String(given).toLowerCase());
    return kind === undefined ? input : withoutBlanks({ ...input, kind }, kinds[kind]);
  };
  const error = ({ input }: { input?: unknown }) => {
    const given = isMapping(input) ? input.kind : undefined;
    return `${expected}${given === undefined ? "" : suggestion(String(given), names)}`;
  };
  const [first, ...rest] = names.map((kind) => strictObject({ kind: z.literal(kind), ...kinds[kind] }));
  const union = z.discriminatedUnion("kind", [first, ...rest], { error });
  const json = { alsoAccepts: [{ enum: names }], optionalKinds: [defaultKind] };
  return annotate(z.pipe(z.transform(normalise), union), json) as unknown as z.ZodMiniType<Chosen<Kinds>>;
}

/** Returns the input with its defaults, or throws for one fault. */
export function check<Type extends z.ZodMiniType>(schema: Type, input: unknown): z.output<Type> {
  const result = z.safeParse(schema, input);
  if (result.success) return result.data;
  const { issues } = result.error;
  // A misspelt key also makes the right one missing: the spelling is the cause.
  const misspelt = issues.find((issue) => issue.code === "unrecognized_keys");
  if (misspelt) throw new SettingError([...(misspelt.path as SettingPath), misspelt.keys[0]], misspelt.message);
  const path = issues[0].path as SettingPath;
  const found = valueAt(input, path);
  const expected = issues[0].message.replace(/(?<![.?])$/, ".");
  if (found === undefined || found === null) throw new SettingError(path, `is missing. Expected ${expected}`);
  throw new SettingError(path, `${quote(found)} is not allowed.${thousandsHint(found)} Expected ${expected}`);
}

/** What `check` would say against one value, if anything. */
export function faultIn(schema: Schema, input: unknown): string | undefined {
  const issue = z.safeParse(schema, input).error?.issues[0];
  return issue && `${quote(input)} is not allowed. Expected ${issue.message}`;
}

/** Plain `x` is short for `{ kind: x }`. */
export function valueAt(input: unknown, path: SettingPath): unknown {
  let found = input;
  for (const key of path) {
    if (typeof found === "string" && key === "kind") return found;
    found = typeof found === "object" && found !== null ? (found as Record<string, unknown>)[key] : undefined;
  }
  return found;
}
