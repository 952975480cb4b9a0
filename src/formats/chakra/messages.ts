/** The protobuf messages of a Chakra file, with only the fields that are used. */
import type * as Protobuf from "protobufjs/light.js";

export interface Long {
  toNumber(): number;
  toBigInt(): bigint;
}

/** A field that the file leaves out is not an own property, and reads as zero or empty. */
export interface NodeMessage {
  readonly id: Long;
  readonly name: string;
  readonly type: number;
  readonly ctrlDeps: readonly Long[];
  readonly dataDeps: readonly Long[];
  readonly startTimeMicros: Long;
  readonly durationMicros: Long;
  /** Each is an IOInfo, left packed because they are most of a real trace and only some are needed. */
  readonly inputs: Uint8Array;
  readonly outputs: Uint8Array;
  readonly attr: readonly AttributeMessage[];
}

/** Its value, if it has one, is its other own property. */
interface AttributeMessage {
  readonly name: string;
}

export type AttributeValue = number | boolean | string | Long | { readonly values: readonly boolean[] };

/** An attribute has a field for each, numbered 3, 5, 7 and so on. */
const SCALARS =
  "double float int32 int64 uint32 uint64 sint32 sint64 fixed32 fixed64 sfixed32 sfixed64 bool string".split(" ");

const one = (id: number, type: string) => ({ id, type });
const many = (id: number, type: string) => ({ id, type, rule: "repeated" });
/** Unlike proto3, proto2 tells a written zero from none, and lets a name be other than UTF-8. */
const message = (fields: Record<string, Protobuf.IField>) => ({ edition: "proto2", fields });

/** Fields that only the schemas from before October 2023 have. Those give other meanings to the numbers that we read. */
export const OLD_FIELDS = {
  oldNumOps: one(12, "uint64"),
  oldCommType: one(13, "uint64"),
  oldCommSize: one(18, "uint64"),
};

function load() {
  // An import would set the library up at the start of every command.
  const { Reader, Root } = require("protobufjs/light.js") as typeof Protobuf;
  const root = Root.fromJSON({
    nested: {
      Node: message({
        id: one(1, "uint64"),
        name: one(2, "string"),
        type: one(3, "int32"),
        ctrlDeps: many(4, "uint64"),
        dataDeps: many(5, "uint64"),
        startTimeMicros: one(6, "uint64"),
        durationMicros: one(7, "uint64"),
        inputs: one(8, "bytes"),
        outputs: one(9, "bytes"),
        attr: many(10, "Attribute"),
        storageOrOldAttribute: one(11, "bytes"),
        ...OLD_FIELDS,
      }),
      Attribute: message({
        name: one(1, "string"),
        ...Object.fromEntries(SCALARS.map((type, at) => [`${type}Value`, one(3 + 2 * at, type)])),
        boolList: one(28, "BoolList"),
      }),
      BoolList: message({ values: many(1, "bool") }),
      IOInfo: message({ values: one(1, "string") }),
    },
  });
  const [node, ioInfo] = [root.lookupType("Node"), root.lookupType("IOInfo")];
  return {
    reader: (bytes: Uint8Array) => Reader.create(bytes),
    node: (reader: Protobuf.Reader, length: number) => node.decode(reader, length) as unknown as NodeMessage,
    /** Undefined if they are damaged. */
    ioValues(bytes: Uint8Array): string | undefined {
      try {
        return (ioInfo.decode(bytes) as unknown as { values: string }).values;
      } catch {
        return undefined;
      }
    },
  };
}

let loaded: ReturnType<typeof load> | undefined;

export function decoders(): ReturnType<typeof load> {
  loaded ??= load();
  return loaded;
}
