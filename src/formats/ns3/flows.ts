/** The flow.txt of the HPCC simulator (six columns) and of ConWeave (five: no destination port). */

import type { Warn } from "../../settings/errors.js";
import { LIMITS } from "../../settings/limits.js";
import { type FlowFile, FlowListBuilder } from "../../workloads/flow-list.js";
import { joinUnits } from "../text/fields.js";
import { Lines } from "../text/lines.js";
import { isNumber, readBytes, readHost, readTimePs, readWhole } from "../text/values.js";
import { onceEach } from "../text/warnings.js";
import { readDeclared, skipTitles } from "./lines.js";
import { conweavePorts, HpccPorts } from "./ports.js";

const USUAL_PRIORITY = 3;
const LAYOUTS = new Map([
  [6, '"src dst priority port bytes start"'],
  [5, '"src dst priority bytes start"'],
]);

export function parseNs3Flows(file: string, text: string, warn: Warn): FlowFile {
  const lines = new Lines(file, text);
  if (!skipTitles(lines) || lines.fields.length !== 1) throw lines.unexpected("the number of flows");
  const count = readWhole(lines, "The number of flows", lines.fields[0], 0, LIMITS.flows);
  // A flow takes ten characters or more, so a false count allocates little.
  const capacity = Math.min(count, Math.ceil(text.length / 10));
  const laneOffset = new Uint8Array(capacity);
  const destinationPorts = new Uint16Array(capacity);
  const builder = new FlowListBuilder();
  let columns = 0;
  const warnOnce = onceEach(warn);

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
      warnOnce(lines, "A size of 0 is read as 1 byte, as in ConWeave.");
    }
    const row = builder.add(src, dst, Math.max(1, bytes), startPs, lines.line);
    laneOffset[row] = (priority - USUAL_PRIORITY + LIMITS.lanes) % LIMITS.lanes;
    if (columns === 6) destinationPorts[row] = readWhole(lines, "The port", fields[3], 0, 65_535);
  });

  const list = builder.finish();
  const ports = columns === 6 ? new HpccPorts().number(list, (row) => destinationPorts[row]) : conweavePorts(list);
  const flows = { ...list, ports };
  return { format: "ns3-flows", flows: laneOffset.some((offset) => offset !== 0) ? { ...flows, laneOffset } : flows };
}
