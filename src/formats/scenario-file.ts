import { dirname } from "node:path";
import { type Document, isAlias, isMap, isScalar, isSeq, type LineCounter } from "yaml";
import {
  flagOrigin,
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
import { parseYaml } from "./text/yaml.js";

/** A change to one setting, and the words that asked for it. */
export interface Override {
  readonly path: readonly string[];
  readonly value: unknown;
  readonly origin: string;
}

/** Reads `PATH=VALUE`, where VALUE is YAML. */
export function parseOverride(text: string): Override {
  const origin = flagOrigin("--set", text);
  const equals = text.indexOf("=");
  const path = text.slice(0, Math.max(0, equals)).trim().split(".");
  if (path.includes("") || text.slice(equals + 1).trim() === "") {
    throw new InputError("Expected PATH=VALUE, such as jobs.0.workload.size=8MB. The value null restores a default.", {
      file: origin,
    });
  }
  return { path, value: parseYaml(text.slice(equals + 1), () => ({ file: origin })).data, origin };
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
  if (path.length > LIMITS.nesting) {
    throw new InputError(`This path has more keys than the limit of ${LIMITS.nesting}.`, { file: origin });
  }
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
