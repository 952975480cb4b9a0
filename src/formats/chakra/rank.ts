/** Turns the nodes of one rank into its work. */
import { InputError, quote } from "../../settings/errors.js";
import { LIMITS } from "../../settings/limits.js";
import type { Collective } from "../../workloads/collectives/kinds.js";
import type { Work } from "../../workloads/ranks/schedule.js";
import { WorkBuilder } from "../../workloads/ranks/work-builder.js";
import type { ChakraFiles, RankFile } from "./files.js";
import type { Caveat, Findings } from "./findings.js";
import { GroupNames, type Groups } from "./groups.js";
import { type ChakraNode, type NodeId, NodeType, readNodes } from "./nodes.js";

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

/** Nodes that take no time have one of their own, so as not to queue behind compute. */
const enum Processor {
  Gpu,
  Cpu,
  None,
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
}

export interface TraceContext {
  readonly files: ChakraFiles;
  readonly groups: Groups;
  readonly findings: Findings;
}

/** `previous` lends the names that are the same, which in generated traces is most of them. */
export function readRank({ rank, path }: RankFile, trace: TraceContext, previous?: RankWork): RankWork {
  return new RankReader(rank, path, readNodes(path), trace).read(previous?.work.names ?? []);
}

class RankReader {
  private readonly builder = new WorkBuilder();
  private readonly ownGroups = new GroupNames();
  private readonly measure: Uint8Array;

  constructor(
    private readonly rank: number,
    private readonly file: string,
    private readonly nodes: readonly ChakraNode[],
    private readonly trace: TraceContext,
  ) {
    this.measure = new Uint8Array(nodes.length);
  }

  read(knownNames: readonly string[]): RankWork {
    const { nodes, file, trace, measure } = this;
    for (const node of nodes) {
      if (node.groupsText === undefined) continue;
      if (!trace.groups.readMetadata(node.groupsText, file, this.ownGroups)) this.note("metadata", node);
    }
    nodes.forEach((node, row) => {
      measure[row] = this.add(node, node.label === knownNames[row] ? knownNames[row] : node.label);
    });
    trace.findings.totals.nodes += nodes.length;
    this.addDependencies();
    return { file, measure, work: this.builder.finish(`Rank ${this.rank}`, { file }) };
  }

  private add(node: ChakraNode, name: string): Measure {
    const { type } = node;
    if (type === NodeType.Compute) return this.addCompute(node, name);
    if (type < NodeType.Send || type > NodeType.Collective) {
      if (type === NodeType.MemoryLoad || type === NodeType.MemoryStore || type === NodeType.Storage) {
        this.note("memory", node);
      } else if (type !== NodeType.Metadata) this.note("unknownType", node);
      this.builder.compute(name, 0, Processor.None);
      return Measure.Microseconds;
    }
    // PyTorch gives the CPU call that launches a transfer the type of the transfer, but none of its attributes.
    if (node.onCpu && (type === NodeType.Collective ? node.commType : node.commSize) === undefined) {
      this.trace.findings.totals.launchers++;
      this.builder.compute(name, node.durationUs, Processor.Cpu);
      return Measure.Microseconds;
    }
    if (type === NodeType.Collective) this.addCollective(node, name);
    else this.addMessage(node, name);
    return Measure.Elements;
  }

  private addCompute(node: ChakraNode, name: string): Measure {
    const { totals } = this.trace.findings;
    const flop = node.durationUs === 0 ? this.amount(node, "num_ops", node.numOps) : 0;
    if (node.durationUs === 0 && node.numOps === undefined) this.note("untimed", node);
    totals.computes++;
    totals.computeUs += node.durationUs;
    totals.computeFlop += flop;
    this.builder.compute(name, flop || node.durationUs, node.onCpu ? Processor.Cpu : Processor.Gpu);
    return flop > 0 ? Measure.Flop : Measure.Microseconds;
  }

  private addMessage(node: ChakraNode, name: string): void {
    const { totals } = this.trace.findings;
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

  private addCollective(node: ChakraNode, name: string): void {
    const { groups, files, findings } = this.trace;
    const kind = COMM_TYPES[node.commType ?? -1];
    const size = this.amount(node, "comm_size", node.commSize);
    findings.countCollective(kind, size);
    const group = groups.find(node.group, this.ownGroups);
    if (node.commType === undefined) this.block(node, "is a collective with no comm_type");
    else if (kind === undefined) this.block(node, `has the unknown comm_type ${node.commType}`);
    else if (node.commSize === undefined && kind !== "barrier") this.block(node, "is a collective with no comm_size");
    else if (group === undefined) {
      const where = files.groupsPath
        ? `${files.groupsPath} does not define`
        : 'is not defined. Give the group file as "groups", or put it beside the trace as comm_group.json';
      this.block(node, `names group ${quote(node.group)}, which ${where}`);
    } else if (!group.members.has(this.rank)) {
      this.block(node, `names group ${quote(group.name)}, but rank ${this.rank} is not in that group`);
    }
    if (kind === undefined || group === undefined) {
      // The row must still exist, for the search for cycles.
      this.builder.compute(name, 0, Processor.None);
      return;
    }
    if (node.skipsDimension && node.group === undefined) this.note("dimensions", node);
    if (node.priority) this.note("priority", node);
    if (ROOTED.has(kind)) this.note("root", node);
    const shares = kind === "all-gather" || kind === "gather" ? group.members.size : 1;
    this.builder.collective(name, kind, kind === "barrier" ? 0 : size * shares, group.communicator);
  }

  private addDependencies(): void {
    const { nodes, file, builder } = this;
    const { findings } = this.trace;
    const rows = new Map<NodeId, number>();
    nodes.forEach(({ id, label }, row) => {
      if (rows.has(id)) throw new InputError(`Two nodes have one id: ${nodes[row - 1].label} and ${label}.`, { file });
      rows.set(id, row);
    });
    // Early traces keep their whole order in ctrl_deps. PyTorch's hold the call stack there, which is no order at all.
    const byData = nodes.some((node) => node.dataDependencies.length > 0);
    nodes.forEach((node, row) => {
      if (byData && node.controlDependencies.length > 0) this.note("control", node);
      for (const id of byData ? node.dataDependencies : node.controlDependencies) {
        const earlier = rows.get(id);
        if (earlier === undefined) findings.note("dangling", file, `${node.label} on node ${id}`);
        else if (byData || earlier !== row) {
          builder.after(row, earlier);
          findings.totals.dependencies++;
        }
      }
    });
  }

  private amount(node: ChakraNode, attribute: string, value = 0): number {
    if (value >= 0 && Number.isFinite(value)) return value;
    this.block(node, `has a ${attribute} ${value < 0 ? `of ${value}, which is negative` : "that is not a number"}`);
    return 0;
  }

  private note(caveat: Caveat, node: ChakraNode): void {
    this.trace.findings.note(caveat, this.file, node.label);
  }

  private block(node: ChakraNode, fault: string): void {
    this.trace.findings.block(`In rank ${this.rank}, ${node.label} ${fault}.`, this.file);
  }
}
