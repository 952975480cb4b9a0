import { flagOrigin, InputError, quote } from "../base/settings/errors.js";
import { LIMITS } from "../base/settings/limits.js";
import { isMapping } from "../base/settings/schema.js";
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

/** Changes that are given by dotted path. */
export function overridesOf(set: object, originOf: (path: string) => string): Override[] {
  return Object.entries(set).map(([path, value]) => ({ path: path.split("."), value, origin: originOf(path) }));
}
