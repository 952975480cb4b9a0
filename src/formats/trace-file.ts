import { InputError, type Warn } from "../base/settings/errors.js";
import type { Trace } from "../workloads/ranks/schedule.js";
import { looksLikeAicb, parseAicb } from "./aicb/trace.js";
import { chakraFiles, isChakraPath, readChakra } from "./chakra/trace.js";
import { refuseBinaryDarshan } from "./darshan/text.js";
import { looksLikeGoal, parseGoal, refuseCompiledGoal } from "./goal/trace.js";
import { looksLikeMsccl } from "./msccl/program.js";
import { parseMsccl } from "./msccl/trace.js";
import { recognise, wrongFormat } from "./recognise.js";
import { readTextFile } from "./text/files.js";

export const TRACE_FORMATS =
  "Chakra (a folder of .et files), GOAL (num_ranks, then a block a rank), an AICB workload or MSCCL XML (<algo>)";

const TEXT_FORMATS = [
  { name: "MSCCL", looksLike: looksLikeMsccl, parse: parseMsccl },
  { name: "GOAL", looksLike: looksLikeGoal, parse: parseGoal },
  { name: "AICB", looksLike: looksLikeAicb, parse: parseAicb },
] as const;

export function readTraceFile(path: string, warn: Warn, groupsPath?: string): Trace {
  const found = readTraceOrText(path, warn, groupsPath);
  if (typeof found === "string") throw notATrace(path, found);
  return found;
}

/** Every file that `readTraceFile` would read. */
export function traceFiles(path: string, groupsPath?: string): string[] {
  return isChakraPath(path) ? chakraFiles(path, groupsPath) : [path];
}

/** Gives the text of a file that is no trace, so that it need not be read twice. */
export function readTraceOrText(path: string, warn: Warn, groupsPath?: string): Trace | string {
  refuseBinaryDarshan(path);
  refuseCompiledGoal(path);
  if (isChakraPath(path)) return readChakra(path, warn, groupsPath);
  const text = readTextFile(path);
  const format = TEXT_FORMATS.find(({ looksLike }) => looksLike(text));
  if (!format) return text;
  if (groupsPath !== undefined) {
    const reason = `Only a Chakra trace takes a file of groups, and this is ${format.name}. Leave out ${groupsPath}.`;
    throw new InputError(reason, { file: path });
  }
  return format.parse(path, text, warn);
}

function notATrace(file: string, text: string): InputError {
  const format = recognise(file, text);
  const hint = format?.startsWith("darshan") ? ". Give Darshan's DXT text as the path of a storage workload" : "";
  return wrongFormat(file, text, format, `a trace: ${TRACE_FORMATS}${hint}`);
}
