/** The text that `darshan-dxt-parser` prints: a block of requests for each file and rank. */
import { getOrCreate } from "../../base/collections/maps.js";
import type { InputError, Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatCount, PS_PER_S } from "../../base/settings/units.js";
import type { Layout } from "../../workloads/loops/io-trace.js";
import { badValue, numberIn, readWhole } from "../text/values.js";
import { DarshanLines } from "./text.js";

export interface DxtFile {
  readonly name: string;
  fsType: string;
  readonly layouts: Layout[];
}

export interface DxtBlock {
  readonly file: DxtFile;
  readonly line: number;
  module?: "posix" | "mpiio";
  rank: number;
  declared?: number;
  /** Columns, with an entry for each request. */
  readonly isWrite: number[];
  readonly offsetBytes: number[];
  readonly bytes: number[];
  readonly startPs: number[];
  readonly endPs: number[];
}

export interface Dxt {
  readonly ranks: number;
  readonly hostOfRank: ReadonlyMap<number, string>;
  /** Those with requests. */
  readonly blocks: readonly DxtBlock[];
  /** Why the text is not that of the whole log. It can be inspected, but not replayed. */
  readonly shortfall: InputError | undefined;
}

/** Room for times that count from 1970. */
const MAX_SECONDS = 1e10;
const ROW = "module, rank, write or read, segment, offset, length, start and end";

export function parseDxt(file: string, text: string, warn: Warn): Dxt {
  return new DxtReader(new DarshanLines(file, text, warn)).read();
}

class DxtReader {
  private readonly files = new Map<string, DxtFile>();
  private readonly hostOfRank = new Map<number, string>();
  private readonly blocks: DxtBlock[] = [];
  /** Of the old form of layout, whose targets follow on a line of their own. */
  private stripeBytes = 0;
  private ranks = 0;

  constructor(private readonly lines: DarshanLines) {}

  read(): Dxt {
    const { lines, blocks } = this;
    while (lines.nextLine()) {
      if (lines.content[0] === "#") this.readComment(lines.content);
      else if (blocks.length > 0 || /^X_/i.test(lines.content)) this.readRow();
    }
    const odd = blocks.find(({ declared, bytes }) => declared !== undefined && declared !== bytes.length);
    if (odd) {
      const counts = `declares ${formatCount(odd.declared ?? 0)} requests, but has ${formatCount(odd.bytes.length)}`;
      const remedy =
        "If the file is cut short, parse the log again. If you edited it, correct write_count and read_count.";
      lines.shortfall ??= lines.error(`This block ${counts}. ${remedy}`, odd.line);
    }
    const filled = blocks.filter(({ bytes }) => bytes.length > 0);
    return {
      ranks: lines.processes ?? this.ranks,
      hostOfRank: this.hostOfRank,
      blocks: filled,
      shortfall: lines.shortfall,
    };
  }

  private readComment(comment: string): void {
    const { lines } = this;
    const [, id, name] = /^#\s*DXT,\s*file_id:\s*(\d+),\s*file_name:\s*(.*)/i.exec(comment) ?? [];
    if (id !== undefined) {
      const file = getOrCreate(this.files, id, () => ({ name, fsType: "unknown", layouts: [] }));
      const columns = { isWrite: [], offsetBytes: [], bytes: [], startPs: [], endPs: [] };
      this.blocks.push({ file, line: lines.line, rank: -1, ...columns });
      return;
    }
    const block = this.blocks.at(-1);
    if (!block || !/^#\s*(?:DXT,|\[Component)/i.test(comment)) return;
    const [, rank, host] = /\brank:\s*(\d+),\s*hostname:\s*(\S+)/i.exec(comment) ?? [];
    const [, writes, reads] = /write_count:\s*(\d+),\s*read_count:\s*(\d+)/i.exec(comment) ?? [];
    const fsType = /fs_type:\s*(\S+)$/i.exec(comment)?.[1];
    const stripe = /stripe_size:\s*(\d+)/i.exec(comment)?.[1];
    const targets = /(?:OSTs|obdidx):(.*)/i.exec(comment)?.[1];
    if (rank !== undefined) this.hostOfRank.set(this.readRank(rank), host);
    if (writes !== undefined) block.declared = Number(writes) + Number(reads);
    if (fsType !== undefined) block.file.fsType = fsType.toLowerCase();
    if (stripe !== undefined) this.stripeBytes = Number(stripe);
    if (targets !== undefined) {
      const fromBytes = Number(/stripe_ext:\s*(\d+)/i.exec(comment)?.[1] ?? 0);
      const numbers = (targets.match(/-?\d+/g) ?? []).map(Number).filter((target) => target >= 0);
      addLayout(block.file.layouts, { fromBytes, stripeBytes: this.stripeBytes, targets: numbers });
    }
  }

  private readRank(text: string): number {
    const rank = readWhole(this.lines, "The rank", text, 0, (this.lines.processes ?? LIMITS.ioRanks) - 1);
    this.ranks = Math.max(this.ranks, rank + 1);
    return rank;
  }

  private readRow(): void {
    const { lines } = this;
    const [word, rankText, operation, , ...rest] = lines.content.toLowerCase().split(/\s+/);
    const module = word === "x_posix" ? "posix" : word === "x_mpiio" ? "mpiio" : undefined;
    // Early versions print no offset for MPI-IO.
    if (module === "mpiio" && rest.length === 3 && /[.,]/.test(rest[1])) rest.unshift("-1");
    if (!module || rest.length < 4 || (operation !== "write" && operation !== "read")) throw lines.unexpected(ROW);
    const block = this.blocks.at(-1);
    if (!block)
      throw lines.error('This request comes before any "# DXT, file_id" line. Keep the comments in the file.');
    const rank = this.readRank(rankText);
    if (block.module && (block.module !== module || block.rank !== rank)) {
      throw lines.error(`This request is not of the rank and module of its block, which begins on line ${block.line}.`);
    }
    [block.module, block.rank] = [module, rank];
    const next = (block.offsetBytes.at(-1) ?? 0) + (block.bytes.at(-1) ?? 0);
    const offset = rest[0] === "-1" ? next : readWhole(lines, "The offset", rest[0], 0, Number.MAX_SAFE_INTEGER);
    const startPs = this.readTimePs("The start", rest[2]);
    block.isWrite.push(operation === "write" ? 1 : 0);
    block.offsetBytes.push(offset);
    block.bytes.push(readWhole(lines, "The length", rest[1], 0, LIMITS.flowBytes));
    block.startPs.push(startPs);
    block.endPs.push(Math.max(startPs, this.readTimePs("The end", rest[3])));
  }

  /** Ranks' clocks differ a little, so a time may lie just before the job's start. */
  private readTimePs(what: string, text: string): number {
    const isEarly = text.startsWith("-");
    const seconds = numberIn(this.lines, isEarly ? text.slice(1) : text);
    if (!(seconds < MAX_SECONDS)) throw badValue(this.lines, what, text, "seconds, such as 0.25");
    return isEarly ? 0 : Math.round(seconds * PS_PER_S);
  }
}

/**
 * Every block of a file repeats its layouts, and a mirror starts again from 0: the first copy holds. A component with
 * no targets lies on the metadata server, and the next one stands in for it.
 */
function addLayout(layouts: Layout[], layout: Layout): void {
  if (layout.targets.length === 0 || layout.stripeBytes === 0) return;
  if (layout.fromBytes > (layouts.at(-1)?.fromBytes ?? -1)) layouts.push(layout);
}
