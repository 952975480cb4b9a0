import type { Warn } from "../base/settings/errors.js";
import type { SizeDistribution } from "../workloads/flows/size-distribution.js";
import { describeFormats, recognise, wrongFormat } from "./recognise.js";
import { parseSizeTable } from "./sizes/table.js";
import { readTextFile } from "./text/files.js";

/** `unitBytes` is what a bare size counts, where the scenario says so. */
export function readSizeFile(path: string, warn: Warn, unitBytes?: number): SizeDistribution {
  const text = readTextFile(path);
  const format = recognise(path, text);
  // A table with a faulty line is not recognised, and the reader can say which line that is.
  if (format === undefined || format === "size-distribution") return parseSizeTable(path, text, warn, unitBytes);
  throw wrongFormat(path, text, format, describeFormats(["size-distribution"]));
}
