// Records the built package's interface in test/compatibility, and stores each result folder that is not there yet.
// It refuses a change that would break users. --force records it anyway, and stores all result folders anew.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { breaks, currentLines, LIST_NAMES, recordedLines, recordFile } from "./compatibility/interface.js";
import { COMMANDS, STORED } from "./compatibility/stored.js";

const CLI = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
const { force } = parseArgs({ options: { force: { type: "boolean" } } }).values;

/** Pages are left out, being mostly a chart library. */
function store(args, folder) {
  rmSync(folder, { recursive: true, force: true });
  execFileSync(process.execPath, [CLI, ...args, "--out", folder], {
    cwd: STORED,
    stdio: ["ignore", "ignore", "inherit"],
  });
  for (const file of readdirSync(folder, { recursive: true }).map((name) => join(folder, name))) {
    if (file.endsWith(".html")) rmSync(file);
  }
}

const lists = LIST_NAMES.map((name) => ({ name, lines: currentLines(name, CLI) }));
const broken = lists.flatMap(({ name, lines }) => breaks(recordedLines(name), lines));
for (const line of broken) console.error(line);
if (broken.length > 0 && !force) {
  console.error("These changes would break users, so nothing was recorded.");
  process.exit(1);
}
for (const { name, lines } of lists) writeFileSync(recordFile(name), `${lines.join("\n")}\n`);
for (const [name, args] of Object.entries(COMMANDS)) {
  const folder = join(STORED, "outputs", name);
  if (force || !existsSync(folder)) store(args, folder);
}
