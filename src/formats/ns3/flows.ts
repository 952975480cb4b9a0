/** The flow.txt of the HPCC simulator, of ConWeave, and of the first DCQCN simulator. */

import { quote, type Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { PS_PER_S } from "../../base/settings/units.js";
import { type FlowDialect, type FlowFile, FlowListBuilder } from "../../workloads/flow-list.js";
import { isTitle, joinUnits } from "../text/fields.js";
import { Lines } from "../text/lines.js";
import { statedUnit } from "../text/stated-unit.js";
import { badValue, isNumber, numberIn, readBytes, readHost, readTimePs, readWhole } from "../text/values.js";
import { onceEach } from "../text/warnings.js";
import { readDeclared, skipTitles } from "./lines.js";
import { conweavePorts, HpccPorts } from "./ports.js";

const USUAL_PRIORITY = 3;
const MAX_PORT = 65_535;
/** PACKET_PAYLOAD_SIZE in the DCQCN simulator, unless its config changes it. */
const DCQCN_PACKET_BYTES = 1000;

const LAYOUTS = {
  hpcc: '"src dst priority port bytes start"',
  conweave: '"src dst priority bytes start"',
  dcqcn: '"src dst priority packets start stop"',
};

const fieldsOf = ({ fields }: Lines) => (fields.every(isNumber) ? fields : joinUnits(fields));

export function parseNs3Flows(file: string, text: string, warn: Warn, given?: FlowDialect): FlowFile {
  const lines = new Lines(file, text);
  if (!skipTitles(lines) || lines.fields.length !== 1) throw lines.unexpected("the number of flows");
  const count = readWhole(lines, "The number of flows", lines.fields[0], 0, LIMITS.flows);
  const dialect = given ?? dialectOf(new Lines(file, text), count);
  const columns = dialect === "conweave" ? 5 : 6;
  const unit = (dialect !== "dcqcn" && statedUnit(file, text, lines.line)) || "B";
  // A flow takes ten characters or more, so a false count allocates little.
  const capacity = Math.min(count, Math.ceil(text.length / 10));
  const laneOffset = new Uint8Array(capacity);
  const destinationPorts = new Uint16Array(dialect === "hpcc" ? capacity : 0);
  const stopPs = new Float64Array(dialect === "dcqcn" ? capacity : 0);
  const builder = new FlowListBuilder();
  const warnOnce = onceEach(warn);

  readDeclared(lines, { count, noun: "flows", line: lines.line }, warn, () => {
    const fields = fieldsOf(lines);
    const row = builder.count;
    if (fields.length !== columns) {
      if (row > 0) throw lines.unexpected(`${LAYOUTS[dialect]}, as for the first flow`);
      throw lines.unexpected(given ? `${LAYOUTS[given]}, as dialect is ${given}` : Object.values(LAYOUTS).join(" or "));
    }
    const src = readHost(lines, "The source", fields[0]);
    const dst = readHost(lines, "The destination", fields[1]);
    const priority = readWhole(lines, "The priority", fields[2], 0, LIMITS.lanes - 1);
    laneOffset[row] = (priority - USUAL_PRIORITY + LIMITS.lanes) % LIMITS.lanes;
    const [size, start] = fields.slice(dialect === "hpcc" ? 4 : 3);
    const bytes =
      dialect === "dcqcn"
        ? DCQCN_PACKET_BYTES * readWhole(lines, "The count of packets", size, 1, LIMITS.packetsPerFlow)
        : readBytes(lines, "The size", size, unit);
    const startPs = readTimePs(lines, "The start", start, "s", LIMITS.timePs);
    if (bytes === 0) {
      if (dialect === "hpcc") throw lines.error("The size is 0, but must be at least 1 byte.");
      warnOnce(lines, "A size of 0 is read as 1 byte, as in ConWeave.");
    }
    if (dialect === "hpcc") destinationPorts[row] = readWhole(lines, "The port", fields[3], 0, MAX_PORT);
    if (dialect === "dcqcn") {
      // A stop that means never may lie beyond the longest run.
      stopPs[row] = Math.round(numberIn(lines, fields[5]) * PS_PER_S);
      if (!(stopPs[row] > startPs)) throw badValue(lines, "The stop", fields[5], "a number of seconds after the start");
    }
    builder.add(src, dst, Math.max(1, bytes), startPs, lines.line);
  });

  const list = { ...builder.finish(), ...(laneOffset.some((offset) => offset !== 0) && { laneOffset }) };
  // The DCQCN simulator draws its ports at random.
  if (dialect === "dcqcn")
    return { format: "ns3-flows", flows: list, counted: { packetBytes: DCQCN_PACKET_BYTES, stopPs } };
  const ports = dialect === "hpcc" ? new HpccPorts().number(list, (row) => destinationPorts[row]) : conweavePorts(list);
  return { format: "ns3-flows", flows: { ...list, ports } };
}

/** Two dialects have six columns. The first flow that only one of their simulators could run tells which this is. */
function dialectOf(lines: Lines, count: number): FlowDialect {
  skipTitles(lines);
  let doubt: Error | undefined;
  for (let seen = 0; seen < count && lines.next(); ) {
    if (isTitle(lines.fields)) continue;
    const fields = fieldsOf(lines);
    if (fields.length !== 6) return seen === 0 && fields.length === 5 ? "conweave" : "hpcc";
    const [fourth, fifth, sixth] = fields.slice(3).map((field) => numberIn(lines, field));
    if (!(fifth < sixth)) return Number.isInteger(fifth) || Number.isNaN(fifth) ? "hpcc" : "dcqcn";
    if (fourth > MAX_PORT || !/^[1-9]\d*$/.test(fields[4])) return "dcqcn";
    seen++;
    doubt ??= lines.error(
      `${quote(lines.content)} could be HPCC's ${LAYOUTS.hpcc} or the DCQCN simulator's ${LAYOUTS.dcqcn}. Give the workload dialect: hpcc or dialect: dcqcn. Or write ${fifth}B for a size, or ${fifth}.0 for a start.`,
    );
  }
  if (doubt) throw doubt;
  return "hpcc";
}
