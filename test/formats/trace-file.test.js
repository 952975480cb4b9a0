import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { inspectFile } from "../../src/formats/inspect.js";
import { readTraceFile, traceFiles } from "../../src/formats/trace-file.js";
import { expectRefusal, save } from "./helpers.js";
import { NS3_TOPOLOGY } from "./samples.js";

const ignore = () => {};
const GOAL = "num_ranks 2\nrank 0 { send 5b to 1 }\nrank 1 { recv 5b from 0 }\n";
const MSCCL = '<algo nchunksperloop="1"><gpu id="0"/></algo>';

test("the content tells the format, whatever the name", () => {
  expect(readTraceFile(save(GOAL, "a.xml"), ignore).format).toBe("goal");
  expect(readTraceFile(save(GOAL, "a.bin"), ignore).format).toBe("goal");
  expect(readTraceFile(save(gzipSync(GOAL), "a.gz"), ignore).format).toBe("goal");
  expect(readTraceFile(save(gzipSync(MSCCL), "a.goal.gz"), ignore).format).toBe("msccl");
});

test.each([
  ["", /empty.* Expected a trace/],
  [NS3_TOPOLOGY, /ns-3 topology\. Expected a trace/],
  ["Dear reader", /begins with "Dear reader".* Expected a trace/],
])("says what %j is", (text, reason) => expectRefusal(() => readTraceFile(save(text), ignore), 1, reason));

test.each([
  [[0x7f, 0x10], "schedule"],
  [[16, 0], "schedule.bin"],
])("a compiled GOAL schedule is named", (head, name) => {
  const path = save(Buffer.concat([Buffer.from(head), Buffer.alloc(30)]), name);
  expectRefusal(() => readTraceFile(path, ignore), undefined, /compiled GOAL/);
});

test("only Chakra takes groups", () => {
  expectRefusal(() => readTraceFile(save(GOAL), ignore, "groups.json"), undefined, /Only a Chakra trace.*GOAL/);
});

test("a text trace is one file", () => {
  const path = save(GOAL);
  expect(traceFiles(path)).toEqual([path]);
});

test("inspect begins with the facts of every trace", () => {
  const { facts } = inspectFile(save(GOAL), ignore);
  expect(Object.entries(facts).slice(0, 5)).toEqual(
    Object.entries({ format: "goal", ranks: 2, sends: 1, sendBytes: 5, collectives: 0 }),
  );
});
