import { getOrCreate } from "../../base/collections/maps.js";
import { quote } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatCount, PS_PER_NS } from "../../base/settings/units.js";
import { ANY, MOST_NICS, type Work } from "../../workloads/ranks/schedule.js";
import { WorkBuilder } from "../../workloads/ranks/work-builder.js";
import { badValue, numberIn, readWhole } from "../text/values.js";
import type { GoalWords } from "./words.js";

/** -1 in the 32 bits that LogGOPSim gives a tag. */
const UNSIGNED_ANY = 2 ** 32 - 1;
const EXACT_DIGITS = 15;
const FIRST_LONG_TAG = 10 ** EXACT_DIGITS;
const MAX_UNIT = { cpu: 2 ** 31 - 1, nic: MOST_NICS - 1 };
/** LogGOPSim's default for S: a send of up to this size ends locally. */
const EAGER_BYTES = 65_535;
/** A Map holds 2^24 keys. */
const MAX_RANK_OPERATIONS = 16_000_000;

/** What the blocks of a file add up to, beyond their work. A line is the first of its kind, or 0. */
export class GoalTally {
  requires = 0;
  irequires = 0;
  untagged = 0;
  duplicateLabels = 0;
  duplicateLine = 0;
  unusedOptionLine = 0;
  /** The highest `nic` of any send, plus 1. */
  nics = 1;
  readonly longTags = new Map<string, number>();
}

/** Reads the statements of one `rank R { ... }`, from after its opening brace. */
export class GoalBlock {
  private readonly builder = new WorkBuilder();
  private readonly rows = new Map<string, number>();
  /** Dependencies that came before one of their labels. */
  private readonly forward: { later: string; earlier: string; onStart: boolean; line: number }[] = [];

  constructor(
    private readonly words: GoalWords,
    private readonly rank: number,
    private readonly ranks: number,
    private readonly tally: GoalTally,
  ) {}

  read(): Work {
    const { words, rank } = this;
    const { file, line } = words;
    for (let word = words.take(); word !== "}"; word = words.take()) {
      if (word === "") throw words.error(`The file ends inside rank ${rank}, from line ${line}. Is it cut short?`);
      this.readStatement(word);
      if (!words.atEnd) throw words.unexpected("the end of the line");
    }
    for (const { later, earlier, onStart, line } of this.forward) {
      if (this.depend(later, earlier, onStart)) continue;
      const label = this.rows.has(later) ? earlier : later;
      throw words.error(`Rank ${rank} has no operation with the label ${quote(label)}.`, line);
    }
    return this.builder.finish(`Rank ${rank}`, { file, line });
  }

  private readStatement(first: string): void {
    const { words, tally } = this;
    if (words.accept(":")) {
      const row = this.readOperation(words.need("send, recv or calc"), first);
      if (!this.rows.has(first)) this.rows.set(first, row);
      else if (tally.duplicateLabels++ === 0) tally.duplicateLine = words.line;
    } else if (words.accept("requires")) this.readDependency(first, false);
    else if (words.accept("irequires")) this.readDependency(first, true);
    else if (/^(?:send|recv|calc)$/i.test(first)) this.readOperation(first, first);
    else if (/^rank$/i.test(first)) throw words.error(`Rank ${this.rank} needs its closing } before this line.`);
    else throw words.unexpected(`a colon, requires or irequires after ${quote(first)}`);
  }

  private readDependency(later: string, onStart: boolean): void {
    const earlier = this.words.need("a label");
    if (onStart) this.tally.irequires++;
    else this.tally.requires++;
    if (!this.depend(later, earlier, onStart)) this.forward.push({ later, earlier, onStart, line: this.words.line });
  }

  /** False if either label is not known. */
  private depend(later: string, earlier: string, onStart: boolean): boolean {
    const row = this.rows.get(later);
    const awaited = this.rows.get(earlier);
    if (row === undefined || awaited === undefined) return false;
    if (onStart) this.builder.afterStart(row, awaited);
    else this.builder.after(row, awaited);
    return true;
  }

  private readOperation(verb: string, label: string): number {
    const { words, builder } = this;
    if (builder.count === MAX_RANK_OPERATIONS) {
      throw words.error(`Rank ${this.rank} has more than the limit of ${formatCount(MAX_RANK_OPERATIONS)} operations.`);
    }
    // Joining makes one flat string, which is half the size of what + makes and does not keep the file's text alive.
    const name = [label, " (line ", words.line, ")"].join("");
    switch (verb.toLowerCase()) {
      case "calc":
        return builder.compute(name, this.readDurationPs(), this.readOptions("cpu").cpu);
      case "send": {
        const bytes = this.readSizeBytes();
        const peer = this.readPeer("to");
        const { tag, cpu = 0, nic = 0 } = this.readOptions("tag", "cpu", "nic");
        this.tally.nics = Math.max(this.tally.nics, nic + 1);
        const row = builder.send(name, peer, bytes, { tag, channel: nic, buffered: bytes <= EAGER_BYTES });
        return builder.onProcessor(row, cpu);
      }
      case "recv": {
        const bytes = this.readSizeBytes();
        const peer = this.readPeer("from");
        const { tag, cpu = 0, nic } = this.readOptions("tag", "cpu", "nic");
        return builder.onProcessor(builder.receive(name, peer, bytes, tag, nic), cpu);
      }
      default:
        throw words.error(`Expected send, recv or calc, but found ${quote(verb)}.`);
    }
  }

  private readDurationPs(): number {
    const text = this.words.need("a time in nanoseconds");
    const durationPs = Math.round(numberIn(this.words, text) * PS_PER_NS);
    if (durationPs <= LIMITS.timePs) return durationPs;
    throw badValue(this.words, "The time", text, `from 0 to ${formatCount(LIMITS.timePs / PS_PER_NS)} nanoseconds`);
  }

  private readSizeBytes(): number {
    const { words } = this;
    const text = words.need("a size such as 4096b");
    const number = text.endsWith("b") || text.endsWith("B") ? text.slice(0, -1) : words.accept("b") ? text : "";
    const bytes = numberIn(words, number);
    if (Number.isInteger(bytes) && bytes <= LIMITS.flowBytes) return bytes;
    throw badValue(
      words,
      "The size",
      text,
      `whole bytes and a b, such as 4096b, up to ${formatCount(LIMITS.flowBytes)}b`,
    );
  }

  private readPeer(preposition: "to" | "from"): number {
    const { words } = this;
    if (!words.accept(preposition)) throw words.unexpected(`"${preposition}" and a rank`);
    const text = words.need("a rank");
    return text === "-1" && preposition === "from" ? ANY : readWhole(words, "The rank", text, 0, this.ranks - 1);
  }

  /** In any order. `used` are those that make a difference to this operation. */
  private readOptions(...used: string[]): { tag?: number; cpu?: number; nic?: number } {
    const { words, tally } = this;
    const options: Record<string, number | undefined> = { tag: undefined, cpu: undefined, nic: undefined };
    while (!words.atEnd) {
      const key = words.accept("tag") ? "tag" : words.accept("cpu") ? "cpu" : words.accept("nic") ? "nic" : undefined;
      if (key === undefined) throw words.unexpected("tag, cpu, nic or the end of the line");
      if (options[key] !== undefined) throw words.error(`This operation gives its ${key} twice.`);
      const text = words.need("a number");
      options[key] = key === "tag" ? this.readTag(text) : readWhole(words, `The ${key}`, text, 0, MAX_UNIT[key]);
      if (options[key] !== 0 && !used.includes(key)) tally.unusedOptionLine ||= words.line;
    }
    if (options.tag === undefined && used.includes("tag")) tally.untagged++;
    return options;
  }

  private readTag(text: string): number {
    if (text === "-1") return ANY;
    if (text.length > EXACT_DIGITS && /^\d+$/.test(text)) return this.longTag(text.replace(/^0+/, ""));
    const tag = readWhole(this.words, "The tag", text, 0, FIRST_LONG_TAG - 1);
    return tag === UNSIGNED_ANY ? ANY : tag;
  }

  /** Generators join several numbers into one tag. Those too long for a double are numbered, to stay distinct. */
  private longTag(tag: string): number {
    if (tag.length <= EXACT_DIGITS) return Number(tag);
    const { longTags } = this.tally;
    return getOrCreate(longTags, tag, () => FIRST_LONG_TAG + longTags.size);
  }
}
