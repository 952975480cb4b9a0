import { expect, test } from "vitest";
import { readTraceFile } from "../../src/formats/trace-file.js";
import { OpKind } from "../../src/workloads/ranks/schedule.js";
import { expectRefusal, fromText } from "./helpers.js";
import { XML } from "./samples.js";

const read = fromText(readTraceFile);

const withRange = (range) => XML.replace('name="echo"', range);
const scheduleOf = (text, sizeBytes) => read(text).schedule(2, { sizeBytes });

test("steps become operations in the order of their thread block", () => {
  const { works, implements: whole } = scheduleOf(XML, 300);
  const { BufferedSend, Compute, Receive } = OpKind;
  expect(whole).toEqual({ kind: "all-reduce", bytes: 300 });
  expect([...works[0].kind]).toEqual([BufferedSend, BufferedSend, Compute, Receive, Receive]);
  expect([...works[0].waiters]).toEqual([1, 2, 3, 4]);
  expect([works[0].tag[0], works[0].unit[0], works[1].tag[0]]).toEqual([2, 2, 2]);
  expect([...works[1].kind]).toEqual([Receive, BufferedSend, Receive, BufferedSend]);
  expect([...works[1].amount]).toEqual([100, 100, 200, 200]);
  expect(works[1].names[0]).toBe("tb 0 step 0 (line 16)");
});

test("a size that does not divide keeps the total, and both ends agree", () => {
  const [first, second] = scheduleOf(XML, 302).works.map(({ amount }) => [...amount]);
  expect(first).toEqual([100, 202, 0, 100, 202]);
  expect(second).toEqual([100, 100, 202, 202]);
});

test.each([
  ["", 1_048_575],
  ['minBytes="0" maxBytes="0"', 1_048_575],
  ['maxBytes="9223372036854775807"', 1_048_575],
  ['maxBytes="300"', 297],
  ['minBytes="2000000"', 2_000_001],
  ['minBytes="100" maxBytes="100"', 100],
])("the default size with %j", (range, sizeBytes) => {
  expect(read(withRange(range)).facts).toMatchObject({ sizeBytes, sends: 4, sendBytes: 2 * sizeBytes });
});

test("a size outside the range is warned of", () => {
  const { schedule, warnings } = read(withRange('minBytes="30" maxBytes="60"'));
  for (const sizeBytes of [29, 30, 59, 60]) schedule(2, { sizeBytes });
  expect(warnings).toEqual([expect.stringMatching(/29 .*minBytes/), expect.stringMatching(/60 .*maxBytes/)]);
  expectRefusal(() => schedule(2, { sizeBytes: 2 }), 1, /less than a byte for each/);
});

test.each([
  ["reduce_scatter", "reduce-scatter"],
  ["AllToAll", "all-to-all"],
  ["custom", undefined],
])("coll %s", (coll, kind) => {
  expect(scheduleOf(XML.replace("allreduce", coll)).implements?.kind).toBe(kind);
});

test.each([
  ["CRLF and a byte-order mark", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
  ["CR", (text) => text.replaceAll("\n", "\r")],
  ["tabs", (text) => text.replaceAll(" ", "\t")],
  ["upper case", (text) => text.toUpperCase()],
  ["a declaration and a comment", (text) => `<?xml version="1.0"?><!-- <gpu> -->${text}`],
  ["op elements", (text) => text.replaceAll("<step s=", "<op step=")],
  ["an early header", (text) => text.replace(' ngpus="2" nchunksperloop="3"', "")],
  ["an idle block", (text) => text.replace("</gpu>", '<tb id="5" send="-1" recv="-1" chan="-1"/></gpu>')],
])("reads the same with %s", (_, resave) => {
  expect(scheduleOf(resave(XML))).toEqual(scheduleOf(XML));
  expect(read(resave(XML)).warnings).toEqual([]);
});

test.each([
  ['type="nop"', 'type="nop" pace="1"', /^8: The attribute "pace" of <step> is not used/],
  ["</gpu>", "<copy/></gpu>", /^12: The element <copy> in <gpu>/],
  ["</gpu>", "left over</gpu>", /^12: Text in <gpu>/],
  ["allreduce", "scan", /^1: coll is "scan"/],
])("warns when %s becomes %s", (from, to, warning) => {
  expect(read(XML.replace(from, to)).warnings).toEqual([expect.stringMatching(warning)]);
});

test.each([
  [/<\/gpu>\n<\/algo>\n/, "", 17, /cut short/],
  [/algo/g, "system", 1, /XML, but not MSCCL/],
  ['ngpus="2"', 'ngpus="3"', 1, /no <gpu> with id 2/],
  ['<gpu id="1"', '<gpu id="2"', 13, /id of <gpu> is "2"/],
  ['<tb id="1"', '<tb id="0"', 7, /already a <tb> numbered 0, on line 3/],
  ['send="1"', 'send="4"', 3, /send of <tb> is "4"/],
  ['send="1"', 'send="-1"', 4, /needs another GPU as send/],
  ['type="nop"', 'type="wait"', 8, /type of <step> is "wait"/],
  ['s="0" type="s"', 'type="s"', 4, /needs the attribute s/],
  ['deps="1"', 'deps="5"', 8, /step 5 of tb 0, which GPU 0 does not have/],
  ['type="s" cnt="1"', 'type="s" depid="1" deps="0"', 2, /GPU 0 has a dependency cycle.*tb 1 step 0 \(line 8\)/],
  ['type="r" cnt="2"', 'type="cpy"', 15, /no partner. From GPU 1 to GPU 0 on channel 2/],
  ['type="r" cnt="2"', 'type="r" cnt="1"', 10, /sender on line 15 has 2/],
  ['type="r" cnt="2"', 'type="r" count="2"', 10, /needs the attribute cnt/],
  ['name="echo"', 'minBytes="9" maxBytes="3"', 1, /below minBytes/],
])("refuses %s as %j", (from, to, line, reason) => expectRefusal(() => read(XML.replace(from, to)), line, reason));
