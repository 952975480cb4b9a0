import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { scenarioJsonSchema } from "../../src/simulation/json-schema.js";

const read = (name) => readFileSync(new URL(`../../docs/${name}`, import.meta.url), "utf8");

function keysOf(schema) {
  if (typeof schema !== "object" || schema === null) return [];
  return [...Object.keys(schema.properties ?? {}), ...Object.values(schema).flatMap(keysOf)];
}

test("every key of a scenario is in docs/scenario.md, or in a page that it links to", () => {
  const main = read("scenario.md");
  const linked = new Set(Array.from(main.matchAll(/\]\(([\w/-]+\.md)/g), ([, name]) => name));
  const code = [main, ...[...linked].map(read)].join("\n").match(/(?<!`)`[^`\n]+`(?!`)/g);
  const words = new Set(code.join(" ").match(/[\w$]+/g));
  const keys = new Set(keysOf(scenarioJsonSchema()));
  expect(keys.size).toBeGreaterThan(150);
  expect([...keys].filter((key) => !words.has(key))).toEqual([]);
});
