/** The files that an ns-3 config names. */
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import type { FlowFile } from "../../workloads/flow-list.js";
import { parseFlows } from "../flow-file.js";
import { readTextFile } from "../text/files.js";
import type { Ns3Config } from "./config.js";

type FileKey = "TOPOLOGY_FILE" | "FLOW_FILE";

const PARENTS_SEARCHED = 4;

export function locateTopology(config: Ns3Config): string {
  const path = locate(config, "TOPOLOGY_FILE");
  if (path !== undefined) return path;
  throw config.error("TOPOLOGY_FILE", `${absenceOf(config, "TOPOLOGY_FILE")}. Give the file with --topology FILE.`);
}

/** Undefined if there are none: ASTRA-sim and SimAI take their traffic from a workload, and only name a flow file. */
export function readFlows(config: Ns3Config): { path: string; file: FlowFile } | undefined {
  const path = locate(config, "FLOW_FILE");
  const text = path === undefined ? "" : readTextFile(path);
  if (path !== undefined && text.trim() !== "") {
    const file = parseFlows(path, text, "us", config.warn);
    if (file.flows.count > 0) return { path, file };
  }
  const problem = path === undefined ? absenceOf(config, "FLOW_FILE") : "has no flows";
  config.warnAbout("FLOW_FILE", `${problem}. The scenario's job is a placeholder: replace it with your workload.`);
  return undefined;
}

function absenceOf(config: Ns3Config, key: FileKey): string {
  const written = config.get(key);
  if (written === undefined) return "is missing";
  const searched = " from the config's folder, the folders above it or the current folder";
  return `names no file${isAbsolute(written) ? "" : searched}`;
}

/** Paths start from the folder where ns-3 ran, which the config does not name. It often lies above the config. */
function locate(config: Ns3Config, key: FileKey): string | undefined {
  const written = config.get(key)?.replaceAll("\\", "/");
  if (written === undefined) return undefined;
  const own = dirname(realpathSync(config.file));
  const parents = Array.from({ length: PARENTS_SEARCHED }, (_, up) => join(own, "../".repeat(up + 1)));
  const folders = [resolve(dirname(config.file)), own, process.cwd(), ...parents];
  const found = folders.map((folder) => resolve(folder, written)).filter((path) => existsSync(path));
  if (found.length === 0) {
    const beside = join(own, basename(written));
    // A config without a topology is SimAI's, and came with no files.
    if (!existsSync(beside) || config.get("TOPOLOGY_FILE") === undefined) return undefined;
    config.warnAbout(key, `names no file, so the ${basename(written)} beside the config is used.`);
    return beside;
  }
  const here = resolve(written);
  if (found.includes(here) && realpathSync(here) !== realpathSync(found[0])) {
    config.warnAbout(key, `is taken as ${found[0]}, not as ${relative(".", here)} in the current folder.`);
  }
  return found[0];
}
