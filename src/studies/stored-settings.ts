// Whether a scenario.yaml that any build wrote holds the settings that a user asks for now. Defaults do not count.
import { basename } from "node:path";
import { isMap, isScalar, isSeq, parseDocument } from "yaml";
import { isMapping } from "../base/settings/schema.js";

/** A value that scenario.yaml marks as a default, which another build may fill in otherwise. */
class Filled {
  constructor(readonly value: unknown) {}
}

type Tree = Readonly<Record<string, unknown>>;

const isBranch = (value: unknown): value is Tree =>
  !(value instanceof Filled) && (isMapping(value) || (Array.isArray(value) && value.length > 0));

function treeOf(node: unknown): unknown {
  if (isMap(node)) return Object.fromEntries(node.items.map(({ key, value }) => [String(key), treeOf(value)]));
  if (isSeq(node) && node.items.length > 0) return node.items.map(treeOf);
  if (!isSeq(node) && !isScalar(node)) return undefined;
  const value = isSeq(node) ? [] : node.value;
  return node.comment ? new Filled(value) : value;
}

/** Gives each job its whole transport, since a build writes out only the keys in which that differs from the scenario's. */
function withWholeTransports({ seed: _seed, sweep: _sweep, $schema: _schema, ...scenario }: Tree): Tree {
  const part = (owner: unknown, key: string) => (isBranch(owner) ? owner[key] : undefined);
  const given = (owner: unknown) => Object.entries(isBranch(owner) ? owner : {}).filter(([, value]) => value !== null);
  const jobs = (Array.isArray(scenario.jobs) ? scenario.jobs : []).map((job: Tree) => {
    const [common, own] = [part(scenario.fabric, "ecn"), part(job.transport, "ecn")];
    const ecn = isBranch(common) && isBranch(own) ? { ...common, ...own } : (own ?? common);
    return { ...job, transport: { ...Object.fromEntries([scenario.transport, job.transport].flatMap(given)), ecn } };
  });
  return { ...scenario, jobs };
}

/**
 * `given` is the scenario as its user wrote it, and `inForce` has this build's defaults too. Two values may differ only if
 * both are defaults. Each of `paths`, those in force, is not compared but returned with the stored one. Nothing is returned
 * if a setting differs.
 */
export function matchSettings(
  storedYaml: string,
  given: object,
  inForce: object,
  paths: readonly string[],
): [stored: string, inForce: string][] | undefined {
  const files: [string, string][] = [];
  const agree = (stored: unknown, own: unknown, current: unknown): boolean => {
    const isGiven = own !== undefined && own !== null;
    if (isBranch(stored) || isBranch(current)) {
      if (stored !== undefined && !(stored instanceof Filled) && !isBranch(stored)) return stored === own;
      // No build drops a section, so the user has, even if it held only defaults.
      if (current === undefined && !Array.isArray(stored)) return false;
      if (isGiven && !(isBranch(stored) && isBranch(current))) return false;
      const [before, now] = [stored, current].map((value) => (isBranch(value) ? value : {}));
      // Plain `x` is short for `{ kind: x }`, and `ecn: off` for `{ enabled: false }`.
      const parts: Tree = isBranch(own) ? own : { kind: own, enabled: own };
      if (Array.isArray(own) && (own.length !== before.length || own.length !== now.length)) return false;
      const keys = [...new Set([...Object.keys(before), ...Object.keys(now)])];
      return keys.every((key) => agree(before[key], parts[key], now[key]));
    }
    const value = stored instanceof Filled ? stored.value : stored;
    if (typeof value === "string" && typeof current === "string" && paths.includes(current)) {
      files.push([value, current]);
      return basename(value) === basename(current);
    }
    if (JSON.stringify(value) === JSON.stringify(current)) return true;
    return !isGiven && (stored === undefined || stored instanceof Filled);
  };
  const stored = treeOf(parseDocument(storedYaml).contents);
  if (!isBranch(stored)) return undefined;
  const [before, own, current] = [stored, given, inForce].map((tree) => withWholeTransports(tree as Tree));
  return agree(before, own, current) ? files : undefined;
}
