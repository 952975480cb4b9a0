import { spawnSync } from "node:child_process";
import { CLI } from "../support/cli.js";
import { SHORT_RUN_FLAGS } from "../support/node-flags.js";

/** Runs the command line with 128 MB of heap, after a line of shell such as a `ulimit`. */
export function runCapped({ folder }, shell, args) {
  const command = [process.execPath, ...SHORT_RUN_FLAGS, "--max-old-space-size=128", CLI, ...args];
  return spawnSync("sh", ["-c", `${shell}; exec "$@"`, "sh", ...command], { cwd: folder, encoding: "utf8" });
}
