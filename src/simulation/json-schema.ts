import * as z from "zod/mini";
import { isMapping } from "../base/settings/schema.js";
import { BUILT_IN } from "./algorithms.js";
import { scenarioSchema } from "./scenario.js";

/** The scenario file's JSON Schema, for editors. It checks keys and the form of values; a run checks more. */
export function scenarioJsonSchema(): object {
  const schema = z.toJSONSchema(scenarioSchema(BUILT_IN), {
    target: "draft-07",
    unrepresentable: "any",
    // The checked side of each section has the keys, but there every default counts as required.
    io: "output",
    override({ zodSchema, jsonSchema }) {
      const { def } = zodSchema._zod;
      if (def.type !== "object") return;
      const fields = Object.entries(def.shape);
      jsonSchema.required = fields.flatMap(([key, field]) =>
        ["optional", "prefault"].includes(field._zod.def.type) ? [] : key,
      );
    },
  });
  return { title: "fabricsim scenario", ...(withShorthands(schema) as object) };
}

/** Turns the notes that `section` and `choice` leave into alternatives. */
function withShorthands(node: unknown): unknown {
  if (Array.isArray(node)) return node.map(withShorthands);
  if (!isMapping(node)) return node;
  const children = Object.entries(node).map(([key, child]) => [key, withShorthands(child)]);
  const { alsoAccepts, optionalKinds = [], oneOf, ...own } = Object.fromEntries(children);
  if (!alsoAccepts) return own;
  const { description, default: fallback, ...mapping } = own;
  for (const kind of oneOf ?? []) {
    if (optionalKinds.includes(kind.properties.kind.const))
      kind.required = kind.required.filter((key: string) => key !== "kind");
  }
  return { description, default: fallback, anyOf: [...(oneOf ?? [mapping]), ...alsoAccepts] };
}
