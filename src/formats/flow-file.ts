import type { Warn } from "../settings/errors.js";
import type { FlowFile, StartUnit } from "../workloads/flow-list.js";
import { readCsvFlows } from "./csv/flows.js";
import { readHtsimMatrix } from "./htsim/matrix.js";
import { readNs3Flows } from "./ns3/flows.js";
import { recognise, wrongFormat } from "./recognise.js";
import { readTextFile } from "./text/files.js";

/** `startUnit` applies to htsim matrices only. The caller checks that the fabric has the hosts. */
export function readFlowFile(path: string, startUnit: StartUnit, warn: Warn): FlowFile {
  return parseFlows(path, readTextFile(path), startUnit, warn);
}

export function parseFlows(file: string, text: string, startUnit: StartUnit, warn: Warn): FlowFile {
  const format = recognise(file, text);
  if (format === "csv") return readCsvFlows(file, text, warn);
  if (format === "ns3-flows") return readNs3Flows(file, text, warn);
  if (format === "htsim-matrix") return readHtsimMatrix(file, text, startUnit, warn);
  throw wrongFormat(file, text, format, ["csv", "ns3-flows", "htsim-matrix"]);
}
