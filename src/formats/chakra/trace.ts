/** A Chakra execution trace: a graph of nodes for each rank. */
import { InputError, quote, type Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatBytes, formatCount, formatTime, PS_PER_S, PS_PER_US } from "../../base/settings/units.js";
import { CHAKRA_DEFAULTS, type Trace, type TraceOptions, type Work } from "../../workloads/ranks/schedule.js";
import { type ChakraFiles, findChakraFiles } from "./files.js";
import { Groups } from "./groups.js";
import { TraceNotes } from "./notes.js";
import { computeAwaitsTransfer, computeFollowsTransfer, computesAndTransfers } from "./overlap.js";
import { Measure, type RankWork, readRank, SET_DEFAULT_GROUP, type TraceContext } from "./rank.js";

export { isChakraPath } from "./files.js";

/** Below `LIMITS.operations`, because each node may keep a name of its own on the heap. */
const MAX_TRACE_NODES = 20_000_000;
const MAX_TRACE_DEPENDENCIES = 400_000_000;

const TAKEN_BY = {
  defaultGroup: "collective of this trace is without a group",
  dimensions: "collective of this trace takes its group from involved_dim",
  memoryRate: "memory or storage node of this trace has a size in place of a duration",
};

/** Every file that `readChakra` would read. */
export function chakraFiles(path: string, groupsPath?: string): string[] {
  const files = findChakraFiles(path, groupsPath);
  return [...files.ranks.map((file) => file.path), ...(files.groupsPath === undefined ? [] : [files.groupsPath])];
}

/** An incomplete trace is read, so that it can be inspected. Its `schedule` refuses. */
export function readChakra(path: string, warn: Warn, groupsPath?: string): Trace {
  const files = findChakraFiles(path, groupsPath);
  const read = (options: TraceContext["options"], warnOfFile: Warn) => {
    const groups = new Groups(files.ranks[files.ranks.length - 1].rank + 1);
    if (files.groupsPath !== undefined) groups.readFile(files.groupsPath, groupsPath === undefined, warnOfFile);
    const context = { files, groups, notes: new TraceNotes(), options };
    const ranks = readRanks(path, context);
    return { ...context, ranks, blocker: missingRank(context) ?? context.notes.blocker ?? ambiguity(context) };
  };
  const plain = read({}, warn);
  const { groups, notes, ranks, blocker } = plain;
  notes.warn(warn);
  if (!blocker && ranks.length === 1 && notes.totals.collectives > 0) {
    warn(`${path}: Only rank 0 has a file, so its collectives move nothing. A replay needs the file of every rank.`);
  }
  let assumesFlops = notes.totals.computeFlop > 0;
  return {
    format: "chakra",
    ranks: ranks.length,
    facts: { ...notes.facts(), groups: groups.count, ...(blocker && { cannotReplay: blocker.message }) },
    takes: ["flops", "elementBytes", "defaultGroup", "dimensions", "memoryBps"],
    schedule(count, options) {
      const { flops, elementBytes, defaultGroup, dimensions, memoryBps } = options;
      const missing = missingRank(plain);
      if (missing) throw missing;
      checkCount(path, files, count, options);
      // These settings decide how a rank's work is built, so the files are read again.
      const settings = { defaultGroup, dimensions, memoryRate: memoryBps };
      const given = (["defaultGroup", "dimensions", "memoryRate"] as const).filter((key) => settings[key]);
      const idle = given.find((key) => !notes.used.has(key));
      if (idle) throw new InputError(`"${idle}" does nothing, since no ${TAKEN_BY[idle]}. Remove it.`, { file: path });
      const settled = given.length > 0 ? read(options, () => {}) : plain;
      if (settled.blocker) throw settled.blocker;
      if (assumesFlops && flops === undefined) {
        assumesFlops = false;
        const sizes =
          elementBytes === undefined ? ' If STAGE made it, comm_size counts elements: set "elementBytes" too.' : "";
        warn(
          `${path}: This trace gives num_ops in place of durations, and ${CHAKRA_DEFAULTS.flops / 1e12} TFLOP/s is assumed. ` +
            `Set "flops" to change that.${sizes}`,
        );
      }
      return {
        works: settled.ranks.map((rank) =>
          inUnits(rank, flops ?? CHAKRA_DEFAULTS.flops, elementBytes ?? CHAKRA_DEFAULTS.elementBytes),
        ),
        communicators: settled.groups.communicators,
        ...(awaitsNoTransfer(settled.ranks) && { awaitsNoTransfer: true }),
      };
    },
  };
}

function readRanks(path: string, context: TraceContext): RankWork[] {
  const { totals } = context.notes;
  const ranks: RankWork[] = [];
  for (const file of context.files.ranks) {
    ranks.push(readRank(file, context, ranks.at(-1)));
    if (totals.nodes > MAX_TRACE_NODES || totals.dependencies > MAX_TRACE_DEPENDENCIES) {
      const limit = `${formatCount(MAX_TRACE_NODES)} nodes or ${formatCount(MAX_TRACE_DEPENDENCIES)} dependencies`;
      throw new InputError(`By rank ${file.rank}, this trace is past the limit of ${limit}.`, { file: path });
    }
  }
  return ranks;
}

function missingRank({ files, groups }: TraceContext): InputError | undefined {
  const { ranks } = files;
  const gap = ranks.findIndex(({ rank }, at) => rank !== at);
  if (gap < 0 && groups.highest.rank < ranks.length) return undefined;
  const [rank, proof] =
    gap < 0
      ? [ranks.length, `group ${quote(groups.highest.group)} holds rank ${groups.highest.rank}`]
      : [gap, `there is one for rank ${ranks[gap].rank}`];
  return new InputError(`The file of rank ${rank} is missing, though ${proof}.`, { file: files.pathOf(rank) });
}

/** The format has no count of ranks, so one that the scenario gives is all that can show that the last files are missing. */
function checkCount(path: string, files: ChakraFiles, count: number, { dimensions }: TraceOptions): void {
  const { length } = files.ranks;
  const has = `This trace has files for ${formatCount(length)} rank${length === 1 ? "" : "s"}`;
  if (count !== length) {
    const remedy = `Add the missing files, from ${files.pathOf(length)}, or set the job's "hosts" to ${length}.`;
    throw new InputError(`${has}, so it cannot run on ${formatCount(count)} hosts. ${remedy}`, { file: path });
  }
  const grid = dimensions?.reduce((product, size) => product * size) ?? length;
  if (grid !== length) throw new InputError(`${has}, but "dimensions" makes ${formatCount(grid)}.`, { file: path });
}

function ambiguity({ groups: { partial }, notes: { unnamed } }: TraceContext): InputError | undefined {
  if (!partial || !unnamed) return undefined;
  const other = `group ${quote(partial.name)}, of ${formatCount(partial.ranks.length)} ranks`;
  const reason = `${unnamed.node} has no pg_name. It may run among all ranks, or in a smaller group that the trace defines`;
  return new InputError(`${reason}, such as ${other}. ${SET_DEFAULT_GROUP}.`, { file: unnamed.file });
}

/** A generated trace that simply ends with its transfers has lost no wait. */
function awaitsNoTransfer(ranks: readonly RankWork[]): boolean {
  const mayWait = ({ work, hasStreams }: RankWork) =>
    hasStreams ? computesAndTransfers(work) : computeFollowsTransfer(work);
  return ranks.some(mayWait) && !ranks.some(({ work }) => computeAwaitsTransfer(work));
}

/** With its amounts in whole picoseconds and bytes. */
function inUnits({ file, work, measure }: RankWork, flops: number, elementBytes: number): Work {
  const tooLarge = (what: string, row: number, limit: string) =>
    new InputError(`The ${what} of ${work.names[row]} is past the limit of ${limit}.`, { file });
  const amount = work.amount.map((written, row) => {
    if (measure[row] === Measure.Elements) {
      const bytes = Math.ceil(written * elementBytes);
      if (bytes <= LIMITS.flowBytes) return bytes;
      throw tooLarge("size", row, formatBytes(LIMITS.flowBytes));
    }
    const durationPs = Math.round(measure[row] === Measure.Flop ? (written / flops) * PS_PER_S : written * PS_PER_US);
    if (durationPs <= LIMITS.timePs) return durationPs;
    throw tooLarge("duration", row, formatTime(LIMITS.timePs));
  });
  return { ...work, amount };
}
