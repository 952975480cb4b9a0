// Checks what a plug-in's file exports, since its types were stripped and not checked.
import { types } from "node:util";
import { InputError, quote } from "../base/settings/errors.js";
import { isMapping } from "../base/settings/schema.js";
import type { Algorithms, Role } from "../transport/algorithms.js";

export type Definition = Algorithms[Role][number];

const EXPECTED = {
  congestion: ["a congestion control", "defineCongestionControl"],
  balancing: ["a balancer", "defineBalancer"],
};

export function asDefinition(exported: unknown, file: string, role: Role): Definition {
  const roleOf = ({ role: own, create }: Record<string, unknown>) =>
    own ?? (typeof create === "function" && "congestion");
  if (!isMapping(exported) || roleOf(exported) !== role) {
    const [what, define] = EXPECTED[role];
    const expected = `export default ${define}({ name, summary, params, create }), imported from "fabricsim"`;
    throw new InputError(`This is not ${what}. Expected: ${expected}.`, { file });
  }
  const params = exported.params ?? {};
  for (const [key, parameter] of Object.entries(params)) {
    if (key !== "kind" && isMapping(parameter) && typeof parameter.resolve === "function") continue;
    const expected = 'any name but kind, declared as in gain: param.number(0.5, "What it does")';
    throw new InputError(`The parameter ${quote(key)} is not allowed. Expected ${expected}.`, { file });
  }
  return { ...exported, params, ...withoutAsyncHooks(exported, file) } as Definition;
}

const asyncProblem = (hook: string) => `${hook} must not be async, since simulated time cannot wait for it`;

/** The functions that make objects with hooks, and those hooks. */
const HOOKS = new Map([
  ["create", ["beforeSend", "onAck", "onNotification", "onLoss", "onTrim", "choose", "onFeedback"]],
  ["network", ["onDeparture", "atSwitch", "createPort"]],
  ["createPort", ["onEnqueue", "onDequeue", "onDeparture", "onPause", "onTimer"]],
]);

/** An async hook would fail outside the run, where nothing names it. The check costs nothing per packet. */
function withoutAsyncHooks(exported: Record<string, unknown>, file: string) {
  const checked = ["create", "network"].flatMap((name) => {
    if (typeof exported[name] !== "function") return [];
    if (types.isAsyncFunction(exported[name])) throw new InputError(`This plug-in's ${asyncProblem(name)}.`, { file });
    return [[name, checkingHooks(exported, name)] as const];
  });
  return Object.fromEntries(checked);
}

function checkingHooks(owner: Record<string, unknown>, name: string) {
  return (...args: unknown[]): unknown => {
    const made = (owner[name] as (...given: unknown[]) => Record<string, unknown> | undefined)(...args);
    const hook = HOOKS.get(name)?.find((key) => types.isAsyncFunction(made?.[key]));
    if (hook) throw new TypeError(asyncProblem(hook));
    if (name !== "network" || typeof made?.createPort !== "function") return made;
    return Object.create(made, { createPort: { value: checkingHooks(made, "createPort") } });
  };
}
