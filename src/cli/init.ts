import { lstatSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { InputError } from "../base/settings/errors.js";
import { listed } from "../base/words.js";
import { findExample } from "../runtime/examples.js";
import { writeFilesWhole } from "../runtime/output-folder.js";
import { print } from "./terminal.js";

const SCHEMA = new URL("./scenario.schema.json", import.meta.url);

/** The command that the example's `# Try:` comment gives, if it has one. */
function nextCommand(text: string, scenario: string): string {
  const usual = /^sweep:/m.test(text) ? "sweep" : "run";
  const [, command = usual, flags = ""] = /^# Try: fabricsim (\S+) \S+(.*)$/m.exec(text) ?? [];
  return `fabricsim ${command} ${scenario}${flags}`;
}

export function init(name: string): void {
  const example = findExample(name);
  const text = readFileSync(example.file, "utf8");
  const scenario = basename(example.file);
  const files = new Map([[scenario, `# yaml-language-server: $schema=${SCHEMA.href}\n${text}`]]);
  for (const [, file] of text.matchAll(/\.\/([\w-]+\.\w+)/g)) {
    files.set(file, readFileSync(join(dirname(example.file), file), "utf8"));
  }
  const file = [...files.keys()].find((path) => lstatSync(path, { throwIfNoEntry: false }));
  if (file) throw new InputError("This file exists already. Move it away to get a fresh copy.", { file });
  writeFilesWhole(".", Object.fromEntries([...files].map(([path, content]) => [path, [content]])), scenario);
  print(`Wrote ${listed([...files.keys()], files.size)}. Next: ${nextCommand(text, scenario)}`);
}
