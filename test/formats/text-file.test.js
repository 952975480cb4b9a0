import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { readTextFile } from "../../src/formats/text/files.js";
import { expectRefusal, folder, save } from "./helpers.js";

test("reads UTF-8 without its byte-order mark, packed or not", () => {
  expect(readTextFile(save("\ufeff1µs\n"))).toBe("1µs\n");
  expect(readTextFile(save(gzipSync("\ufeff1µs\n"), "a.gz"))).toBe("1µs\n");
});

test.each([
  ["a missing file", () => join(folder, "missing"), /no such file/],
  ["a folder", () => folder, /folder, not a file/],
  ["a large file", () => save("x".repeat(1001)), /larger than the limit of 1KB/],
  ["a file that unpacks too large", () => save(gzipSync("x".repeat(1001)), "a.gz"), /Unpacked.*1KB/],
  ["text named .gz", () => save("plain text", "a.gz"), /not gzip/],
  ["half a .gz", () => save(gzipSync("plain text").subarray(0, 15), "a.gz"), /cut short/],
])("refuses %s", (_, path, reason) => expectRefusal(() => readTextFile(path(), 1000), undefined, reason));
