import fc from "fast-check";
import { expect, test } from "vitest";
import { inspectFile } from "../../src/formats/inspect.js";
import { readSizeFile } from "../../src/formats/size-file.js";
import { InputError } from "../../src/settings/errors.js";
import { fromText } from "./helpers.js";
import { CSV_FLOWS, MATRIX, NS3_FLOWS, NS3_TOPOLOGY, SIZES, TOPO } from "./samples.js";

const NUMBERS = ["0", "1", "3", "-1", "0.5", "1,5", "1e12", "1e999", "NaN"];
const OTHERS = ["", " ", "\n", "\r", "\t", ",", ";", '"', "#", "->", "%", "µ", "msg", "Tier", "trigger", "constructor"];
const edits = fc.array(fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom(...NUMBERS, ...OTHERS)), {
  minLength: 1,
  maxLength: 4,
});

function mutate(text, changes) {
  const tokens = text.split(/([\s,])/);
  for (const [position, removed, inserted] of changes) tokens.splice(position % (tokens.length + 1), removed, inserted);
  return tokens.join("");
}

const inspect = (text) => Object.values(fromText(inspectFile)(text).facts).slice(1);
const sizes = (text) => Object.values(fromText(readSizeFile)(text)).slice(0, 2).flat();

test.each([
  ["an ns-3 topology", NS3_TOPOLOGY, inspect],
  ["an htsim topology", TOPO, inspect],
  ["a CSV flow list", CSV_FLOWS, inspect],
  ["an ns-3 flow file", NS3_FLOWS, inspect],
  ["an htsim matrix", MATRIX, inspect],
  ["a size distribution", SIZES, sizes],
])("%s with random edits gives sound numbers or a located error", (_, text, read) => {
  const property = fc.property(edits, (changes) => {
    let numbers = [];
    try {
      numbers = read(mutate(text, changes));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      expect(error.location.line).toBeGreaterThan(0);
      expect(error.reason).not.toMatch(/undefined|\n/);
    }
    expect(numbers.filter((number) => !(Number.isFinite(number) && number >= 0))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});
