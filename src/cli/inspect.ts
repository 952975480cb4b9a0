import { inspectFile } from "../formats/inspect.js";
import { columns } from "../report/columns.js";
import { InputError } from "../settings/errors.js";
import { print, warn } from "./terminal.js";

export function inspect(file: string, options: { json?: boolean; nodes?: boolean }): void {
  const { facts, nodes } = inspectFile(file, warn);
  if (options.nodes && !nodes) throw new InputError(`--nodes needs a topology, and this is ${facts.format}.`, { file });
  if (options.json) print(JSON.stringify(options.nodes ? { ...facts, nodes } : facts, null, 2));
  else if (options.nodes && nodes)
    print(nodes.map(({ number, name, kind }) => `${number}\t${name}\t${kind}`).join("\n"));
  else print(columns(Object.entries(facts).map(([key, fact]) => [key, String(fact)])));
}
