import type * as z from "zod/mini";
import { isMapping } from "./schema.js";

/**
 * The defaults that a schema declares for the keys of a checked value, in the value's shape. Of lists, only those under
 * `listKeys` are entered, since others can be as long as the traffic.
 */
export function declaredDefaults(schema: z.core.$ZodType, checked: unknown, listKeys: readonly string[]): unknown {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  const within = (inner: z.core.$ZodType, part = checked) => declaredDefaults(inner, part, listKeys);
  if (!isMapping(checked)) return def.type === "prefault" ? def.defaultValue : undefined;
  switch (def.type) {
    case "prefault": {
      const inner = within(def.innerType) as object;
      return typeof def.defaultValue === "string" ? { ...inner, kind: def.defaultValue } : inner;
    }
    case "optional":
      return within(def.innerType);
    case "pipe":
      return within(def.out);
    case "union": {
      const chosen = def.options.find((option) => option._zod.propValues?.kind?.has(checked.kind as string));
      return chosen && within(chosen);
    }
    case "object": {
      const ofKey = (field: z.core.$ZodType, key: string) =>
        listKeys.includes(key)
          ? (checked[key] as unknown[]).map((item) => within((field as z.core.$ZodArray)._zod.def.element, item))
          : declaredDefaults(field, checked[key], listKeys);
      return Object.fromEntries(Object.entries(def.shape).map(([key, field]) => [key, ofKey(field, key)]));
    }
    default:
      return undefined;
  }
}
