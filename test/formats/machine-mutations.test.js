import fc from "fast-check";
import { expect, test } from "vitest";
import { inspectFile } from "../../src/formats/inspect.js";
import { InputError } from "../../src/settings/errors.js";
import { save } from "./helpers.js";
import { BLOCKS, DXT, PORTS, SLURM } from "./machine-samples.js";

const edit = fc.tuple(
  fc.nat(100_000),
  fc.nat(12),
  fc.constantFrom("", " ", "\n", "0", "9", "-", '"', "'", "[", "]", "=", ",", "#", "\\"),
);

test.each(Object.entries({ BLOCKS, PORTS, SLURM, DXT }))(
  "%s with random edits gives counts or a located error",
  (_, text) => {
    const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 3 }), (edits) => {
      const path = save(
        edits.reduce(
          (old, [at, cut, put]) => old.slice(0, at % old.length) + put + old.slice((at % old.length) + cut),
          text,
        ),
      );
      let facts;
      try {
        facts = inspectFile(path, () => {}).facts;
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        expect(error.location.line).toBeGreaterThan(0);
        return;
      }
      expect(Object.values(facts).filter((fact) => typeof fact === "number" && !(fact >= 0 && fact < 1e18))).toEqual(
        [],
      );
    });
    fc.assert(property, { seed: 1, numRuns: 150 });
  },
);
