import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { InputError, quote, suggestion } from "../base/settings/errors.js";

/** The bundle lies one folder below the package's root. */
const FOLDER = fileURLToPath(new URL("../examples", import.meta.url));

interface Example {
  readonly name: string;
  readonly file: string;
}

export function examples(): Example[] {
  const files = existsSync(FOLDER) ? readdirSync(FOLDER).sort() : [];
  return files.flatMap((file) =>
    file.endsWith(".yaml") ? [{ name: file.slice(0, -5), file: join(FOLDER, file) }] : [],
  );
}

/** An example's first line is a comment that says what it shows. */
export function summaryOf({ file }: Example): string {
  return readFileSync(file, "utf8").split("\n", 1)[0].replace(/^#\s*/, "");
}

export function findExample(name: string, problem = `There is no example named ${quote(name)}.`): Example {
  const all = examples();
  const example = all.find((candidate) => candidate.name === name.toLowerCase());
  if (example) return example;
  const names = all.map((candidate) => candidate.name);
  throw new InputError(`${problem}${suggestion(name, names)} The examples are ${names.join(", ")}.`);
}
