/** Turns the nodes of one rank into its work. */
import { quote } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import type { Collective } from "../../workloads/collectives/kinds.js";
import type { TraceOptions, Work } from "../../workloads/ranks/schedule.js";
import { WorkBuilder } from "../../workloads/ranks/work-builder.js";
import { dependenciesOf } from "./dependencies.js";
import type { ChakraFiles, RankFile } from "./files.js";
import { GroupNames, type Groups, type ProcessGroup } from "./groups.js";
import { type ChakraNode, isTransfer, NodeType, readNodes } from "./nodes.js";
import type { Caveat, TraceNotes } from "./notes.js";
import { type Call, restoreStreams } from "./streams.js";

/** By comm_type. The second reduce-scatter is MPI's, with blocks of one size. */
const COMM_TYPES: readonly (Collective | undefined)[] = [
  "all-reduce",
  "reduce",
  "all-gather",
  "gather",
  "scatter",
  "broadcast",
  "all-to-all",
  "reduce-scatter",
  "reduce-scatter",
  "barrier",
];
const ROOTED = new Set<Collective>(["reduce", "gather", "scatter", "broadcast"]);
const DIMENSIONS_SHOWN = 12;

export const SET_DEFAULT_GROUP =
  'Set "defaultGroup" to all, or to the name or names of the groups in which such collectives run';

/** Nodes that take no time have one of their own, so as not to queue behind compute. */
const enum Processor {
  Gpu,
  Cpu,
  None,
  Memory,
  /** Each stream has one, since the recorded times of kernels already hold what they cost each other. */
  FirstStream,
}

/** What a row's `amount` counts, until the options of a replay turn it into picoseconds or bytes. */
export const enum Measure {
  Microseconds,
  Flop,
  Elements,
}

export interface RankWork {
  readonly file: string;
  readonly work: Work;
  /** By row. */
  readonly measure: Uint8Array;
  readonly hasStreams: boolean;
}

export interface TraceContext {
  readonly files: ChakraFiles;
  readonly groups: Groups;
  readonly notes: TraceNotes;
  readonly options: Pick<TraceOptions, "defaultGroup" | "dimensions" | "memoryBps">;
}

/** Names that `previous` has too are shared with it, to save memory. In generated traces that is most of them. */
export function readRank({ rank, path }: RankFile, trace: TraceContext, previous?: RankWork): RankWork {
  return new RankReader(rank, path, readNodes(path), trace).read(previous?.work.names ?? []);
}

class RankReader {
  private readonly builder = new WorkBuilder();
  private readonly ownGroups = new GroupNames();
  private readonly measure: Uint8Array;
  private lacksGroups = false;
  private usualGroup: ProcessGroup | undefined;

  constructor(
    private readonly rank: number,
    private readonly file: string,
    private readonly nodes: readonly ChakraNode[],
    private readonly trace: TraceContext,
  ) {
    this.measure = new Uint8Array(nodes.length);
  }

  read(knownNames: readonly string[]): RankWork {
    const { nodes, file, trace, measure, builder } = this;
    for (const node of nodes) {
      if (node.groupsText === undefined || trace.groups.readMetadata(node.groupsText, file, this.ownGroups)) continue;
      this.note("metadata", node);
      this.lacksGroups = true;
    }
    const edges = dependenciesOf(nodes, file, trace.notes);
    const { ofRow, waits, calls } = restoreStreams(nodes, edges);
    nodes.forEach((node, row) => {
      const name = node.label === knownNames[row] ? knownNames[row] : node.label;
      measure[row] = this.add(node, name, ofRow[row], calls.get(row));
      for (const earlier of edges[row]) builder.after(row, earlier);
    });
    for (const [row, earlier] of waits) builder.after(row, earlier);
    trace.notes.totals.nodes += nodes.length;
    trace.notes.totals.restoredDependencies += waits.length;
    const hasStreams = ofRow.some((stream) => stream !== undefined);
    return { file, measure, hasStreams, work: builder.finish(`Rank ${this.rank}`, { file }) };
  }

  private add(node: ChakraNode, name: string, stream: number | undefined, call: Call | undefined): Measure {
    const { type } = node;
    if (type === NodeType.Compute) return this.addCompute(node, name, stream);
    if (type === NodeType.MemoryLoad || type === NodeType.MemoryStore || type === NodeType.Storage) {
      this.builder.compute(name, node.durationUs || this.accessUs(node), Processor.Memory);
      return Measure.Microseconds;
    }
    if (!isTransfer(node)) {
      if (type === NodeType.Invalid) this.note("invalid", node);
      else if (type !== NodeType.Metadata) this.block(node, `has the unknown type ${type}`);
      this.builder.compute(name, 0, Processor.None);
      return Measure.Microseconds;
    }
    // PyTorch gives the CPU call that launches a transfer the type of the transfer, but none of its attributes.
    if (node.onCpu && (type === NodeType.Collective ? node.commType : node.commSize) === undefined) {
      this.trace.notes.totals.launchers++;
      this.builder.compute(name, node.durationUs, Processor.Cpu);
      return Measure.Microseconds;
    }
    if (type === NodeType.Collective) this.addCollective(node, name, call);
    else this.addMessage(node, name);
    return Measure.Elements;
  }

  private addCompute(node: ChakraNode, name: string, stream: number | undefined): Measure {
    const { totals } = this.trace.notes;
    const flop = node.durationUs === 0 ? this.amount(node, "num_ops", node.numOps) : 0;
    if (node.durationUs === 0 && node.numOps === undefined) this.note("untimed", node);
    totals.computes++;
    totals.computeUs += node.durationUs;
    totals.computeFlop += flop;
    const gpu = stream === undefined ? Processor.Gpu : Processor.FirstStream + stream;
    this.builder.compute(name, flop || node.durationUs, node.onCpu ? Processor.Cpu : gpu);
    return flop > 0 ? Measure.Flop : Measure.Microseconds;
  }

  private accessUs(node: ChakraNode): number {
    const { notes, options } = this.trace;
    const bytes = this.amount(node, "tensor_size", node.tensorBytes);
    if (node.tensorBytes === undefined) this.note("untimed", node);
    if (bytes === 0) return 0;
    notes.used.add("memoryRate");
    if (options.memoryBps !== undefined) return (8e6 * bytes) / options.memoryBps;
    this.block(node, 'reads or writes memory or storage, and has no duration. Set "memoryRate" to time it by its size');
    return 0;
  }

  private addMessage(node: ChakraNode, name: string): void {
    const { totals } = this.trace.notes;
    const size = this.amount(node, "comm_size", node.commSize);
    const written = node.tag ?? 0;
    // Tags are unsigned, and -1 would match every message.
    const tag = written < 0 ? written >>> 0 : written || 0;
    if (node.priority) this.note("priority", node);
    if (node.type === NodeType.Send) {
      const peer = this.peer(node, "send", "comm_dst", node.destination);
      if (node.commSize === undefined) this.block(node, "is a send with no comm_size");
      totals.sends++;
      totals.sendBytes += size;
      this.builder.send(name, peer, size, { tag });
    } else {
      totals.receives++;
      totals.receiveBytes += size;
      this.builder.receive(name, this.peer(node, "receive", "comm_src", node.source), size, tag);
    }
  }

  private peer(node: ChakraNode, noun: string, attribute: string, peer: number | undefined): number {
    const { files } = this.trace;
    if (peer === undefined) {
      this.block(
        node,
        `is a ${noun} with no ${attribute}, so its peer is unknown. Chakra's PyTorch converter omits it`,
      );
    } else if (!Number.isInteger(peer) || peer < 0 || peer >= LIMITS.hosts) {
      this.block(node, `has a ${attribute} of ${peer}, which is not a rank`);
    } else if (peer > files.ranks[files.ranks.length - 1].rank) {
      this.block(node, `has rank ${peer} as its ${attribute}, but the file ${files.pathOf(peer)} is missing`);
    }
    return peer ?? 0;
  }

  private addCollective(node: ChakraNode, name: string, call: Call | undefined): void {
    const kind = COMM_TYPES[node.commType ?? -1];
    const size = this.amount(node, "comm_size", node.commSize);
    this.trace.notes.countCollective(kind, size);
    if (node.commType === undefined) this.block(node, "is a collective with no comm_type");
    else if (kind === undefined) this.block(node, `has the unknown comm_type ${node.commType}`);
    else if (node.commSize === undefined && kind !== "barrier") this.block(node, "is a collective with no comm_size");
    const group = this.groupOf(node, call);
    if (kind === undefined || group === undefined) {
      // The row must still exist, for the search for cycles.
      this.builder.compute(name, 0, Processor.None);
      return;
    }
    if (node.priority) this.note("priority", node);
    const root = ROOTED.has(kind) ? call?.root : 0;
    if (root === undefined) this.note("root", node);
    else if (root >= group.members.size) this.block(node, `has the root ${root}, which is past the files of its group`);
    const shares = kind === "all-gather" || kind === "gather" ? group.members.size : 1;
    this.builder.collective(name, kind, kind === "barrier" ? 0 : size * shares, group.communicator, root);
  }

  /** Undefined if the replay is blocked. */
  private groupOf(node: ChakraNode, call: Call | undefined): ProcessGroup | undefined {
    const { groups, files } = this.trace;
    const name = node.group ?? call?.record?.group;
    if (name === undefined) {
      const involved = node.involvedDimensions;
      return involved?.includes(false) ? this.groupAlong(node, involved) : this.defaultGroup(node);
    }
    const group = groups.find(name, this.ownGroups);
    if (group === undefined) {
      const where = files.groupsPath
        ? `${files.groupsPath} does not define`
        : 'is not defined. Give the group file as "groups", or put it beside the trace as comm_group.json';
      this.block(node, `names group ${quote(name)}, which ${where}`);
    } else if (!group.members.has(this.rank)) {
      this.block(node, `names group ${quote(group.name)}, but rank ${this.rank} is not in that group`);
    }
    return group;
  }

  private groupAlong(node: ChakraNode, involved: readonly boolean[]): ProcessGroup | undefined {
    const { groups, notes, options } = this.trace;
    const { dimensions } = options;
    notes.used.add("dimensions");
    if (dimensions && dimensions.length <= involved.length) return groups.along(this.rank, dimensions, involved);
    const remedy = dimensions
      ? `but "dimensions" has ${dimensions.length} sizes`
      : 'and the trace does not give the sizes of those dimensions. Set "dimensions" to them, as in [8, 4]';
    this.block(node, `has the involved_dim [${involved.slice(0, DIMENSIONS_SHOWN).join(", ")}], ${remedy}`);
    return undefined;
  }

  private defaultGroup(node: ChakraNode): ProcessGroup | undefined {
    const { groups, notes, options } = this.trace;
    const names = options.defaultGroup;
    notes.used.add("defaultGroup");
    if (names === undefined) {
      notes.unnamed ??= { file: this.file, node: `In rank ${this.rank}, ${node.label}` };
      if (!this.lacksGroups) return groups.all();
      this.block(node, `has no pg_name, and the rank's process groups cannot be read. ${SET_DEFAULT_GROUP}`);
      return undefined;
    }
    this.usualGroup ??= names
      .map((name) => groups.find(name, this.ownGroups) ?? (name === "all" ? groups.all() : undefined))
      .find((group) => group?.members.has(this.rank));
    if (!this.usualGroup) this.block(node, `has no pg_name, and no group of "defaultGroup" holds rank ${this.rank}`);
    return this.usualGroup;
  }

  private amount(node: ChakraNode, attribute: string, value = 0): number {
    if (value >= 0 && Number.isFinite(value)) return value;
    this.block(node, `has a ${attribute} ${value < 0 ? `of ${value}, which is negative` : "that is not a number"}`);
    return 0;
  }

  private note(caveat: Caveat, node: ChakraNode): void {
    this.trace.notes.note(caveat, this.file, node.label);
  }

  private block(node: ChakraNode, fault: string): void {
    this.trace.notes.block(`In rank ${this.rank}, ${node.label} ${fault}.`, this.file);
  }
}
