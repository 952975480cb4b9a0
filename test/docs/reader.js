import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect } from "vitest";
import { CLI } from "../support/cli.js";
import { INPUTS } from "./inputs.js";
import { ROOT } from "./pages.js";

const scratch = mkdtempSync(join(tmpdir(), "fabricsim-docs-"));
afterAll(() => rmSync(scratch, { recursive: true }));

/** Someone who follows a page: a folder with the input files, where fabricsim is installed. */
export function newReader() {
  const folder = mkdtempSync(join(scratch, "page-"));
  const write = (name, content) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  };
  for (const [name, content] of Object.entries(INPUTS)) write(name, content);
  write("package.json", '{ "type": "module" }');
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(ROOT, join(folder, "node_modules/fabricsim"));
  for (const name of ["vitest", "@types"]) {
    symlinkSync(join(ROOT, "node_modules", name), join(folder, "node_modules", name));
  }

  const env = { ...process.env, NODE: process.execPath, CLI, NO_COLOR: "1" };
  const attempt = (command) =>
    new Promise((resolve) => {
      const script = `set -o pipefail; fabricsim() { "$NODE" "$CLI" "$@"; }; ${command}`;
      execFile("bash", ["-c", script], { cwd: folder, env }, (error, stdout, stderr) =>
        resolve({ status: error ? error.code : 0, output: stdout + stderr }),
      );
    });
  const run = async (command) => {
    const { status, output } = await attempt(command);
    expect(status, `${command}\n${output}`).toBe(0);
    return output;
  };
  return { folder, write, attempt, run };
}
