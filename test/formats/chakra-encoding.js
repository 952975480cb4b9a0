import protobuf from "protobufjs/minimal.js";

/** Field number and wire type. These are spelt out, so that the reader's descriptors are not checked against themselves. */
const VALUE_FIELDS = {
  double: [3, 1],
  float: [5, 5],
  int32: [7, 0],
  int64: [9, 0],
  uint32: [11, 0],
  uint64: [13, 0],
  sint32: [15, 0],
  sint64: [17, 0],
  fixed32: [19, 5],
  fixed64: [21, 1],
  sfixed32: [23, 5],
  sfixed64: [25, 1],
  bool: [27, 0],
  string: [29, 2],
};
const USUAL_TYPES = { number: "int64", boolean: "bool", string: "string" };
export const NUMBER_TYPES = Object.keys(VALUE_FIELDS).slice(0, -2);

const tag = (writer, field, wireType) => writer.uint32(field * 8 + wireType);

/** A value is plain, a list of booleans, null for none, or such as `{ sint32: 5 }`. */
function writeAttribute(writer, name, value) {
  tag(tag(writer, 10, 2).fork(), 1, 2).string(name);
  if (Array.isArray(value)) {
    tag(writer, 28, 2).fork();
    for (const flag of value) tag(writer, 1, 0).bool(flag);
    writer.ldelim();
  } else if (value !== null) {
    const [type, plain] = typeof value === "object" ? Object.entries(value)[0] : [USUAL_TYPES[typeof value], value];
    tag(writer, ...VALUE_FIELDS[type])[type](plain);
  }
  writer.ldelim();
}

/** data_deps are written packed and ctrl_deps are not. `extra` holds numbers by field. */
function writeNode(writer, node) {
  const { id, name, type, after = [], control = [], us, inputs, outputs, extra = {}, ...attributes } = node;
  writer.fork();
  if (id) tag(writer, 1, 0).uint64(id);
  if (name) tag(writer, 2, 2).string(name);
  tag(writer, 3, 0).int32(type);
  for (const earlier of control) tag(writer, 4, 0).uint64(earlier);
  tag(writer, 5, 2).fork();
  for (const earlier of after) writer.uint64(earlier);
  writer.ldelim();
  if (us) tag(writer, 7, 0).uint64(us);
  for (const [field, values] of [
    [8, inputs],
    [9, outputs],
  ]) {
    if (values)
      tag(tag(writer, field, 2).fork(), 1, 2)
        .string(values)
        .ldelim();
  }
  for (const [key, value] of Object.entries(attributes)) if (value !== undefined) writeAttribute(writer, key, value);
  for (const [field, value] of Object.entries(extra)) tag(writer, field, 0).uint64(value);
  writer.ldelim();
}

export function encode(nodes, { metadata = true } = {}) {
  const writer = protobuf.Writer.create();
  if (metadata) tag(writer.fork(), 1, 2).string("1.0").ldelim();
  for (const node of nodes) writeNode(writer, node);
  return writer.finish();
}

export const compute = (id, more) => ({ id, type: 4, us: 1, ...more });
export const send = (id, peer, more) => ({ id, type: 5, comm_dst: peer, comm_size: 100, ...more });
export const receive = (id, peer, more) => ({ id, type: 6, comm_src: peer, comm_size: 100, ...more });
export const collective = (id, more) => ({ id, type: 7, comm_type: 0, comm_size: 1000, ...more });
