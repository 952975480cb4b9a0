/**
 * The order of a GPU's kernels. Chakra's PyTorch converter makes a kernel depend only on the CPU call that launched it,
 * so the order within a stream, and the waits between streams, are restored here.
 */
import { getOrCreate } from "../../base/collections/maps.js";
import { type CommsRecord, commsRecordOf, type Extent, extentsIn, rootOf } from "./arguments.js";
import { LastUses } from "./last-uses.js";
import { type ChakraNode, isTransfer, NodeType } from "./nodes.js";
import { type Edges, orderOf } from "./order.js";

const NONE = -1;

/** What the CPU calls around a transfer say of it. */
export interface Call {
  readonly extents: Extent[];
  readonly root?: number | undefined;
  record?: CommsRecord;
}

export interface Streams {
  /** By row, numbered from 0. Undefined for what is no kernel, or is on no known stream. */
  readonly ofRow: readonly (number | undefined)[];
  /** As [row, earlier]. They follow one order of `edges`, and so close no cycle. */
  readonly waits: readonly (readonly [number, number])[];
  /** By the row of a transfer. */
  readonly calls: ReadonlyMap<number, Call>;
}

export function restoreStreams(nodes: readonly ChakraNode[], edges: Edges): Streams {
  const ofRow = streamsOf(nodes);
  if (ofRow.every((stream) => stream === undefined)) return { ofRow, waits: [], calls: new Map() };
  return new Launches(nodes, edges, ofRow).follow();
}

/**
 * Early converters give a kernel its stream as `tid`. Some later ones give it the thread that launched it, and no stream:
 * compute is then on one stream, and each group's transfers on another, as is usual in PyTorch.
 */
function streamsOf(nodes: readonly ChakraNode[]): (number | undefined)[] {
  const cpuThreads = new Set(nodes.filter(({ onCpu }) => onCpu).map(({ thread }) => thread));
  const numbers = new Map<number | string, number>();
  return nodes.map((node) => {
    const { onCpu, type, stream, thread, group } = node;
    if (onCpu || type < NodeType.Compute || type > NodeType.Collective) return undefined;
    let name: number | string | undefined = stream;
    if (name === undefined && thread !== undefined && onCpu === false) {
      name = !cpuThreads.has(thread) ? thread : isTransfer(node) ? `group ${group}` : "compute";
    }
    return name === undefined ? undefined : getOrCreate(numbers, name, () => numbers.size);
  });
}

/** Goes through the calls and kernels in the order in which the program made them. */
class Launches {
  private readonly waits: [number, number][] = [];
  private readonly calls = new Map<number, Call>();
  /** By row: the last CPU node that it depends on. */
  private readonly launchers: number[];
  /** By row: its place in time, where times are recorded, and else among the ids. */
  private readonly places: Int32Array;
  /** The rows of the kernels so far. A kernel's place here is its turn, by which the fields below know it. */
  private readonly launched: number[] = [];
  private readonly lastOnStream: number[] = [];
  private readonly writes = new LastUses();
  private readonly uses = new LastUses();
  private readonly computeStreams: number;
  private readonly byRecord = new Map<string, number>();
  private call: Call = { extents: [] };
  private lastCompute = NONE;
  /** The transfers that the program has waited for since its last compute kernel. */
  private awaited: number[] = [];

  constructor(
    private readonly nodes: readonly ChakraNode[],
    private readonly edges: Edges,
    private readonly ofRow: Streams["ofRow"],
  ) {
    const places = new Int32Array(nodes.length);
    const byStart = [...nodes.keys()].sort((a, b) => nodes[a].startUs - nodes[b].startUs);
    byStart.forEach((row, at) => {
      places[row] = at;
    });
    this.places = places;
    const later = (last: number, row: number) =>
      nodes[row].onCpu && (last === NONE || places[row] > places[last]) ? row : last;
    this.launchers = edges.map((earliers, row) => (ofRow[row] === undefined ? NONE : earliers.reduce(later, NONE)));
    const computing = ofRow.filter((stream, row) => stream !== undefined && !isTransfer(nodes[row]));
    this.computeStreams = new Set(computing).size;
  }

  follow(): Streams {
    const { nodes, ofRow, launchers, places } = this;
    // A kernel comes straight after its launcher, whatever its own id.
    const priority = (row: number) =>
      launchers[row] === NONE ? places[row] : places[launchers[row]] + (1 + places[row]) / (1 + nodes.length);
    for (const row of orderOf(this.edges, [], priority)) {
      const stream = ofRow[row];
      if (stream !== undefined) this.launch(row, stream);
      else if (nodes[row].onCpu) this.readCall(nodes[row]);
    }
    return { ofRow, waits: this.waits, calls: this.calls };
  }

  /** The kernel of a gather or scatter lists only its input. The calls around it list its output too. */
  private readCall(node: ChakraNode): void {
    if (node.role === "c10d") this.call = { extents: tensorsOf(node), root: rootOf(node) };
    const record = node.role === "record" ? commsRecordOf(node) : undefined;
    if (record === undefined) return;
    if (!record.isWait) {
      this.call = { ...this.call, extents: this.call.extents.concat(tensorsOf(node)), record };
      return;
    }
    const transfer = this.byRecord.get(record.key);
    if (transfer === undefined) return;
    // The record does not say which stream waits. Where there is a choice, tensors tell it better.
    const hasTensors = this.calls.get(this.launched[transfer])?.extents.length !== 0;
    if (this.computeStreams === 1 || !hasTensors) this.awaited.push(transfer);
  }

  private launch(row: number, stream: number): void {
    const { nodes, launchers, writes, uses } = this;
    const node = nodes[row];
    const turn = this.launched.push(row) - 1;
    const described = node.inputs || node.outputs || launchers[row] === NONE ? node : nodes[launchers[row]];
    const [read, written] = isTransfer(node)
      ? [[], this.beginTransfer(turn, described)]
      : [extentsIn(described.inputs), extentsIn(described.outputs)];
    const earliers = new Set([
      ...read.flatMap((extent) => writes.of(extent)),
      ...written.flatMap((extent) => uses.of(extent)),
    ]);
    if (!isTransfer(node)) {
      for (const transfer of this.awaited) earliers.add(transfer);
      this.awaited = [];
      this.lastCompute = turn;
    } else if (written.length === 0 && launchers[row] !== NONE && this.lastCompute !== NONE) {
      // PyTorch starts a transfer behind the work that its caller has launched.
      earliers.add(this.lastCompute);
    }
    if (this.lastOnStream[stream] !== undefined) earliers.add(this.lastOnStream[stream]);
    this.waitForLatest(row, earliers);
    this.lastOnStream[stream] = turn;
    for (const extent of written) writes.set(extent, stream, turn);
    for (const extent of read.concat(written)) uses.set(extent, stream, turn);
  }

  /** A stream runs in order, so one wait for each is enough. */
  private waitForLatest(row: number, turns: Iterable<number>): void {
    const { launched, ofRow } = this;
    const inTurn = [...turns].sort((a, b) => a - b).map((turn) => launched[turn]);
    const latest = new Map(inTurn.map((earlier) => [ofRow[earlier], earlier]));
    for (const earlier of latest.values()) this.waits.push([row, earlier]);
  }

  /** Returns its tensors, all of which count as written, since a kernel does not say which are. */
  private beginTransfer(turn: number, described: ChakraNode): Extent[] {
    const call = { ...this.call, extents: this.call.extents.concat(tensorsOf(described)) };
    this.call = { extents: [] };
    this.calls.set(this.launched[turn], call);
    if (call.record) this.byRecord.set(call.record.key, turn);
    return call.extents;
  }
}

const tensorsOf = ({ inputs, outputs }: ChakraNode): Extent[] => extentsIn(inputs).concat(extentsIn(outputs));
