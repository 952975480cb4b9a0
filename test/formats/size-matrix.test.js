import fc from "fast-check";
import { expect, test } from "vitest";
import { inspectFile } from "../../src/formats/inspect.js";
import { readSizeMatrix } from "../../src/formats/sizes/matrix.js";
import { expectRefusal, save } from "./helpers.js";

function read(text, shape = {}) {
  const { rows, columns, bytes } = readSizeMatrix(save(text), shape);
  return { matrix: Array.from({ length: rows }, (_, row) => [...bytes.subarray(row * columns, (row + 1) * columns)]) };
}

const SHAPE = { rows: 2, columns: 3 };
const MATRIX = [
  [4096, 0, 1_000_000],
  [300, 8192, 5],
];
const PLAIN = "4096,0,1000000\n300,8192,5\n";

test.each([
  ["plain numbers", PLAIN],
  ["labels and a blank corner", ",r0,r1,r2\ns0,4096,0,1000000\ns1,300,8192,5\n"],
  ["a named corner", "from \\ to,east,west,north\nA,4096,0,1000000\nB,300,8192,5\n"],
  ["row labels alone", "s0,4096,0,1000000\ns1,300,8192,5\n"],
  ["column labels alone", `r0,r1,r2\n${PLAIN}`],
  ["pandas' labels", ",0,1,2\n0,4096.0,,1000000.0\n1,300.0,8192.0,5.0\n"],
  ["pandas' named index", "sender,0,1,2\n0,4096,0,1000000\n1,300,8192,5\n"],
  ["host numbers as labels", ",24,25,26\n0,4096,0,1000000\n1,300,8192,5\n"],
  ["numbered rows under words", "gpu,r0,r1,r2\n0,4096,0,1000000\n1,300,8192,5\n"],
  ["numbered columns beside words", "sizes,0,1,2\ns0,4096,0,1000000\ns1,300,8192,5\n"],
  ["R's missing corner", '"V1" "V2" "V3"\n"1" 4096 0 1e+06\n"2" 300 8192 5\n'],
  ["aligned text", "      r0    r1       r2\ns0  4096     0  1000000\ns1   300  8192        5\n"],
  ["numpy's default", "# sizes\n4.096000000000000000e+03 0.000000000000000000e+00 1e6\n3.0e+02 8.192e+03 5.000e+00\n"],
  ["a padded title and spacing", "Corner turn,,,\n,,,\n,r0,r1,r2\ns0,4096,,1000000\n,,,\ns1,300,8192,5\n,,,\n"],
  ["a title with a comma", `Corner turn, second try\n${PLAIN}`],
  ["a title over row labels", "Corner turn,,,\ns0,4096,0,1000000\ns1,300,8192,5\n"],
  ["a margin", ",,r0,r1,r2,,\n,s0,4096,0,1000000,,\n,s1,300,8192,5,,\n"],
  ["Excel's separator line", "sep=;\n4096;-;1000000\n300;8192;5\n"],
  ["quotes and thousands", '"4,096","0","1,000,000"\n\n"300","8,192","5"\n'],
  ["thousands that have one reading", "4096;0;1.000.000\n300;8 192;5,0\n"],
  ["blank columns at the end", "4096,0,1000000,,\n300,8192,5,,\n"],
  ["a unit in the title", "Sizes in KB\n4.096,0,1000\n0.3,8.192,5B\n"],
  ["a unit in a comment below", "4.096,0,1000\n0.3,8.192,0.005\n# unit: kB\n"],
  ["a unit that a statement overrules", `Buffer (MB): 32\n# sizes in bytes\n${PLAIN}`],
  ["an amount in the title", `Frames of 4 MB\n${PLAIN}`],
  ["units", "4KiB, 0, 1 MB\n300B, 8 KiB, 5\n"],
  ["units between spaces", "4 KiB 0 1 MB\n300 8KiB 5\n"],
])("reads %s, with or without the shape", (_, text) => {
  expect(read(text, SHAPE).matrix).toEqual(MATRIX);
  expect(read(text).matrix).toEqual(MATRIX);
});

test.each([
  ["the first row", `0,1,2\n${PLAIN}`, 1, /first row could hold labels or sizes/],
  ["the first column", "0,4096,0,1000000\n1,300,8192,5\n", 1, /first column could hold/],
  ["both", ",3,5,9\n2,4096,0,1000000\n4,300,8192,5\n", 1, /first row and column could hold labels/],
  ["a margin", ",4096,0,1000000\n,300,8192,5\n", 1, /margin or a receiver/],
  ["an empty row", "4096,0,1000000\n,,\n300,8192,5\n", 2, /spacing or a sender/],
])("only the shape settles %s", (_, text, line, reason) => {
  expect(read(text, SHAPE).matrix).toEqual(MATRIX);
  expectRefusal(() => read(text), line, reason);
});

test.each([
  ["7,8\n,\n9,5\n", [7, 8, 0, 0, 9, 5]],
  [",\n7,8\n9,5\n", [0, 0, 7, 8, 9, 5]],
  ["7,8\n9,5\n,\n", [7, 8, 9, 5, 0, 0]],
  ["7,8\n\n,\n\n9,5\n", [7, 8, 0, 0, 9, 5]],
  ["a,b\n,\n7,8\n9,5\n", [0, 0, 7, 8, 9, 5]],
])("an empty row of %j is a sender that the shape needs", (text, bytes) => {
  expect(read(text, { rows: 3, columns: 2 }).matrix.flat()).toEqual(bytes);
});

test("a labelled row of blanks is a sender, and a blank diagonal is no corner", () => {
  expect(read("s0,,\ns1,7,8\n").matrix.flat()).toEqual([0, 0, 7, 8]);
  expect(read(",10,20\n30,,40\n50,60,\n").matrix.flat()).toEqual([0, 10, 20, 30, 0, 40, 50, 60, 0]);
});

test.each([
  ["4096,0,1\n300,8192\n", SHAPE, 2, /Row 2 has 2 columns, not 3: column 3 is missing/],
  ["4096,0\n300,8192,1\n", SHAPE, 1, /Row 1 has 2 columns, not 3/],
  ["4096,0,1\n300,8192,5,6\n", SHAPE, 2, /Row 2 has 4 columns, not 3: column 4 holds "6"/],
  ["4096,0,1,9\n300,8192,5\n", SHAPE, 1, /Row 1 has 4 columns/],
  ["4096,0,1,\n300,8192,\n7,8,9,\n", {}, 2, /Row 2 has 2 columns/],
  ["7,8,9\n7,8\n7,8,9\n", {}, 2, /Row 2 has 2 columns, not 3/],
  [",a,b,c\nx,1,2,3\ny,4,5\n", SHAPE, 3, /Row 2 has 2 columns/],
  [",a,b,c\nx,1,2,3\ny,4,-5,6\n", SHAPE, 3, /row 2, column 2 \("y" to "b"\) is "-5".*negative/],
  ["-7,8,9\n7,8,9\n", SHAPE, 1, /row 1, column 1 is "-7"/],
  ["7,8,9\n7,8,9.5\n", SHAPE, 2, /row 2, column 3 is "9.5"/],
  ["7,many,9\n7,8,9\n", SHAPE, 1, /row 1, column 2 is "many"/],
  ["many,8,9\n7,8,9\n", SHAPE, 1, /row 1, column 1 is "many"/],
  ["7,8,9\n7,#N/A,9\n", SHAPE, 2, /row 2, column 2 is "#N\/A"/],
  ["7,8,9\n#N/A,8,9\n7,8,9\n", {}, 2, /row 2, column 1 is "#N\/A"/],
  ["7;8;1.000\n7;8;9\n", SHAPE, 1, /row 1, column 3.*1 or 1000/],
  ["4,096,8,192\n4,096,8,192\n", {}, 1, /thousands separator/],
  ["7,8\n7,8\n7,8\n", SHAPE, 1, /3 rows and 2 columns.*2 senders and 3 receivers.*transposed/],
  ["7,8,9\n\n", SHAPE, 1, /has 1 row and 3 columns.*receivers\.$/],
  ["7,8,9\n7,8,9\n7,8,9\n", SHAPE, 3, /has 3 rows/],
  ["7,8,9,9\n7,8,9,9\n", SHAPE, 1, /and 4 columns/],
  [",0,1\n0,7,8\n1,7,8\n", { rows: 3, columns: 3 }, 2, /2 rows and 2 columns/],
  ["7,8\n,\n7,8\n,\n7,8\n", { rows: 4 }, 2, /spacing or a sender/],
  [",\n7,8\n,\n", { rows: 2 }, 1, /spacing or a sender/],
  [",a,b\nx,1,2\nTotal,1,2\n", {}, 3, /labelled "Total"/],
  ["src,dst,size\n0,1,100\n1,0,100\n", {}, 1, /list of flows/],
  ["# nothing\n", {}, 1, /no sizes/],
  ["4,096\t0\n300\t8,192\n", {}, 1, /could mean 4096 or 4.096/],
  ["7,8\n7,1_000\n", {}, 2, /"1_000"/],
  [",r2,r1,r0\ns0,4096,0,1\ns1,300,8192,5\n", {}, 2, /column "r2" is out of order/],
  [",east,west\nwest,7,0\neast,0,8\n", {}, 2, /same labels in two orders/],
  ["sender,r0,r1\ns0,4,1\ns1,3,8\nSource: survey,,\n", {}, 4, /"Source: survey" has no sizes/],
  ["4 1\n3 8\nFrom the survey\n", {}, 3, /holds no size.*#/],
  ["alice,,\nbob,7,8\ncarol,9,5\n", {}, 1, /"alice" has no sizes/],
  ["sizes_MB,r0,r1\ns0,4,1\ns1,3,8\n", {}, 1, /names a unit.*# sizes in MB/],
  ["sender,r0 (kB),r1 (kB)\ns0,4,1\ns1,3,8\n", {}, 1, /names a unit/],
  ["# in units of 4 KB\n4,1\n3,8\n", {}, 1, /names a unit/],
  ["# in MB\n# in KB\n4,1\n3,8\n", {}, 2, /KB, and an earlier one in MB/],
])("refuses %j", (text, shape, line, reason) => expectRefusal(() => read(text, shape), line, reason));

test("a matrix past the limit is refused", () => {
  expect(() => read(`${"7,".repeat(2048)}7\n`.repeat(2048))).toThrow(/limit of 4,194,304 cells/);
});

test("random matrices, however labelled, are read exactly", () => {
  const size = fc.oneof(fc.constant(0), fc.integer({ min: 2, max: 2e6 }));
  const matrices = fc
    .tuple(fc.integer({ min: 2, max: 5 }), fc.integer({ min: 2, max: 5 }))
    .chain(([rows, columns]) => fc.tuple(...Array(rows).fill(fc.tuple(...Array(columns).fill(size)))))
    .filter((matrix) => matrix.flat().some(Boolean));
  const labels = fc.constantFrom(undefined, "", "host");
  const forms = [labels, labels, fc.constantFrom("", "sender"), fc.constantFrom(..."\t,;"), fc.constantFrom("", "0")];
  const isReadExactly = (matrix, side, top, corner, separator, zero) => {
    const rows = matrix.map((row, at) => [...(side === undefined ? [] : [side + at]), ...row.map((n) => n || zero)]);
    if (top !== undefined)
      rows.unshift([...(side === undefined ? [] : [corner]), ...matrix[0].map((_, at) => top + at)]);
    const text = rows.map((row) => `${row.join(separator)}\n`).join("");
    const found = () => read(text, { rows: matrix.length, columns: matrix[0].length }).matrix;
    // Whole rows and columns of blank cells can be read in two ways.
    if (zero === "") {
      try {
        found();
      } catch (error) {
        const hasBlankLine = [...matrix, ...matrix[0].map((_, at) => matrix.map((row) => row[at]))].some(
          (line) => !line.some(Boolean),
        );
        expect(hasBlankLine, text).toBe(true);
        expect(error.reason, text).toMatch(/labels or sizes|spacing or a sender|The matrix has|no sizes/);
        return;
      }
    }
    expect(found(), text).toEqual(matrix);
  };
  fc.assert(fc.property(matrices, ...forms, isReadExactly), { seed: 7, numRuns: 1000 });
});

test("inspect gives a matrix's facts", () => {
  expect(inspectFile(save(PLAIN), () => {}).facts).toEqual({
    format: "size-matrix",
    senders: 2,
    receivers: 3,
    sends: 5,
    sendBytes: 1_012_593,
    maxBytes: 1_000_000,
    maxSenderBytes: 1_004_096,
    maxReceiverBytes: 1_000_005,
  });
});

test.each([
  ["units", "sender,r0,r1\n,-,-\ns0,4,1\ns1,3,8\n", 2],
  ["totals", "sender,r0,r1\ns0,4,1\ns1,3,8\n,7,9\n", 4],
])("a row of %s without a label is no sender", (_, text, line) =>
  expectRefusal(() => read(text), line, /has no label/),
);

test.each([
  ["sender,r0,r1\ns0,4,1\ns1,3,8\nSumme,7,9\n", 4, "last row"],
  ["sender,r0,r1,Both\ns0,4,1,5\ns1,3,8,11\n", 2, "last column"],
  ["# sizes in MiB\n0.1,10.33\n0.1,20.33\n0.2,30.67\n", 4, "last row"],
  ["40,10\n30,80\n70,90\n", 3, "last row"],
  ["70,90\n40,10\n30,80\n", 1, "first row"],
  ["0,50\n70,0\n70,50\n", 3, "last row"],
  [",0,1\n0,40,10\n1,30,80\n2,70,90\n", 4, "last row"],
  ["0,5,6,11\n7,0,8,15\n9,4,0,13\n16,9,14,\n", 4, "last row"],
])("totals in %j are never traffic", (text, line, where) =>
  expectRefusal(() => read(text), line, new RegExp(`${where} is the sum of the others.*give (senders|receivers): `)),
);

test.each([
  ["40,10\n30,80\n70,90\n", { rows: 3 }],
  ["s0,40,10\ns1,30,80\ns2,70,90\n", {}],
  ["40,10\n30,80\n70,91\n", {}],
  ["1MB,2MB\n64,64\n1MB,2MB\n", {}],
  ["0,5,5\n5,0,5\n5,5,0\n", {}],
  ["sender,gb-1,gb-2\ns0,4,1\ns1,3,8\ns2,,\n", {}],
])("the last row of %j is a sender", (text, shape) => expect(read(text, shape).matrix).toHaveLength(3));

test("the margins of a pandas table are refused even where the count fits", () =>
  expectRefusal(() => read(",r0,All\ns0,4,4\ns1,3,3\nAll,7,7\n", { rows: 3, columns: 2 }), 4, /labelled "All"/));
