import { expect, test } from "vitest";
import { readSizeFile } from "../../src/formats/size-file.js";
import { expectRefusal, fromText } from "./helpers.js";
import { NS3_FLOWS, SIZES } from "./samples.js";

const read = fromText(readSizeFile);
const EXPECTED = { bytes: [0, 1000, 3000], probability: [0, 0.5, 1], warnings: [] };

test.each([
  ["percent", SIZES],
  ["fractions", "0 0\n1e3 0.5\n3e+03 1\n"],
  ["the ns-2 layout", "0 1 0\n1000 1 0.5\n3000 1 1\n"],
  ["the mean on the first line", `1250\n${SIZES}`],
  ["CSV", '"size","cdf"\n"0","0"\n"1000","0.5"\n,\n3000, 1\n'],
  ["decimal commas", "size;cdf\n0;0\n1000;0,500\n3000;1\n"],
  ["units and percent signs", "0 0\n1KB 50%\n3 KB 100 %\n"],
  ["a unit in the header", "Flow size (KB),CDF\n0,0\n1,0.5\n3,1\n"],
  ["a unit in a commented header", "# size_kb cdf\n0 0\n1 0.5\n3 1\n"],
  ["swapped columns", "cdf,size\n0,0\n0.5,1000\n1,3000\n"],
])("reads %s", (_, text) => expect(read(text)).toEqual(EXPECTED));

test("sizes may repeat, and the first probability may be above 0", () => {
  expect(read("9 0.25\n9 0.5\n20 1\n")).toMatchObject({ bytes: [9, 9, 20], probability: [0.25, 0.5, 1] });
});

test.each([
  [`2000\n${SIZES}`, /^1: The stated mean of 2,000.*1,250/],
  ["0,0,low\n1000,0.5,middle\n3000,1,high\n", /^1: The column that holds "low"/],
  ["0 0 0\n1000 7 0.5\n3000 7 1\n", /^1: The column that holds "0"/],
])("warns of what it does not use in %j", (text, warning) => {
  expect(read(text)).toEqual({ ...EXPECTED, warnings: [expect.stringMatching(warning)] });
});

test.each([
  ["", 1, /found none/],
  ["0 0\n1000 0.9\n", 2, /last probability is 0.9/],
  ["0 0\n1000 0.6\n2000 0.4\n", 3, /falls from 0.6 to 0.4/],
  ["500 0\n100 1\n", 2, /falls from 500 to 100/],
  ["0 0\n1000 0.5\n2000 100%\n", 2, /% after every probability/],
  ["0 0\n1000 150\n", 2, /"150"/],
  ["0 0\n1000 1 1\n", 2, /2 columns/],
  ["0,\n1000,0.5\n3000,1\n", 1, /too small to be the mean/],
  ["row,size,cdf\n0,0,0\n1,1000,0.5\n2,3000,1\n", 2, /numbers the rows/],
  ["size (packets) cdf\n1 0\n9 1\n", 1, /"packets"/],
  ["0 0\n10.000 1\n", 2, /10 or 10000/],
  ["0 0\n1e300 1\n", 2, /"1e300"/],
  ["0 1\n", 1, /0 bytes/],
  [NS3_FLOWS, 1, /looks like an ns-3 flow file/],
])("refuses %j", (text, line, reason) => expectRefusal(() => read(text), line, reason));

test.each([
  ["Message (KB),CDF", 1000],
  ["msg_kb cdf", 1000],
  ["# Mean (MB): 1.7\nsize_bytes,cdf", 1],
  ["# Mean (MB): 1.7\nsize (B),cdf", 1],
  ["# From trace_mb.txt", 1],
])("takes the unit from the columns' heading in %j", (heading, unitBytes) => {
  expect(read(`${heading}\n15,0.5\n30,1\n`)).toMatchObject({ bytes: [15 * unitBytes, 30 * unitBytes], warnings: [] });
});

test.each([
  ["Sizes in KB\nsize,cdf", 1000, /^1: .*read in KB/],
  ["# Switch buffer (MB): 32", 1e6, /^1: .*read in MB/],
  ["# size_kb\n# 4,000 bytes a packet", 1, /^2: .*read in B/],
])("says which unit it took from the title in %j", (title, unitBytes, warning) => {
  const expected = { bytes: [15 * unitBytes, 30 * unitBytes], warnings: [expect.stringMatching(warning)] };
  expect(read(`${title}\n15,0.5\n30,1\n`)).toMatchObject(expected);
});

test("between semicolons, a point before three digits is a decimal one only if another number shows it", () => {
  expect(() => read("size (KB);cdf (%)\n0;0\n1.500;50\n3.000;100\n")).toThrow(/could mean 1500 or 1.5/);
  expect(read("size (KB);cdf\n0;0\n1.500;0.5\n3.000;1\n").bytes).toEqual([0, 1500, 3000]);
});
