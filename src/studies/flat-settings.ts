import { isMapping } from "../base/settings/schema.js";
import { counted } from "../base/words.js";
import type { Scenario } from "../simulation/scenario.js";
import { valueText } from "./axes.js";
import { digest } from "./fingerprint.js";

const LONGEST_LIST_SHOWN = 16;

/** Every setting but the seed, by dotted path. A long list becomes its length and a digest, enough to tell two apart. */
export function flatSettings({ seed: _, ...scenario }: Scenario): Record<string, string> {
  const flat: Record<string, string> = {};
  const add = (path: string, value: unknown): void => {
    if (isMapping(value) || path === "jobs") {
      for (const [key, item] of Object.entries(value as object)) add(path ? `${path}.${key}` : key, item);
    } else if (Array.isArray(value) && value.length > LONGEST_LIST_SHOWN) {
      flat[path] = `${counted(value.length, "item")} (${digest(JSON.stringify(value)).slice(0, 8)})`;
    } else if (value !== undefined) flat[path] = valueText(value);
  };
  add("", scenario);
  return flat;
}
