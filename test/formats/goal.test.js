import { describe, expect, test } from "vitest";
import { readTraceFile } from "../../src/formats/trace-file.js";
import { ANY, OpKind } from "../../src/workloads/ranks/schedule.js";
import { expectRefusal, fromText } from "./helpers.js";

const read = fromText(readTraceFile);
const worksOf = (text) => read(text).schedule(2, {}).works;
const ranks = (first, second = "") => `num_ranks 2\nrank 0 {\n${first}\n}\nrank 1 {\n${second}\n}\n`;

const GOAL = ranks(
  "b requires a\na: calc 1500 cpu 2\nb: send 64b to 1 tag 7 nic 1\nc: calc 0\nc irequires b\nsend 8b to 1",
  "a: recv 64b from -1 tag -1\nrecv 16b from 0",
);

test("operations and dependencies", () => {
  const [first, second] = worksOf(GOAL);
  expect([...first.kind]).toEqual([OpKind.Compute, OpKind.BufferedSend, OpKind.Compute, OpKind.BufferedSend]);
  expect([...first.amount]).toEqual([1.5e6, 64, 0, 8]);
  expect([...first.unit]).toEqual([2, 1, 0, 0]);
  expect([...first.tag]).toEqual([0, 7, 0, 0]);
  expect([...first.waiters]).toEqual([1, ~2]);
  expect(first.names).toEqual(["a (line 4)", "b (line 5)", "c (line 6)", "send (line 8)"]);
  expect([...second.peer, ...second.tag]).toEqual([ANY, 0, ANY, 0]);
});

test("facts", () => {
  expect(read(GOAL)).toMatchObject({
    format: "goal",
    ranks: 2,
    warnings: [],
    facts: { sends: 2, sendBytes: 72, receiveBytes: 80, computeNs: 1500, untagged: 2, sizeMismatches: 1 },
  });
});

test.each([
  ["upper case", (text) => text.toUpperCase()],
  ["C comments", (text) => `/* a\nb */ ${text.replaceAll("\n", " /* } */ // rank 9 {\n")}`],
  ["other spacing", (text) => text.replaceAll(": ", ":").replaceAll(" {", "\n{").replaceAll("64b", "64 b")],
  ["options in another order", (text) => text.replace("tag 7 nic 1", "nic 1 tag 7")],
])("reads the same with %s", (_, resave) => {
  const unnamed = (text) => worksOf(text).map(({ names, ...work }) => work);
  expect(unnamed(resave(GOAL))).toEqual(unnamed(GOAL));
});

test("tags too long for a double stay apart", () => {
  const [a, b] = ["100000000000000000001", "100000000000000000002"];
  const [{ tag: sent }, { tag: received }] = worksOf(
    ranks(`send 1b to 1 tag ${a}\nsend 1b to 1 tag ${b}`, `recv 1b from 0 tag ${b}\nrecv 1b from 0 tag ${a}`),
  );
  expect(sent[0]).not.toBe(sent[1]);
  expect([...received].reverse()).toEqual([...sent]);
});

test.each([
  [ranks("a: calc 1\na: calc 2"), /^4: This label repeats/],
  [ranks("calc 1 nic 1\ncalc 1 tag 2"), /^3: .*means nothing on a calc/],
  [ranks("send 1b to 1", "r: recv 1b from 0 nic 1"), /its send's nic.*: 1, such as r \(line 6\) of rank 1/],
  [ranks("s: send 1b to 1"), /no recv takes: 1, such as s \(line 3\) of rank 0/],
  [ranks("", "r: recv 1b from 0"), /never end: 1, such as r \(line 6\) of rank 1/],
  ["num_ranks 3\nrank 1 { calc 1 }", /blocks for 1 of its 3 ranks/],
  [`My run\n${ranks("")}`, /^1: The text before num_ranks/],
])("warning %#", (text, warning) => {
  expect(read(text).warnings).toEqual([expect.stringMatching(warning)]);
});

describe("refusals", () => {
  test.each([
    [ranks("a: calc 1\nb: calc 1\na requires b\nb irequires a"), 2, /Rank 0 .* cycle.*a \(line 3\) -> b \(line 4\)/],
    [ranks("a: calc 1", "b: calc 1\nb requires a"), 7, /Rank 1 has no operation with the label "a"/],
    [ranks("send 1b to 2"), 3, /rank is "2".* 0 to 1/],
    [ranks("send 1b to -1"), 3, /rank is "-1"/],
    [ranks("send 1b from 1"), 3, /Expected "to"/],
    [ranks("send 1KB to 1"), 3, /size is "1KB"/],
    [ranks("send 1b to 1 tag 1 tag 2"), 3, /tag twice/],
    [ranks("send 1b to 1 lane 2"), 3, /found "lane"/],
    [ranks("calc -5"), 3, /time is "-5"/],
    [ranks("calc\n5"), 3, /the line ends/],
    [ranks("a: wait 5"), 3, /found "wait"/],
    [ranks("a requires b c"), 3, /end of the line/],
    [ranks("/* open"), 3, /never closed/],
    [`${ranks("")}rank 1 {\n}`, 8, /already has a block/],
    [`${ranks("")}rank 2 {\n}`, 8, /rank is "2"/],
    [`${ranks("")}calc 1`, 8, /Expected a block/],
    ["num_ranks 2\nrank 0 {\nrank 1 {\n}", 3, /closing }/],
    ["rank 0 {\n}", 1, /must begin with num_ranks/],
    ["num_ranks 0\n", 1, /num_ranks is "0"/],
  ])("%j", (text, line, reason) => expectRefusal(() => read(text), line, reason));

  test("a file cut short anywhere", () => {
    for (let end = 1; end <= GOAL.lastIndexOf("}"); end++) {
      expect(() => read(GOAL.slice(0, end))).toThrow(/input:\d+: /);
    }
  });
});
