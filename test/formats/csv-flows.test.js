import { expect, test } from "vitest";
import { expectRefusal, readFlows } from "./helpers.js";
import { CSV_FLOWS } from "./samples.js";

const ROWS = [
  [0, 1, 1_000_000, 0],
  [2, 3, 2500, 1_500_000],
];

test.each([
  ["a clean file", CSV_FLOWS],
  ["CRLF and a byte-order mark", `\ufeff${CSV_FLOWS.replaceAll("\n", "\r\n")}`],
  ...[";", "\t", "|", "   ", " , "].map((separator) => [`"${separator}"`, CSV_FLOWS.replaceAll(",", separator)]),
  ["quotes", CSV_FLOWS.replace(/[^,\n]+/g, '"$&"')],
  ["titles and empty rows", `Flows from 1 to 3 by size,,,\n2024\n,,,\n${CSV_FLOWS.replaceAll("\n", "\n,,,\n\n")}`],
  ["comments", "# src and dst\nsrc,dst,size,start\n# first\n0,1,1MB,0 # big\n2,3,2500,1.5us\n"],
  ["a commented header", `# ${CSV_FLOWS}`],
  ["a repeated header", CSV_FLOWS.replace("\n2", "\nsrc,dst,size,start\n2")],
  ["another order and case", "START,Bytes,Destination,Source\n0,1e6,1,0\n1500 ns,2.5 kB,3.0,2\n"],
  ["units in the header", "src,dst,size (KB),start_us\n0,1,1000,0\n2,3,2.5,1.5\n"],
  ["cells that override the header's unit", "src,dst,size_MiB,Start time [seconds]\n0,1,1MB,0\n2,3,2500B,1.5e-6\n"],
  ["another word for start", "src,dst,size,begin_us\n0,1,1MB,0\n2,3,2500,1.5\n"],
  ["a unit in a comment", "# Sizes are in MB\nsrc,dst,size,arrival time (us)\n0,1,1,0\n2,3,0.0025,1.5\n"],
  ["a unit in a comment below the header", "src,dst,size,start\n# size: KB\n0,1,1000,0\n2,3,2.5,1.5us\n"],
  ["decimal commas", "src;dst;size;start_us\n0;1;1.000.000;0\n2;3;2 500;1,5\n"],
  ["thousands separators", 'src,dst,size,start_us\n0,1,"1,000,000",0\n2,3,2500,1.500\n'],
])("reads %s", (_, text) => {
  expect(readFlows(text)).toMatchObject({ format: "csv", rows: ROWS, warnings: [] });
});

test("start is optional", () => {
  expect(readFlows("src,dst,size\n0,1,5\n")).toMatchObject({ rows: [[0, 1, 5, 0]], warnings: [] });
  expect(readFlows("#src,dst,size\n0,3,5\n").rows).toEqual([[0, 3, 5, 0]]);
  expect(readFlows("src,dst,size,fct_us,tag\n0,1,5,9,x\n").warnings).toEqual([expect.stringMatching(/starts at 0/)]);
});

test("a result file reads back", () => {
  const header = "job,src,dst,bytes,start_us,fct_us,ideal_us,slowdown\n";
  const { rows, warnings } = readFlows(`${header}"a,b",0,1,1000000,0,90,85,1.06\na,2,3,2500,1.5,,,\na,4,5,0,,,,\n`);
  expect(rows).toEqual([...ROWS, [4, 5, 0, 0]]);
  expect(warnings).toEqual([
    '1: These columns are not read: "job", "fct_us", "ideal_us", "slowdown".',
    expect.stringMatching(/^4: start is empty/),
  ]);
});

test("a heading that begins with # does not hide those after it", () => {
  expect(readFlows("src, dst, size, #packets, start\n0, 1, 5, 1, 2us\n").rows).toEqual([[0, 1, 5, 2e6]]);
});

test("hosts may be names", () => {
  const { flows, names } = readFlows("src,dst,size\nhost3,7,1\n0x0002c9,host3,1\n");
  expect([names, [...flows.src], [...flows.dst]]).toEqual([
    ["host3", "0x0002c9"],
    [-1, -2],
    [7, -1],
  ]);
});

test("lines count titles, empty rows and line breaks in cells", () => {
  expect([...readFlows("Title\n\nsrc,dst,size\n\n0,1,1\n").flows.line]).toEqual([5]);
  expect(readFlows('Title\r\nnote,src,dst,size\r\n"a\r\nb",0,1,1\r\n\r\nc,0,1,1\r\n').flows.line[1]).toBe(6);
});

test.each([
  ["src,dst,start\n0,1,0", 1, /no size column/],
  ["src,dst,size,bytes\n0,1,1,1", 1, /Both "size" and "bytes"/],
  ["src,dst,size (Mb)\n0,1,1", 1, /unit "Mb"/],
  ["src,dst,size,start (min)\n0,1,1,1", 1, /unit "min"/],
  ["0,1,100\nsrc,dst,size\n0,1,1", 1, /above the header/],
  ["src,dst,size,start\n0,1,1,10", 2, /"10", which has no unit/],
  ["src,dst,size,start\n0,1,1,-1us", 2, /"-1us"/],
  ["src,dst,size,start\n0,1,1,10000s", 2, /0 to 9000s/],
  ["src,dst,size\n0,1,1,000", 2, /"000", lies beyond/],
  ["src;dst;size\n0;1;64,000", 2, /64000 or 64\./],
  ["src;dst;size\n0;1;64.000", 2, /64 or 64000/],
  ["src;dst;size;start_us\n0;1;1;1.500\n0;1;1;2,5", 2, /1500 or 1.5/],
  ["src,dst,size\n0,1,1.5", 2, /whole bytes/],
  ["src,dst,size\n0,1,1e16", 2, /"1e16"/],
  ["src,dst,size\n0,1", 2, /size is empty/],
  ["src,dst,size\n-1,1,1", 2, /src is "-1"/],
  ["src,dst,size\n0,4294967297,1", 2, /dst is "4294967297"/],
  ['src,dst,size\n0,1,1\n0,"1,1\n0,1,1\n', 3, /never closed/],
  ...["time", "Time (ms)", "timestamp", "t_ns", "strat"].map((name) => [
    `src,dst,size,${name}\n0,1,5,7`,
    1,
    /could hold the flows' start/,
  ]),
  ["src,dst,size,Zeit\n0,1,5,7us", 2, /"Zeit" could hold the flows' start/],
  ["src,dst,size,unit\n0,1,5,MB", 2, /"MB" has a cell of its own/],
  ["# every row counts MB\nsrc,dst,size\n0,1,5", 1, /names a unit/],
  ["src,dst,unit,size\n0,1,MB,5", 2, /"MB" has a cell of its own/],
  ["Sizes in KB\nsrc,dst,bytes\n0,1,5\n", 1, /in KB, and the heading in B/],
  ...["Mbit", "MBs", "mebibytes", "thousands of bytes", "4 KB pages", "number of packets", "words"].map((unit) => [
    `# sizes in ${unit}\nsrc,dst,size\n0,1,5`,
    1,
    /names a unit/,
  ]),
  ...["tstart", "job_start", "arrive", "submit", "sent", "cycle"].map((heading) => [
    `src,dst,size,${heading}\n0,1,5,7`,
    1,
    /could hold the flows' start/,
  ]),
  ["# sizes in packets\nsrc,dst,size\n0,1,5", 1, /names a unit/],
  ["src,dst,size,start\n0,1,64,000", 2, /64,000 could be two cells.*Write 64000/],
  ["src dst size start\n0 1 64 000", 2, /thousands separator/],
  ["src,dst,size,note\n0,1,65,536\n2,3,1000,x", 2, /thousands separator/],
  ["src,dst,size,start_us\n0,1,65,536\n2,3,900", 2, /thousands separator/],
  ["src,dst,size,start_us\n0,1,65,536,", 2, /thousands separator/],
  ["src,dst,size,start_us,note\n0,1,9000,1,500", 2, /one start_us with a thousands/],
  ["src,dst,size\n0,1,2_500", 2, /"2_500"/],
  ["0,1,1000\n1,2,1000\n", 1, /header that names src, dst and size/],
])("refuses %j", (text, line, reason) => expectRefusal(() => readFlows(text), line, reason));

test.each([
  ["Sizes in KB\nsrc,dst,size\n0,1,5\n", 5000],
  ["# size/MiB\nsrc,dst,size\n0,1,5\n", 5 * 2 ** 20],
  ["Buffers in MB\nsrc,dst,bytes\n0,1,5\n", 5],
  ["Sizes in kB\nsrc,dst,size_KB\n0,1,5\n", 5000],
  ["Sizes of blocks, for size M\nsrc,dst,size\n0,1,5\n", 5],
  ["# sizes in 3 classes\nsrc,dst,size\n0,1,5\n", 5],
  ["src,dst,size,timeout_us,arrival_rate\n0,1,5,1,2\n", 5],
  ["Buffers in MB\nsrc,dst,size\n0,1,5KB\n", 5000],
  ["# 64 KB each, at 10 GB/s\nsrc,dst,size\n0,1,64000\n", 64_000],
  ["src,dst,size,start_us\n0,1,64,100\n", 64],
  ["src,dst,size,port\n0,1,64,100\n0,1,9000,100\n", 64],
  ["src,dst,size,port\n0,1,64B,100\n", 64],
  ["size,src,dst\n64,100,101\n", 64],
])("the first size of %j is %i bytes", (text, bytes) => expect(readFlows(text).rows[0][2]).toBe(bytes));

test("beside a start, an arrival is not read", () => {
  expect(readFlows("src,dst,size,arrival_us,start_us\n0,1,5,9,2\n").rows).toEqual([[0, 1, 5, 2_000_000]]);
});
