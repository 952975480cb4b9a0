import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { RandomStream } from "../../src/base/random.js";
import { InputError } from "../../src/base/settings/errors.js";
import { addControlEdges } from "../../src/formats/chakra/order.js";
import { chakraFiles, isChakraPath } from "../../src/formats/chakra/trace.js";
import { collectiveOf, OpKind } from "../../src/workloads/ranks/schedule.js";
import { collective, compute, encode, NUMBER_TYPES, read, receive, saveTrace, send } from "./chakra-helpers.js";

const trace = (ranks, others) => read(saveTrace(ranks, others));
const workOf = (nodes, options) => trace([nodes, []]).replay(options).works[0];
const groupFile = (groups) => ({ "comm_group.json": JSON.stringify(groups) });
const metadata = (groups) => ({ id: 99, type: 1, inputs: `['${JSON.stringify(groups)}']` });
const groupOf = ({ works, communicators }, rank, row = 0) =>
  communicators[works[rank].unit[row]].find((group) => group.ranks.includes(rank));

describe("files", () => {
  test("a folder, any rank's file and the prefix all name the whole trace, in order of rank", () => {
    const folder = saveTrace(Array(11).fill([compute(1)]), { "job.json": "{}", "._job.0.et": "", "notes.txt": "" });
    const files = [...Array(11).keys()].map((rank) => join(folder, `job.${rank}.et`));
    for (const path of [folder, files[10], join(folder, "job")]) {
      expect(isChakraPath(path)).toBe(true);
      expect(chakraFiles(path)).toEqual([...files, join(folder, "job.json")]);
    }
    expect(chakraFiles(folder, "mine.json").at(-1)).toBe("mine.json");
    for (const name of ["notes.txt", "other", "no/folder"]) expect(isChakraPath(join(folder, name))).toBe(false);
  });

  test("gzip is known by its content, and the metadata message is optional", () => {
    const packed = gzipSync(encode([compute(1)]));
    const files = { "r_0.et": packed, "r_1.et.gz": packed, "r_2.et": encode([compute(0)], { metadata: false }) };
    expect(trace([], files)).toMatchObject({ ranks: 3, facts: { nodes: 3 }, warnings: [] });
  });

  test.each([
    [{}, /no Chakra trace in it/],
    [{ "a.0.et": "", "b.0.et": "" }, /holds 2 Chakra traces \("a", "b"\)/],
    [{ "a.0.et": "", "a.0.et.gz": "" }, /Rank 0 also has the file a.0.et/],
    [{ "a.999999999.et": "" }, /limit of 262,144 ranks/],
    [{ "a.0.et": "" }, /a.0.et: This file is empty/],
    [{ "a.0.et": Buffer.alloc(64) }, /damaged/],
    [{ "a.0.et": '{\n  "nodes": []}' }, /This is JSON/],
    [{ "a.0.et": "version https://git-lfs.github.com/spec/v1\n" }, /Git LFS/],
    [{ "a.0.et": gzipSync(encode([compute(1)])).subarray(0, 20) }, /a.0.et: The gzip data is cut short/],
    [{ "a.0.eg": encode([{ id: 1, type: 6, extra: { 18: 64 } }]) }, /before October 2023/],
    [{ "a.0.et": encode([compute(4), compute(4)]) }, /Two nodes have one id: node 4/],
  ])("refusal %#", (files, reason) => {
    expect(() => trace([], files)).toThrow(reason);
  });

  test("a file that is cut anywhere inside a node is refused by name", () => {
    const first = compute(1, { name: "a" });
    const whole = encode([first, collective(2, { name: "x".repeat(130) })]);
    for (let end = encode([first]).length + 1; end < whole.length; end += end < 30 ? 1 : 13) {
      const files = { "a.0.et": whole.subarray(0, end) };
      expect(() => trace([], files)).toThrow(/a.0.et: This file is cut short.* after node 1 \(a\)/);
    }
  });

  test("no damaged byte gives anything but a trace or a refusal", () => {
    const whole = encode([send(1, 0), collective(2, { after: [1], pg_name: "0" })]);
    for (let at = 0; at < whole.length; at++) {
      const damaged = Buffer.from(whole);
      damaged[at] ^= at % 2 ? 0x82 : 0x0b;
      try {
        trace([], { "a.0.et": damaged }).replay();
      } catch (error) {
        expect(error).toBeInstanceOf(InputError);
      }
    }
  });
});

describe("nodes", () => {
  test("rows are in order of id, with a processor each for GPU and CPU", () => {
    const cpu = compute(0, { us: 7, is_cpu_op: { int32: 1 } });
    const work = workOf([compute(12, { name: "matmul", us: 3, extra: { 40: 1 } }), cpu]);
    expect(work.names).toEqual(["node 0", "node 12 (matmul)"]);
    expect([...work.amount]).toEqual([7e6, 3e6]);
    expect([...work.unit]).toEqual([1, 0]);
  });

  test("ids keep all 64 bits", () => {
    const work = workOf([
      compute("18446744073709551615"),
      compute("18446744073709551614", { after: ["18446744073709551615"] }),
    ]);
    expect(work.names[0]).toBe("node 18446744073709551614");
    expect([...work.needs]).toEqual([1, 0]);
  });

  test.each(NUMBER_TYPES)("a number may be a %s", (type) => {
    expect(workOf([send(1, { [type]: 1 }, { comm_size: { [type]: 4096 } })]).amount[0]).toBe(4096);
  });

  test("sends and receives keep their peer and tag, and their comm_type is ignored", () => {
    const { facts, replay } = trace([
      [send(1, 1, { comm_tag: 9, comm_type: 5 })],
      [receive(1, null, { comm_tag: -1 })],
    ]);
    expect(facts).toMatchObject({ sends: 1, sendBytes: 100, receives: 1, collectives: 0 });
    expect(replay().works.map((work) => [work.kind[0], work.peer[0], work.tag[0]])).toEqual([
      [OpKind.Send, 1, 9],
      [OpKind.Receive, 0, 2 ** 32 - 1],
    ]);
  });

  test.each([
    [0, "all-reduce", 1000],
    [1, "reduce", 1000],
    [2, "all-gather", 2000],
    [3, "gather", 2000],
    [4, "scatter", 1000],
    [5, "broadcast", 1000],
    [6, "all-to-all", 1000],
    [7, "reduce-scatter", 1000],
    [8, "reduce-scatter", 1000],
    [9, "barrier", 0],
  ])("comm_type %i is %s, with a buffer of %i bytes", (comm_type, kind, bytes) => {
    const work = workOf([collective(1, { comm_type })]);
    expect([collectiveOf(work.kind[0]), work.amount[0]]).toEqual([kind, bytes]);
  });

  test("a CPU call that launches a transfer is compute", () => {
    const launchers = [5, 6, 7].map((type) => ({ id: type, type, us: 2, is_cpu_op: true }));
    const { facts, replay } = trace([launchers]);
    expect(facts).toMatchObject({ launchers: 3, collectives: 0, sends: 0 });
    expect([...replay().works[0].amount]).toEqual([2e6, 2e6, 2e6]);
  });

  test("flops and elementBytes scale what they should, and an assumed rate is said once", () => {
    const nodes = [compute(1, { us: 0, num_ops: 4e8 }), compute(2, { num_ops: 4e12 }), collective(3)];
    const { facts, replay, warnings } = trace([nodes, nodes]);
    expect([...replay({ flops: 1e12, elementBytes: 2 }).works[0].amount]).toEqual([4e8, 1e6, 2000]);
    expect(warnings).toEqual([]);
    replay();
    expect([...replay().works[0].amount]).toEqual([1e6, 1e6, 1000]);
    expect(warnings).toEqual([expect.stringContaining("400 TFLOP/s is assumed")]);
    expect(facts).toMatchObject({ allReduceCount: 2, allReduceBytes: 2000, computeUs: 2, computeFlop: 8e8 });
  });

  test.each([
    [{ type: 2 }, /neither a duration/],
    [{ type: 0, us: 1 }, /invalid type/],
    [compute(0, { us: 0 }), /neither a duration/],
    [collective(0, { comm_priority: 1 }), /comm_priority/],
    [collective(0, { comm_type: 5 }), /root/],
    [{ type: 1, inputs: `['[{"pg_name": "0", "ra` }, /process groups/],
  ])("what has no effect gives one warning: %#", (node, warning) => {
    const { warnings } = trace([[node], [node]]);
    expect(warnings).toEqual([expect.stringMatching(warning)]);
    expect(warnings[0]).toMatch(/job.0.et: .*node 0, and 1 more/);
  });
});

describe("dependencies", () => {
  test("ctrl_deps are followed beside data_deps, unless they name the node itself or close a cycle", () => {
    expect([...workOf([compute(1, { control: [1, 2] }), compute(2)]).needs]).toEqual([1, 0]);
    const { warnings, replay } = trace([
      [compute(1, { control: [2] }), compute(2, { after: [1] }), compute(3, { control: [2] })],
    ]);
    expect([...replay().works[0].needs]).toEqual([0, 1, 1]);
    expect(warnings).toEqual([expect.stringMatching(/close a cycle.*node 1 on node 2/)]);
  });

  test("PyTorch's ctrl_deps are a call stack, and no order", () => {
    const nodes = [compute(1, { rf_id: 1 }), compute(2, { after: [1] }), compute(3, { control: [2] })];
    expect([...workOf(nodes).needs]).toEqual([0, 1, 0]);
  });

  test.each([1, 2, 3, 4, 5])(
    "of random control edges, exactly those that close a cycle are left out: seed %i",
    (seed) => {
      const random = new RandomStream(seed, "edges");
      const rows = [...Array(40).keys()];
      const pick = () => random.shuffle([...rows]).slice(0, 1 + (seed % 2));
      const edges = rows.map((row) => pick().filter((earlier) => (earlier * 7) % 40 < (row * 7) % 40));
      const control = rows.map((row) => pick().filter((earlier) => earlier !== row));
      const total = edges.flat().length + control.flat().length;
      const unmet = addControlEdges(edges, control);
      const upstream = (row) => {
        const found = new Set(edges[row]);
        for (const each of found) for (const earlier of edges[each]) found.add(earlier);
        return found;
      };
      expect([unmet.length > 0, edges.flat().length + unmet.length]).toEqual([true, total]);
      expect(rows.filter((row) => upstream(row).has(row))).toEqual([]);
      expect(unmet.filter(([row, earlier]) => !upstream(earlier).has(row))).toEqual([]);
    },
  );

  test("one on a missing node is left out, with a warning", () => {
    const { warnings, replay } = trace([[compute(1, { after: [8] })]]);
    expect(warnings).toEqual([expect.stringMatching(/not in the file.*node 1 on node 8/)]);
    expect(replay().works[0].needs[0]).toBe(0);
  });

  test("a cycle is refused on reading, with its ids", () => {
    const cycle = [compute(1, { after: [3] }), send(2, undefined, { after: [1] }), compute(3, { after: [2] })];
    expect(() => trace([[], cycle])).toThrow(/job.1.et: Rank 1 .* cycle.*node 1 -> node 3 -> node 2 -> node 1/);
  });
});

describe("groups", () => {
  test('the file wins over "0" as all ranks, and "1.0" is "1"', () => {
    const ranks = ["0", "0.0", "1.0", 1].map((pg_name) => [collective(1, { pg_name, comm_type: 2 }), collective(2)]);
    const schedule = trace(ranks, groupFile({ 0: [0, 1], 1: { ranks: [3, 2] } })).replay({ defaultGroup: ["all"] });
    expect([0, 1, 2, 3].map((rank) => groupOf(schedule, rank).name)).toEqual(["0", "0", "1", "1"]);
    expect(groupOf(schedule, 2).ranks).toEqual([3, 2]);
    expect(groupOf(schedule, 2, 1).ranks).toEqual([0, 1, 2, 3]);
    expect(schedule.works[0].amount[0]).toBe(2000);
  });

  test('no name, an empty one and an undefined "0" are one group of all ranks', () => {
    const { communicators } = trace([undefined, "", "0"].map((pg_name) => [collective(1, { pg_name })])).replay();
    expect(communicators).toEqual([[{ name: "all ranks", ranks: [0, 1, 2] }]]);
  });

  test("each rank's metadata node defines its own groups", () => {
    const ranks = [0, 1, 2, 3].map((rank) => [
      collective(1, { pg_name: "tp" }),
      collective(2, { pg_name: "w" }),
      metadata([
        { pg_name: "w", ranks: [], group_size: 4 },
        { pg_name: "tp", ranks: rank < 2 ? [0, 1] : [2, 3] },
      ]),
    ]);
    const schedule = trace(ranks).replay();
    expect(schedule.communicators.map((groups) => groups.map(({ name }) => name))).toEqual([["w"], ["tp", "tp"]]);
    expect([groupOf(schedule, 3).ranks, groupOf(schedule, 3, 1).ranks]).toEqual([
      [2, 3],
      [0, 1, 2, 3],
    ]);
  });

  test.each([
    ['{"1": [0, 1', /not JSON/],
    ['{"1": [0, 0]}', /Group "1" holds rank 0 twice/],
    ['{"1": [0, -1]}', /Group "1" holds -1/],
    ['{"1": [0], "2": 1}', /Group "2" must be a list/],
  ])("the group file %s is refused", (text, reason) => {
    expect(() => trace([[]], { "comm_group.json": text })).toThrow(reason);
  });

  test("other JSON is refused if it was asked for, and passed over if it only lies there", () => {
    const folder = saveTrace([[]], { "job.json": '{"model": "gpt"}' });
    expect(read(folder).warnings).toEqual([expect.stringContaining("not used")]);
    expect(() => read(folder, join(folder, "job.json"))).toThrow(/maps names to lists/);
  });
});

describe("a trace that cannot be replayed is still read", () => {
  const named = [collective(1, { pg_name: "7" })];
  test.each([
    ["a gap", [[], undefined, []], {}, /job.1.et: The file of rank 1 is missing/],
    ["a group's rank", [[]], groupFile({ 1: [0, 1] }), /job.1.et: .*missing, though group "1" holds rank 1/],
    ["PyTorch's world", [[metadata([{ pg_name: "0", ranks: [], group_size: 8 }])]], {}, /rank 1 is missing/],
    [
      "groups cut short",
      [[{ type: 1, inputs: `['[{"pg_name": "0", "ranks": [], "group_size": 2}, {"pg_...']` }]],
      {},
      /rank 1 is missing/,
    ],
    [
      "unread groups",
      [[{ type: 1, inputs: `['[{"pg_name": "0", "ra` }, collective(1)]],
      {},
      /cannot be read. Set "defaultGroup"/,
    ],
    ["an unknown node", [[{ type: 42 }]], {}, /unknown type 42/],
    ["an untimed load", [[{ type: 2, tensor_size: 8 }]], {}, /Set "memoryRate"/],
    ["a peer", [[send(1, 2)], []], {}, /node 1 has rank 2 as its comm_dst, but .*job.2.et is missing/],
    ["no peer", [[send(1)]], {}, /node 1 is a send with no comm_dst/],
    ["no source", [[receive(1)]], {}, /receive with no comm_src/],
    ["a negative peer", [[receive(1, -1)]], {}, /-1, which is not a rank/],
    ["a negative size", [[send(1, 0, { comm_size: -5 })]], {}, /comm_size of -5/],
    ["no size", [[collective(1, { comm_size: undefined })]], {}, /no comm_size/],
    ["no type", [[collective(1, { comm_type: undefined })]], {}, /no comm_type/],
    ["an unknown type", [[collective(1, { comm_type: 10 })]], {}, /unknown comm_type 10/],
    ["no group file", [named], {}, /names group "7", which is not defined/],
    ["an unknown group", [named], groupFile({ 1: [0] }), /comm_group.json does not define/],
    ["another's group", [[], named], groupFile({ 7: [0] }), /job.1.et: .*group "7", but rank 1 is not in/],
  ])("%s", (_, ranks, others, reason) => {
    const { facts, replay } = trace(ranks, others);
    expect(facts.cannotReplay).toMatch(reason);
    expect(replay).toThrow(reason);
  });

  test("amounts past the limits, and another number of ranks", () => {
    expect(() => workOf([compute(1, { us: 1e15 })])).toThrow(/duration of node 1 is past the limit/);
    expect(() => workOf([send(1, 1, { comm_size: 1e15 })], { elementBytes: 2 })).toThrow(/size of node 1 is past/);
    expect(() => trace([[], []]).schedule(3, {})).toThrow(/2 ranks, so it cannot run on 3/);
  });

  test("a lone rank with collectives is pointed out", () => {
    expect(trace([[collective(1)]]).warnings).toEqual([expect.stringContaining("Only rank 0 has a file")]);
  });
});
