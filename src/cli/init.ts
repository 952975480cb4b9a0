import { existsSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { findExample } from "../runtime/examples.js";
import { writeFileWhole } from "../runtime/output-folder.js";
import { InputError } from "../settings/errors.js";
import { print } from "./terminal.js";

export function init(name: string): void {
  const example = findExample(name);
  const file = basename(example.file);
  if (existsSync(file)) throw new InputError("This file exists already. Move it away to get a fresh copy.", { file });
  writeFileWhole(file, readFileSync(example.file, "utf8"));
  print(`Wrote ${file}. Edit it, then: fabricsim run ${file}`);
}
