import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { clip } from "../../src/base/words.js";
import { textCell } from "../../src/results/csv.js";
import { columns } from "../../src/summary/text-table.js";

test.each(["a;=1+1", "a\t=1+1", "a,=1+1", "a\r=1+1", "a\n=1+1"])(
  "%j stays one cell, whichever separator a spreadsheet splits by",
  (name) => {
    const options = { delimiter: [",", ";", "\t"], record_delimiter: ["\n", "\r"] };
    expect(parse(`0,${textCell(name)},1\n`, options)).toEqual([["0", name, "1"]]);
  },
);

test("a name can neither add a line to a table nor shift its columns", () => {
  const rows = [
    ["a\nb", "1"],
    ["\x1b[1m", "2"],
    ["c\td", "3"],
  ];
  expect(columns(rows).split("\n")).toEqual(["a?b   1", "?[1m  2", "c?d   3"]);
});

test("a long name is never cut inside a character", () => {
  expect(clip("ab😀cd", 4)).toBe("ab…");
  expect(clip("a😀cde", 4)).toBe("a😀…");
});
