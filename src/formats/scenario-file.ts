import { dirname } from "node:path";
import { type Document, isAlias, isMap, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import {
  formatLocation,
  InputError,
  type Location,
  quote,
  SettingError,
  type SettingPath,
} from "../settings/errors.js";
import { LIMITS } from "../settings/limits.js";
import { isMapping } from "../settings/schema.js";
import { readTextFile } from "./text/files.js";

const GUID_DIGITS = 16;
const BARE_RANGE = /[\s[,][\w.-]+\[\d/;

/** A change to one setting, and the words that asked for it. */
export interface Override {
  readonly path: readonly string[];
  readonly value: unknown;
  readonly origin: string;
}

/** Reads `PATH=VALUE`, where VALUE is YAML. */
export function parseOverride(text: string): Override {
  const origin = `--set ${text}`;
  const equals = text.indexOf("=");
  const path = text.slice(0, Math.max(0, equals)).trim().split(".");
  if (path.includes("") || text.slice(equals + 1).trim() === "") {
    throw new InputError("Expected PATH=VALUE, such as jobs.0.workload.size=8MB. The value null restores a default.", {
      file: origin,
    });
  }
  return { path, value: parseYaml(text.slice(equals + 1), () => ({ file: origin })).data, origin };
}

function parseYaml(text: string, locate: (line: number) => { file: string; line?: number }) {
  const lines = new LineCounter();
  const document = parseDocument(text, { lineCounter: lines, prettyErrors: false, merge: true });
  const [fault] = [...document.errors, ...document.warnings];
  if (fault) {
    const { line } = lines.linePos(fault.pos[0]);
    const near = text.slice(lines.lineStarts[line - 1], lines.lineStarts[line]).trim();
    const message = fault.code === "MULTIPLE_DOCS" ? "A file holds one scenario, without a second ---" : fault.message;
    const hint = BARE_RANGE.test(near) ? ' Inside [ ] or { }, a range of hosts needs quotes: "node[01-16]".' : "";
    throw new InputError(
      `This is not valid YAML or JSON${near ? `, near ${quote(near)}` : ""}: ${message}.${hint}`,
      locate(line),
    );
  }
  keepGuids(document);
  try {
    return { document, lines, data: document.toJS({ maxAliasCount: MOST_ALIAS_USES }) as unknown };
  } catch (error) {
    const { message } = error as Error;
    const expands = `Its aliases expand to more than the limit of ${MOST_ALIAS_USES} copies. Nest them less deeply.`;
    throw new InputError(message.includes("alias count") ? expands : `This is not valid YAML: ${message}.`, locate(1));
  }
}

/** Enough for every job to share one workload. */
const MOST_ALIAS_USES = 10_000;

/** YAML takes an unquoted GUID for a number, and would round it. No host's number has that many digits. */
function keepGuids(document: Document): void {
  visit(document, {
    Scalar(_, node) {
      const { value, source = "" } = node;
      if (typeof value !== "number" || !source.startsWith("0x")) return;
      if (source.length === "0x".length + GUID_DIGITS || !Number.isSafeInteger(value)) node.value = source;
    },
  });
}

/** A scenario, not yet checked, that can say where each of its settings came from. */
export class ScenarioSource {
  /** `file` is absent for a scenario that a program built. Paths are relative to `folder`. */
  constructor(
    readonly data: Readonly<Record<string, unknown>>,
    readonly folder: string,
    readonly file?: string,
    private readonly text?: { document: Document; lines: LineCounter },
    private readonly overrides: readonly Override[] = [],
  ) {}

  with(overrides: readonly Override[]): ScenarioSource {
    const data = overrides.reduce<unknown>((changed, override) => withOverride(changed, override, 0), this.data);
    return new ScenarioSource(data as ScenarioSource["data"], this.folder, this.file, this.text, [
      ...this.overrides,
      ...overrides,
    ]);
  }

  /** `file:line` of a setting, or of the nearest thing to it that the file has. */
  locationOf(path: SettingPath): string {
    return formatLocation(this.lineOf(path) ?? { file: "scenario" });
  }

  private lineOf(path: SettingPath): Location | undefined {
    const { file, text } = this;
    return file === undefined ? undefined : { file, line: text?.lines.linePos(this.find(path).offset).line };
  }

  /** The override that gave a setting its value, if one did. */
  overrideOf(path: SettingPath): Override | undefined {
    const leadsTo = (a: SettingPath, b: SettingPath) => a.every((key, i) => String(key) === String(b[i]));
    const inFile = this.find(path).depth === path.length;
    return this.overrides.findLast((item) => leadsTo(item.path, path) || (!inFile && leadsTo(path, item.path)));
  }

  /** Runs `work`, and gives any fault in a setting its file and line. */
  locating<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof SettingError)) throw error;
      const override = this.overrideOf(error.path);
      throw new InputError(error.reason, override ? { file: override.origin } : this.lineOf(error.path));
    }
  }

  /** Follows the path as far as the file has it. */
  private find(path: SettingPath): { depth: number; offset: number } {
    if (!this.text) return { depth: 0, offset: 0 };
    const { document } = this.text;
    let node: unknown = document.contents;
    let offset = document.contents?.range?.[0] ?? 0;
    for (const [depth, key] of path.entries()) {
      if (isAlias(node)) node = node.resolve(document);
      const pair = isMap(node)
        ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === key)
        : undefined;
      node = isSeq(node) ? node.items[Number(key)] : pair?.value;
      const range = ((pair?.key ?? node) as { range?: number[] } | undefined)?.range;
      if (!range) return { depth, offset };
      offset = range[0];
    }
    return { depth: path.length, offset };
  }
}

/** A scenario in a YAML or JSON file. */
export class ScenarioFile extends ScenarioSource {
  constructor(file: string) {
    const { data, ...text } = parseYaml(readTextFile(file, LIMITS.scenarioBytes), (line) => ({ file, line }));
    if (!isMapping(data)) {
      const found = data === null ? "This file is empty" : `This is not a scenario: it holds ${quote(data)}`;
      throw new InputError(`${found}. Expected YAML or JSON with the keys topology and jobs.`, { file, line: 1 });
    }
    super(data, dirname(file), file, text);
  }
}

/** Copies along the path, since YAML aliases may share what is below it. */
export function withOverride(node: unknown, override: Override, depth: number): unknown {
  const { path, value, origin } = override;
  if (depth === path.length) return value;
  const key = path[depth];
  if (Array.isArray(node)) {
    const index = /^\d+$/.test(key) ? Number(key) : node.findIndex((item) => isMapping(item) && item.name === key);
    if (index < 0 || index > node.length - (depth + 1 < path.length ? 1 : 0)) {
      const list = path.slice(0, depth).join(".");
      throw new InputError(`${list} has no item ${quote(key)}. Its items are 0 to ${node.length - 1}.`, {
        file: origin,
      });
    }
    return node.toSpliced(index, 1, withOverride(node[index], override, depth + 1));
  }
  // Plain `x` is short for `{ kind: x }`; `ecn: off` is the one shorthand that is not a kind.
  const isShorthand = typeof node === "string" || node === false;
  const shorthand =
    path[depth - 1] === "ecn" ? { enabled: node === "on" } : { kind: node === "on" ? undefined : node || "off" };
  const mapping: Record<string, unknown> = isMapping(node) ? node : isShorthand ? shorthand : {};
  return {
    ...mapping,
    [key]: withOverride(Object.hasOwn(mapping, key) ? mapping[key] : undefined, override, depth + 1),
  };
}
