import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readChakra } from "../../src/formats/chakra/trace.js";
import { encode } from "./chakra-encoding.js";
import { folder } from "./helpers.js";

export * from "./chakra-encoding.js";

/** Each rank is a list of nodes, or undefined for no file. `others` are further files by name. Returns the folder. */
export function saveTrace(ranks, others = {}) {
  const path = mkdtempSync(join(folder, "chakra-"));
  ranks.forEach((nodes, rank) => {
    if (nodes) writeFileSync(join(path, `job.${rank}.et`), encode(nodes));
  });
  for (const [name, content] of Object.entries(others)) writeFileSync(join(path, name), content);
  return path;
}

export function read(path, groupsPath) {
  const warnings = [];
  const trace = readChakra(path, (message) => warnings.push(message), groupsPath);
  return { ...trace, warnings, replay: (options = {}) => trace.schedule(trace.ranks, options) };
}
