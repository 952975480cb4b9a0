// All that users' programs, scripts and scenarios may rely on, as lists of one fact a line.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { libraryLines } from "./library.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));

/** By the name of its record. Each takes the path of the built command line. */
const LISTS = {
  library: (cli) => [
    ...Object.keys(readJson(ROOT, "package.json").exports).map((entry) => `package exports ${entry}`),
    ...libraryLines(dirname(cli)),
  ],
  commands: (cli) => [
    ...commandLines(cli, []),
    ...readdirSync(join(ROOT, "examples")).flatMap((file) => (file.endsWith(".yaml") ? `examples has ${file}` : [])),
  ],
  scenario: (cli) => keyLines("scenario", readJson(dirname(cli), "scenario.schema.json")),
};

export const LIST_NAMES = Object.keys(LISTS);
export const currentLines = (name, cli) => [...new Set(LISTS[name](cli))].sort();
export const recordFile = (name) => join(ROOT, "test/compatibility/interface", `${name}.txt`);

export function recordedLines(name) {
  return existsSync(recordFile(name)) ? readFileSync(recordFile(name), "utf8").trim().split(/\r?\n/) : [];
}

/** A line is `SUBJECT VERB ...`. With the verb `needs` it is a demand on the user, and with any other a promise. */
export function breaks(recorded, current) {
  const subjectOf = (line) => line.split(" ")[0];
  const isDemand = (line) => line.split(" ")[1] === "needs";
  const [before, now, subjects] = [recorded, current, recorded.map(subjectOf)].map((lines) => new Set(lines));
  return [
    ...recorded.filter((line) => !isDemand(line) && !now.has(line)).map((line) => `No longer: ${line}`),
    ...current
      .filter((line) => isDemand(line) && !before.has(line) && subjects.has(subjectOf(line)))
      .map((line) => `Newly: ${line}`),
  ];
}

function commandLines(cli, words) {
  const help = execFileSync(process.execPath, [cli, ...words, "--help"], { encoding: "utf8" });
  const subject = ["fabricsim", ...words].join(".");
  // A term is indented by two, and its description may go on in lines that are indented further.
  const entries = (text) => [...text.replace(/\n {3,}/g, "  ").matchAll(/^ {2}(\S.*?)(?: {2}(.*))?$/gm)];
  const flagLines = entries(help).flatMap(([, term, description = ""]) => {
    const choices = /choices:\s+((?:"[^"]*",?\s*)+)/.exec(description)?.[1].match(/"[^"]*"/g) ?? [];
    const flags = term.startsWith("-") ? term.match(/(?<=^| )-[\w-]+/g) : [];
    return flags.flatMap((flag) => [
      `${subject} takes ${flag}${term.includes("<") ? " VALUE" : ""}`,
      ...choices.map((choice) => `${subject} takes ${flag} ${choice}`),
    ]);
  });
  const commands = entries(/^Commands:\n(?: .*\n)+/m.exec(help)?.[0] ?? "").map(([, term]) => term.split(" "));
  const commandsLines = commands.flatMap(([name, ...usage]) => {
    if (name === "help") return [];
    const operands = usage.filter((word) => word !== "[options]");
    const operandLines = operands.flatMap((word, index) =>
      ["takes", ...(word.startsWith("<") ? ["needs"] : [])].map(
        (verb) => `${subject}.${name} ${verb} argument ${index + 1}`,
      ),
    );
    return [...operandLines, ...commandLines(cli, [...words, name])];
  });
  return [...flagLines, ...commandsLines];
}

/** The keys of one kind are under `path(kind)`. */
function keyLines(path, schema) {
  const { anyOf = [], oneOf = [], properties = {}, required = [], items, type = [] } = schema;
  const kind = properties.kind?.const;
  const own = kind === undefined ? path : `${path}(${kind})`;
  const words = schema.enum ?? ("const" in schema ? [schema.const] : undefined);
  const forms = words?.map((word) => JSON.stringify(word)) ?? [type].flat();
  const alternatives = [...anyOf, ...oneOf];
  return [
    ...(forms.length + alternatives.length === 0 ? [`${own} is a key`] : []),
    ...forms.map((form) => `${own} takes ${form}`),
    ...required.map((key) => `${own} needs ${key}`),
    ...alternatives.flatMap((alternative) => keyLines(path, alternative)),
    ...Object.entries(properties).flatMap(([key, field]) =>
      key === "kind" && kind ? [] : keyLines(`${own}.${key}`, field),
    ),
    ...[items ?? []].flat().flatMap((item) => keyLines(`${path}[]`, item)),
  ];
}
