/** The command line of htsim's RoCE program. */
import { basename } from "node:path";
import { InputError, quote, suggestion, type Warn } from "../settings/errors.js";
import { isNumber } from "./values.js";

/** How many values each flag takes. */
const ARITY = {
  nodes: 1,
  tiers: 1,
  topo: 1,
  tm: 1,
  linkspeed: 1,
  mtu: 1,
  hop_latency: 1,
  switch_latency: 1,
  pfc_thresholds: 2,
  queue_type: 1,
  host_queue_type: 1,
  strat: 1,
  ar_method: 1,
  ar_sticky_delta: 1,
  start_delta: 1,
  failed: 1,
  dcqcn: 1,
  out_of_order: 0,
  end: 1,
  seed: 1,
  // These name outputs, or change nothing: lossless queues never drop, and a flow keeps one path whatever -paths says.
  o: 1,
  log: 1,
  logtime: 1,
  conns: 1,
  q: 1,
  paths: 1,
};

const ULTRA_ETHERNET =
  /^(?:(?:sender|receiver)_cc\w*|load_balancing_algo|sack_threshold|sleek|disable_trim|trimsize|conn_reuse|goal)$/;
const ONLY_ROCE = "Only experiments of htsim_roce can be imported.";

export type HtsimFlag = keyof typeof ARITY;

/** As in htsim, the last use of a flag counts. */
export class HtsimFlags {
  private readonly values = new Map<string, string[]>();

  constructor(
    args: readonly string[],
    readonly warn: Warn,
  ) {
    // A command line kept in a file may arrive as one quoted argument, or end in a carriage return.
    const words = (args.length === 1 ? args[0].split(/\s+/) : args).map((word) => word.trim()).filter(Boolean);
    const groups: string[][] = [[]];
    for (const word of words) {
      if (/^--?[a-z]/i.test(word)) groups.push([word]);
      else groups[groups.length - 1].push(word);
    }
    const [before, ...flags] = groups;
    const other = before.find((word) => /^htsim_(?!roce)/.test(basename(word)));
    if (other) throw new InputError(`${quote(other)} is another of htsim's programs. ${ONLY_ROCE}`);
    const stray = before.find((word) => !basename(word).startsWith("htsim"));
    if (stray) throw new InputError(`Expected a flag of htsim_roce, such as -tm FILE, but found ${quote(stray)}.`);
    const foreign = flags.find(([word]) => ULTRA_ETHERNET.test(nameOf(word)));
    if (foreign) throw new InputError(`${foreign[0]} belongs to htsim's Ultra Ethernet program. ${ONLY_ROCE}`);
    for (const [word, ...values] of flags) this.add(word, values);
  }

  has(flag: HtsimFlag): boolean {
    return this.values.has(flag);
  }

  text(flag: HtsimFlag): string | undefined {
    return this.values.get(flag)?.[0];
  }

  whole(flag: HtsimFlag, min: number, max: number, index = 0): number | undefined {
    return this.read(
      flag,
      index,
      `a whole number from ${min} to ${max}`,
      (n) => Number.isInteger(n) && n >= min && n <= max,
    );
  }

  decimal(flag: HtsimFlag, unit: string, min: number, max: number): number | undefined {
    return this.read(flag, 0, `a number from ${min} to ${max} (in ${unit})`, (n) => n >= min && n <= max);
  }

  /** The first word is the default. */
  oneOf(flag: HtsimFlag, words: readonly string[]): string {
    const word = this.text(flag)?.toLowerCase() ?? words[0];
    if (words.includes(word)) return word;
    throw this.error(flag, `is not allowed. Expected one of ${words.join(", ")}.${suggestion(word, words)}`);
  }

  /** `message` follows the flag and its values. */
  warnAbout(flag: HtsimFlag, message: string): void {
    this.warn(this.error(flag, message).message);
  }

  error(flag: HtsimFlag, message: string): InputError {
    return new InputError([`-${flag}`, ...(this.values.get(flag) ?? []), message].join(" "));
  }

  private add(word: string, values: string[]): void {
    const name = nameOf(word);
    if (!Object.hasOwn(ARITY, name)) {
      const known = Object.keys(ARITY).map((flag) => `-${flag}`);
      this.warn(
        `${quote([word, ...values].join(" "))} is not a flag of htsim_roce, and is not used.${suggestion(word, known)}`,
      );
      return;
    }
    const count = ARITY[name as HtsimFlag];
    const hasThreshold = name === "strat" && values[0] === "ecmp_host_ar" && values.length === 2;
    if (values.length !== count && !hasThreshold) {
      const found = values.length === 0 ? "none" : quote(values.join(" "));
      throw new InputError(`${word} takes ${["no value", "one value", "two values"][count]}, but has ${found}.`);
    }
    this.values.set(name, values);
  }

  private read(flag: HtsimFlag, index: number, expected: string, accepts: (value: number) => boolean) {
    const word = this.values.get(flag)?.[index];
    if (word === undefined) return undefined;
    if (isNumber(word) && accepts(Number(word))) return Number(word);
    throw this.error(flag, `is not allowed. Expected ${expected}.`);
  }
}

function nameOf(word: string): string {
  return word.replace(/^--?/, "").toLowerCase();
}
