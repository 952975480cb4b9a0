/** The flow.txt of the HPCC simulator (six columns) and of ConWeave (five: no destination port). */
import type { Warn } from "../../settings/errors.js";
import { LIMITS } from "../../settings/limits.js";
import { type FlowFile, type FlowList, FlowListBuilder } from "../../workloads/flow-list.js";
import { joinUnits, Lines } from "../text/lines.js";
import { isNumber, readBytes, readHost, readTimePs, readWhole } from "../text/values.js";
import { readDeclared, skipTitles } from "./lines.js";

const USUAL_PRIORITY = 3;
const FIRST_SOURCE_PORT = 10_000;
const FIRST_DESTINATION_PORT = 100;
const LAYOUTS = new Map([
  [6, '"src dst priority port bytes start"'],
  [5, '"src dst priority bytes start"'],
]);

export function readNs3Flows(file: string, text: string, warn: Warn): FlowFile {
  const lines = new Lines(file, text);
  if (!skipTitles(lines) || lines.fields.length !== 1) throw lines.unexpected("the number of flows");
  const count = readWhole(lines, "The number of flows", lines.fields[0], 0, LIMITS.flows);
  // A flow takes ten characters or more, so a false count allocates little.
  const capacity = Math.min(count, Math.ceil(text.length / 10));
  const laneOffset = new Uint8Array(capacity);
  const destinationPorts = new Uint16Array(capacity);
  const builder = new FlowListBuilder();
  let columns = 0;
  let sawEmptyFlow = false;

  readDeclared(lines, { count, noun: "flows", line: lines.line }, warn, () => {
    const fields = lines.fields.every(isNumber) ? lines.fields : joinUnits(lines.fields);
    if (columns === 0 && !LAYOUTS.has(fields.length)) throw lines.unexpected([...LAYOUTS.values()].join(" or "));
    columns ||= fields.length;
    if (fields.length !== columns) throw lines.unexpected(`${LAYOUTS.get(columns)}, as for the first flow`);
    const src = readHost(lines, "The source", fields[0]);
    const dst = readHost(lines, "The destination", fields[1]);
    const priority = readWhole(lines, "The priority", fields[2], 0, LIMITS.lanes - 1);
    const bytes = readBytes(lines, "The size", fields[columns - 2]);
    const startPs = readTimePs(lines, "The start", fields[columns - 1], "s", LIMITS.timePs);
    if (bytes === 0) {
      if (columns === 6) throw lines.error("The size is 0, but must be at least 1 byte.");
      if (!sawEmptyFlow) warn(lines.note("A size of 0 is read as 1 byte, as in ConWeave."));
      sawEmptyFlow = true;
    }
    const row = builder.add(src, dst, Math.max(1, bytes), startPs, lines.line);
    laneOffset[row] = (priority - USUAL_PRIORITY + LIMITS.lanes) % LIMITS.lanes;
    if (columns === 6) destinationPorts[row] = readWhole(lines, "The port", fields[3], 0, 65_535);
  });

  const list = builder.finish();
  const flows = { ...list, ports: columns === 6 ? hpccPorts(list, destinationPorts) : conweavePorts(list) };
  return { format: "ns3-flows", flows: laneOffset.some((offset) => offset !== 0) ? { ...flows, laneOffset } : flows };
}

function packPorts(source: number, destination: number): number {
  return (source & 0xffff) | (destination << 16);
}

/** Source ports count up for each pair of hosts. */
function hpccPorts({ src, dst }: FlowList, destinationPorts: Uint16Array): Int32Array {
  const bySource = new Map<number, Map<number, number>>();
  return src.map((source, row) => {
    let byDestination = bySource.get(source);
    if (!byDestination) {
      byDestination = new Map();
      bySource.set(source, byDestination);
    }
    return packPorts(FIRST_SOURCE_PORT + countUp(byDestination, dst[row]), destinationPorts[row]);
  });
}

/** Source ports count up for each sender, and destination ports for each receiver. */
function conweavePorts({ src, dst }: FlowList): Int32Array {
  const sent = new Map<number, number>();
  const received = new Map<number, number>();
  return src.map((source, row) =>
    packPorts(FIRST_SOURCE_PORT + countUp(sent, source), FIRST_DESTINATION_PORT + countUp(received, dst[row])),
  );
}

/** Returns the count as it was before. */
function countUp(counts: Map<number, number>, key: number): number {
  const earlier = counts.get(key) ?? 0;
  counts.set(key, earlier + 1);
  return earlier;
}
