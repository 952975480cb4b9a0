/** The process groups of a Chakra trace, from its group file and from PyTorch's metadata nodes. */
import { getOrCreate } from "../../base/collections/maps.js";
import { InputError, quote, type Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { isMapping } from "../../base/settings/schema.js";
import { formatCount } from "../../base/settings/units.js";
import { everyRank, type Group } from "../../workloads/ranks/schedule.js";
import { readTextFile } from "../text/files.js";

const MAX_FILE_BYTES = 100_000_000;

export interface ProcessGroup {
  readonly name: string;
  readonly members: ReadonlySet<number>;
  /** Its place in `Groups.communicators`. */
  readonly communicator: number;
}

/** Groups by name. Some generators write group "2" as "2.0" in their nodes. */
export class GroupNames {
  private readonly byText = new Map<string, ProcessGroup>();
  private readonly byNumber = new Map<number, ProcessGroup>();

  add(group: ProcessGroup): void {
    this.byText.set(group.name, group);
    const number = asNumber(group.name);
    if (number !== undefined) this.byNumber.set(number, group);
  }

  get(name: string): ProcessGroup | undefined {
    return this.byText.get(name) ?? this.byNumber.get(asNumber(name) ?? Number.NaN);
  }
}

export class Groups {
  /** Groups with no rank in common share one, so that their number follows the groups of one rank, not of all. */
  readonly communicators: Group[][] = [];
  /** The highest rank that any group holds. */
  highest = { rank: -1, group: "" };
  /** A group of several ranks but not all, if the files define one. */
  partial: Group | undefined;
  private readonly ofFile = new GroupNames();
  /** By name and ranks: every member of a PyTorch group lists it again. */
  private readonly defined = new Map<string, ProcessGroup>();
  /** By rank: the first communicator past those that hold it. */
  private readonly firstFree = new Map<number, number>();
  /** By their dimensions and first rank. */
  private readonly ofGrid = new Map<string, ProcessGroup>();
  private world: ProcessGroup | undefined;

  constructor(private readonly rankCount: number) {}

  /** How many the files define. */
  get count(): number {
    return this.defined.size;
  }

  /** A file that was merely found beside the trace may be about something else. */
  readFile(file: string, wasFound: boolean, warn: Warn): void {
    const text = readTextFile(file, MAX_FILE_BYTES);
    let json: unknown;
    try {
      json = JSON.parse(text);
    } catch (error) {
      const message = (error as Error).message.replace(/\s+/g, " ");
      const position = /at position (\d+)/.exec(message)?.[1];
      const line = position === undefined ? undefined : text.slice(0, Number(position)).split("\n").length;
      throw new InputError(`This group file is not JSON: ${message}`, { file, line });
    }
    const lists = Object.entries(isMapping(json) ? json : {}).map(
      ([name, value]) => [name, isMapping(value) ? value.ranks : value] as const,
    );
    if (!isMapping(json) || (lists.length > 0 && !lists.some(([, ranks]) => Array.isArray(ranks)))) {
      const reason = 'A group file maps names to lists of ranks, as in {"1": [0, 1]}, and this does not.';
      if (!wasFound) throw new InputError(reason, { file });
      warn(`${file}: ${reason} It is not used.`);
      return;
    }
    for (const [name, ranks] of lists) this.ofFile.add(this.define(name, ranks, file));
  }

  /** Adds the groups in the inputs of a metadata node. False if it has some that cannot be read. */
  readMetadata(text: string, file: string, into: GroupNames): boolean {
    if (!text.includes("pg_name")) return true;
    let entries: unknown;
    try {
      // The JSON is a string inside a Python list.
      entries = JSON.parse(text.slice(2, -2));
    } catch {
      // PyTorch cuts long strings short, but what is left still shows how many ranks there are at least.
      for (const [, name, size] of text.matchAll(/"pg_name": ?"([^"]*)"[^{}]*"group_size": ?(\d+)/g)) {
        this.noteRank(Number(size) - 1, name);
      }
      return false;
    }
    if (!Array.isArray(entries) || !entries.every(isMapping)) return false;
    for (const { pg_name, ranks, group_size } of entries) {
      const name = String(pg_name);
      if (this.ofFile.get(name)) continue;
      const size = isRank(group_size) ? group_size : this.rankCount;
      this.noteRank(size - 1, name);
      if (!Array.isArray(ranks)) return false;
      into.add(ranks.length > 0 ? this.define(name, ranks, file) : this.defineAll(name, size, file));
    }
    return true;
  }

  /** "0" means all ranks unless it is defined. */
  find(name: string, ofRank: GroupNames): ProcessGroup | undefined {
    return this.ofFile.get(name) ?? ofRank.get(name) ?? (asNumber(name) === 0 ? this.all() : undefined);
  }

  all(): ProcessGroup {
    this.world ??= this.add(everyRank(this.rankCount)[0]);
    return this.world;
  }

  /** The ranks that differ from `rank` only along the involved dimensions. As in ASTRA-sim, the first varies fastest. */
  along(rank: number, sizes: readonly number[], involved: readonly boolean[]): ProcessGroup {
    const axes: { size: number; stride: number; number: number }[] = [];
    let [first, stride] = [rank, 1];
    sizes.forEach((size, at) => {
      if (involved[at] && size > 1) {
        axes.push({ size, stride, number: at + 1 });
        first -= (Math.floor(rank / stride) % size) * stride;
      }
      stride *= size;
    });
    const name = `dimensions [${axes.map(({ number }) => number).join(", ")}] from rank ${first}`;
    return getOrCreate(this.ofGrid, name, () => {
      let ranks = [first];
      for (const { size, stride } of axes) {
        const inner = ranks;
        ranks = Array.from({ length: size }, (_, step) => inner.map((member) => member + step * stride)).flat();
      }
      return ranks.length === this.rankCount ? this.all() : this.add({ name, ranks });
    });
  }

  private noteRank(rank: number, group: string): void {
    if (rank > this.highest.rank) this.highest = { rank, group };
  }

  /** PyTorch lists no ranks for a group of all. Spelling them out in each rank's file would take quadratic time. */
  private defineAll(name: string, size: number, file: string): ProcessGroup {
    const key = `${size} ${name}`;
    return this.defined.get(key) ?? this.define(name, everyRank(size)[0].ranks, file, key);
  }

  private define(name: string, ranks: unknown, file: string, key = JSON.stringify([name, ranks])): ProcessGroup {
    const known = this.defined.get(key);
    if (known) return known;
    const refuse = (fault: string) => new InputError(`Group ${quote(name)} ${fault}.`, { file });
    if (!Array.isArray(ranks)) throw refuse("must be a list of ranks");
    const seen = new Set<number>();
    for (const rank of ranks) {
      if (!isRank(rank)) {
        throw refuse(`holds ${quote(rank)}, but a rank is a whole number from 0 to ${formatCount(LIMITS.hosts - 1)}`);
      }
      if (seen.has(rank)) throw refuse(`holds rank ${rank} twice`);
      seen.add(rank);
      this.noteRank(rank, name);
    }
    if (seen.size > 1 && seen.size < this.rankCount) this.partial ??= { name, ranks };
    const group = this.add({ name, ranks }, seen);
    this.defined.set(key, group);
    return group;
  }

  private add(group: Group, members = new Set(group.ranks)): ProcessGroup {
    const communicator = group.ranks.reduce((first, rank) => Math.max(first, this.firstFree.get(rank) ?? 0), 0);
    for (const rank of members) this.firstFree.set(rank, communicator + 1);
    if (members.size > 0) {
      this.communicators[communicator] ??= [];
      this.communicators[communicator].push(group);
    }
    return { name: group.name, members, communicator };
  }
}

/** Long strings of digits are hashes, which a double would confuse. */
function asNumber(name: string): number | undefined {
  return /^\d{1,15}(?:\.0*)?$/.test(name) ? Number(name) : undefined;
}

function isRank(value: unknown): value is number {
  return typeof value === "number" && Number.isInteger(value) && value >= 0 && value < LIMITS.hosts;
}
