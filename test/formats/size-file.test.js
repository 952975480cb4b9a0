import { expect, test } from "vitest";
import { readSizeFile } from "../../src/formats/size-file.js";
import { meanBytes } from "../../src/workloads/flows/size-distribution.js";
import { expectRefusal, fromText } from "./helpers.js";
import { NS3_FLOWS, SIZES } from "./samples.js";

const read = fromText(readSizeFile);
const readIn = (unitBytes) => fromText((path, warn) => readSizeFile(path, warn, unitBytes));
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
  expect(read("90 0.25\n90 0.5\n200 1\n")).toMatchObject({ bytes: [90, 90, 200], probability: [0.25, 0.5, 1] });
});

test.each([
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
  [`1700\n${SIZES}`, 1, /stated mean is 1,700.*1,250 if interpolated, and 2,000 as steps/],
  ["<100 0.1\n1000 0.5\n3000 1\n", 1, /title or the first point/],
  ["100,000,0.5\n500,000,1\n", 1, /thousands separator/],
  ["0 1000 0.5\n1000 3000 1\n", 1, /first two columns/],
  ["# Switch buffer (MB): 32\n150,0.5\n300,1\n", 1, /names a unit/],
  ["0 0\n10.000 1\n", 2, /10 or 10000/],
  ["0 0\n1e300 1\n", 2, /"1e300"/],
  ["0 1\n", 1, /0 bytes/],
  [NS3_FLOWS, 1, /looks like an ns-3 flow file/],
])("refuses %j", (text, line, reason) => expectRefusal(() => read(text), line, reason));

test.each([
  ["Message (KB),CDF", 1000],
  ["msg_kb cdf", 1000],
  ["Sizes in KB\nsize,cdf", 1000],
  ["# Mean (MB): 1.7\nsize_bytes,cdf", 1],
  ["# Mean (MB): 1.7\nsize (B),cdf", 1],
  ["# From trace_mb.txt", 1],
])("takes the unit from %j", (heading, unitBytes) => {
  expect(read(`${heading}\n150,0.5\n300,1\n`)).toMatchObject({
    bytes: [150 * unitBytes, 300 * unitBytes],
    warnings: [],
  });
});

test.each([
  ["2 1 0\n2 1 0.5\n10 1 0.8\n1000 1 1\n", 103.8],
  ["6 1 0\n100 1 0.1\n20000 1 1\n", 9050.3],
  ["0 0\n2 0.5\n998 1\n", 250.5],
  ["# flow size in MSS\n100 0\n900 1\n", 500],
  ["1,0.5\n3,0.75\n997,1\n", 126],
  ["size (packets) cdf\n100 0\n900 1\n", 500],
])("%j may count packets, which the unit settles", (text, mean) => {
  expectRefusal(() => read(text), 1, /unit: 1460B for packets/);
  for (const unit of [1, 1460]) expect(meanBytes(readIn(unit)(text))).toBeCloseTo(mean * unit);
});

test.each(["70 1 0\n70 1 0.3\n150 1 1\n", "0 0\n3 6\n150 100\n", "# sizes in bytes\n2 1 0\n150 1 1\n"])(
  "%j is in bytes",
  (text) => expect(read(text).bytes.at(-1)).toBe(150),
);

test("a unit that the file contradicts is refused", () => {
  expectRefusal(() => readIn(1460)("size (KB),cdf\n1,0\n9,1\n"), 1, /Keep one/);
  expectRefusal(() => readIn(1460)("0 0\n9KB 1\n"), 1, /their own units/);
});

test("a stated mean that only steps give makes them steps", () => {
  expect(meanBytes(read(`2000\n${SIZES}`))).toBe(2000);
});

test("between semicolons, a point before three digits is a decimal one only if another number shows it", () => {
  expect(() => read("size (KB);cdf (%)\n0;0\n1.500;50\n3.000;100\n")).toThrow(/could mean 1500 or 1.5/);
  expect(read("size (KB);cdf\n0;0\n1.500;0.5\n3.000;1\n").bytes).toEqual([0, 1500, 3000]);
});
