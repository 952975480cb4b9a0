import type { Warn } from "../base/settings/errors.js";
import type { FlowDialect, FlowFile, StartUnit } from "../workloads/flow-list.js";
import { parseCsvFlows } from "./csv/flows.js";
import { parseHtsimMatrix } from "./htsim/matrix.js";
import { parseNs3Flows } from "./ns3/flows.js";
import { describeFormats, recognise, wrongFormat } from "./recognise.js";
import { readTextFile } from "./text/files.js";

/** `startUnit` applies to htsim matrices only, and `dialect` to ns-3 flow files. The caller checks that the fabric has the hosts. */
export function readFlowFile(path: string, startUnit: StartUnit, warn: Warn, dialect?: FlowDialect): FlowFile {
  return parseFlows(path, readTextFile(path), startUnit, warn, dialect);
}

export function parseFlows(
  file: string,
  text: string,
  startUnit: StartUnit,
  warn: Warn,
  dialect?: FlowDialect,
): FlowFile {
  const format = recognise(file, text);
  if (format === "csv") return parseCsvFlows(file, text, warn);
  if (format === "ns3-flows") return parseNs3Flows(file, text, warn, dialect);
  if (format === "htsim-matrix") return parseHtsimMatrix(file, text, startUnit, warn);
  throw wrongFormat(file, text, format, describeFormats(["csv", "ns3-flows", "htsim-matrix"]));
}
