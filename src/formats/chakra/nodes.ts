/** Reads the nodes of one rank's file: protobuf messages, each after its length. */
import { InputError, shortened } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatBytes, formatCount } from "../../base/settings/units.js";
import { readFileBytes } from "../text/files.js";
import { type AttributeValue, decoders, type Long, type NodeMessage, OLD_FIELDS } from "./messages.js";

/** A file's nodes are objects on the heap until it has been read. */
const MAX_RANK_NODES = 4_000_000;
const MAX_RANK_DEPENDENCIES = 30_000_000;
const MAX_MESSAGE_BYTES = 20_000_000;
/** The names of GPU kernels run to thousands of characters. */
const NAME_CHARACTERS = 80;
const OLD_FIELD_NAMES = Object.keys(OLD_FIELDS);

export const enum NodeType {
  Invalid,
  Metadata,
  MemoryLoad,
  MemoryStore,
  Compute,
  Send,
  Receive,
  Collective,
  Storage,
}

/** A bigint only where a number would not be exact. */
export type NodeId = number | bigint;

export interface ChakraNode {
  readonly id: NodeId;
  /** Such as `node 12 (name)`. */
  readonly label: string;
  readonly type: number;
  readonly controlDependencies: readonly NodeId[];
  readonly dataDependencies: readonly NodeId[];
  readonly startUs: number;
  readonly durationUs: number;
  /** Packed. */
  readonly inputs: Uint8Array | undefined;
  readonly outputs: Uint8Array | undefined;
  /** In PyTorch: a call of its distributed library, or its record of a transfer or of a wait for one. */
  readonly role: "c10d" | "record" | undefined;
  /** Of a node that may list PyTorch's process groups: its `inputs.values`. */
  readonly groupsText: string | undefined;
  onCpu?: boolean;
  numOps?: number;
  commType?: number;
  commSize?: number;
  source?: number;
  destination?: number;
  tag?: number;
  priority?: number;
  group?: string;
  involvedDimensions?: readonly boolean[];
  tensorBytes?: number;
  stream?: number;
  thread?: number;
  isFromPyTorch?: boolean;
}

export const isTransfer = ({ type }: ChakraNode): boolean => type >= NodeType.Send && type <= NodeType.Collective;

/** In order of id. */
export function readNodes(file: string): ChakraNode[] {
  const bytes = readFileBytes(file, LIMITS.fileBytes, { sniffGzip: true });
  const refuse = (reason: string) => new InputError(reason, { file });
  if (bytes.length === 0) throw refuse("This file is empty. It may have been cut short.");
  const decode = decoders();
  const reader = decode.reader(bytes);
  const nodes: ChakraNode[] = [];
  let dependencies = 0;
  while (reader.pos < bytes.length) {
    const start = reader.pos;
    let length = Number.POSITIVE_INFINITY;
    try {
      length = reader.uint32();
      if (length > MAX_MESSAGE_BYTES) throw new RangeError();
      const message = decode.node(reader, length);
      if (start === 0 && isGlobalMetadata(message)) continue;
      if (hasOldSchema(message)) {
        throw refuse(
          "This trace has a Chakra schema from before October 2023. Convert its source with a newer Chakra.",
        );
      }
      if (length === 0) throw new RangeError();
      const node = toNode(message);
      nodes.push(node);
      dependencies += node.dataDependencies.length + node.controlDependencies.length;
    } catch (error) {
      throw error instanceof InputError ? error : refuse(whyUnreadable(bytes, start, length, nodes.at(-1)));
    }
    if (nodes.length > MAX_RANK_NODES)
      throw refuse(`This file is past the limit of ${formatCount(MAX_RANK_NODES)} nodes.`);
    if (dependencies > MAX_RANK_DEPENDENCIES) {
      throw refuse(`This file is past the limit of ${formatCount(MAX_RANK_DEPENDENCIES)} dependencies.`);
    }
  }
  return nodes.sort((a, b) => (a.id < b.id ? -1 : a.id > b.id ? 1 : 0));
}

function whyUnreadable(bytes: Buffer, start: number, length: number, last: ChakraNode | undefined): string {
  const head = bytes.toString("latin1", 0, 64);
  if (head.startsWith("version https://git-lfs"))
    return 'This is a Git LFS pointer. Fetch the trace with "git lfs pull".';
  if (/^\s*[[{][\s[{]*"/.test(head)) return "This is JSON. Convert it to Chakra's protobuf form with chakra_converter.";
  const where = `the message at byte ${formatCount(start)}${last ? `, after ${last.label},` : ""}`;
  const lengthBytes = Math.max(1, Math.ceil(Math.log2(length + 1) / 7));
  if (start + lengthBytes + length > bytes.length) {
    return `This file is cut short${start === 0 ? ", or is not a Chakra trace" : ""}: ${where} runs past its end.`;
  }
  if (length > MAX_MESSAGE_BYTES)
    return `In this file, ${where} is past the limit of ${formatBytes(MAX_MESSAGE_BYTES)}.`;
  return `This file is damaged, or is not a Chakra trace: ${where} is not a node.`;
}

/** Early traces have none. Read as a node, its version is passed over and its attributes pass for a name. */
function isGlobalMetadata(message: NodeMessage): boolean {
  return Object.entries(message).every(([field, value]) => field === "name" || (Array.isArray(value) && !value.length));
}

function hasOldSchema(message: NodeMessage): boolean {
  if (message.attr.length > 0) return false;
  if (Object.hasOwn(message, "storageOrOldAttribute")) return message.type < NodeType.Storage;
  return OLD_FIELD_NAMES.some((field) => Object.hasOwn(message, field));
}

function toNode(message: NodeMessage): ChakraNode {
  const { name, type, inputs, outputs } = message;
  const id = toId(message.id);
  const shown = shortened(name, NAME_CHARACTERS).replace(/\p{Cc}/gu, " ");
  const mayListGroups = inputs.length > 0 && (type === NodeType.Metadata || name.includes("process_group:init"));
  const node: ChakraNode = {
    id,
    // A join copies, where a template would keep the whole of a long name alive.
    label: name === "" ? `node ${id}` : ["node ", id, " (", shown, ")"].join(""),
    type,
    controlDependencies: message.ctrlDeps.map(toId),
    dataDependencies: message.dataDeps.map(toId),
    startUs: message.startTimeMicros.toNumber(),
    durationUs: message.durationMicros.toNumber(),
    inputs: inputs.length > 0 ? inputs : undefined,
    outputs: outputs.length > 0 ? outputs : undefined,
    role: name.startsWith("c10d::") ? "c10d" : name.startsWith("record_param_comms") ? "record" : undefined,
    groupsText: mayListGroups ? decoders().ioValues(inputs) : undefined,
  };
  if (mayListGroups && node.groupsText === undefined) throw new RangeError();
  for (const attribute of message.attr) {
    const set = ATTRIBUTES.get(attribute.name);
    set?.(node, Object.entries(attribute).find(([field]) => field !== "name")?.[1]);
  }
  return node;
}

type Setter = (node: ChakraNode, value: AttributeValue | undefined) => void;

type TransferField = "commType" | "commSize" | "source" | "destination" | "tag" | "priority";

function numeric(field: TransferField | "numOps" | "tensorBytes" | "stream" | "thread"): Setter {
  return (node, value) => {
    node[field] = toNumber(value);
  };
}

const ATTRIBUTES = new Map(
  Object.entries<Setter>({
    num_ops: numeric("numOps"),
    comm_type: numeric("commType"),
    comm_size: numeric("commSize"),
    comm_src: numeric("source"),
    comm_dst: numeric("destination"),
    comm_tag: numeric("tag"),
    comm_priority: numeric("priority"),
    tensor_size: numeric("tensorBytes"),
    stream: numeric("stream"),
    tid: numeric("thread"),
    rf_id(node) {
      node.isFromPyTorch = true;
    },
    is_cpu_op(node, value) {
      node.onCpu = Boolean(toNumber(value));
    },
    pg_name(node, value) {
      if (value !== undefined && value !== "") node.group = typeof value === "string" ? value : `${toNumber(value)}`;
    },
    involved_dim(node, value) {
      if (typeof value === "object" && "values" in value) node.involvedDimensions = value.values;
    },
  }),
);

/** Writers differ in the type that they give a number, and may leave a zero out. */
function toNumber(value: AttributeValue | undefined): number {
  return typeof value === "object" && "toNumber" in value ? value.toNumber() : Number(value ?? 0);
}

function toId(id: Long): NodeId {
  const number = id.toNumber();
  return Number.isSafeInteger(number) ? number : id.toBigInt();
}
