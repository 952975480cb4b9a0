import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readTable, replaceTable } from "../../scripts/doc-table.js";
import { folderOf } from "./helpers.js";

test("only the text between a table's markers is replaced", () => {
  const page = join(folderOf({ "page.md": "Before\n<!-- t -->\nold\n<!-- /t -->\nAfter\n" }), "page.md");
  replaceTable(page, "t", ["A", "B"], [["x|y", "$&"]]);
  const expected = "Before\n<!-- t -->\n\n| A    | B   |\n| ---- | --- |\n| x\\|y | $&  |\n\n<!-- /t -->\nAfter\n";
  expect(readFileSync(page, "utf8")).toBe(expected);
  expect(readTable(page, "t")).toEqual([
    ["A", "B"],
    ["x|y", "$&"],
  ]);
  expect(() => replaceTable(page, "other", [], [])).toThrow("<!-- other -->");
});
