import { describe, expect, test } from "vitest";
import { looksLikeAicb, parseAicb } from "../../src/formats/aicb/trace.js";
import { collectiveOf, isCollective } from "../../src/workloads/ranks/schedule.js";
import { expectRefusal, fromText, save } from "./helpers.js";
import { CSV_FLOWS, NS3_FLOWS, NS3_TOPOLOGY, SIZES } from "./samples.js";

const read = (text) => fromText((path, warn) => parseAicb(path, text, warn))(text);
const fileOf = (header, ...rows) => `${header}\n${rows.length}\n${rows.join("\n")}\n`;
const transformer = (keys) => `HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 2 ${keys}`;

const ROWS = [
  "a -1 1 ALLGATHER 100 2 REDUCESCATTER 200 4 ALLREDUCE 300 0",
  "b -1 8 ALLTOALL_EP 400 16 ALLREDUCE 5000000000 32 ALLGATHER_DP_EP 0 0",
];
const MOE = fileOf(transformer("ep: 2 pp: 1 vpp: 2 ga: 1 all_gpus: 8 checkpoints: 0 pp_comm 0"), ...ROWS);

/** When each operation starts, in ns, if a collective takes 1,000 ns. */
function startsNs(text, ranks = 8) {
  const [work] = read(text).schedule(ranks, { dialect: "simai" }).works;
  const starts = new Array(work.count).fill(0);
  const found = { end: 0 };
  for (let row = 0; row < work.count; row++) {
    const collective = isCollective(work.kind[row]);
    const end = starts[row] + (collective ? 1000 : work.amount[row] / 1000);
    for (const waiter of work.waiters.subarray(work.firstWaiter[row], work.firstWaiter[row + 1])) {
      starts[waiter] = Math.max(starts[waiter], end);
    }
    if (collective) found[work.amount[row]] = [...(found[work.amount[row]] ?? []), starts[row]];
    found.end = Math.max(found.end, end);
  }
  return found;
}

/** Each collective, in order, with the group in which `rank` runs it. */
function groupsOf(trace, ranks, rank) {
  const { works, communicators } = trace.schedule(ranks, {});
  const { kind, unit } = works[rank];
  const groupIn = (communicator) => communicators[communicator].find((group) => group.ranks.includes(rank)).ranks;
  return [...kind].flatMap((op, row) => (isCollective(op) ? [`${collectiveOf(op)} ${groupIn(unit[row])}`] : []));
}

describe("facts", () => {
  test("are summed over all_gpus, and given per rank", () => {
    const { ranks, facts, warnings } = read(MOE);
    expect([ranks, warnings]).toEqual([8, []]);
    expect(facts).toMatchObject({ sends: 0, collectives: 48, rows: 2, collectiveBytesPerRank: 5_000_001_000 });
    expect(facts).toMatchObject({ "forward.computeNs": 9, "inputGradient.ALLREDUCE.bytes": 5e9 });
  });

  test("say what they count where the header has no all_gpus", () => {
    expect(read(fileOf(transformer(""), ...ROWS))).toMatchObject({
      ranks: undefined,
      facts: { collectives: 12, countedFor: "one tensor-parallel group of 2 ranks" },
    });
    expect(read(fileOf("MICRO", ...ROWS)).facts).toMatchObject({ collectives: 6, countedFor: "one rank" });
  });

  test("other formats are not taken for it, even under the title Data", () => {
    for (const text of ["", CSV_FLOWS, NS3_FLOWS, NS3_TOPOLOGY, SIZES]) {
      expect([looksLikeAicb(text), looksLikeAicb(`Data\n${text}`)]).toEqual([false, false]);
    }
  });
});

describe("groups", () => {
  test("follow the column and the suffix", () => {
    expect(groupsOf(read(MOE), 8, 5)).toEqual([
      "all-gather 4,5",
      "all-to-all 5,7",
      "all-reduce 4,5",
      "all-gather 1,5",
      "reduce-scatter 4,5",
      "all-reduce 1,3,5,7",
    ]);
  });

  test("stay inside a pipeline stage, whose ranks share one work", () => {
    const trace = read(fileOf(transformer("ep: 2 pp: 2 all_gpus: 16 pp_comm: 4096.0"), ...ROWS));
    expect(groupsOf(trace, 16, 9).at(-1)).toBe("all-reduce 9,11,13,15");
    expect(new Set(trace.schedule(16, {}).works).size).toBe(2);
    expect(trace.warnings).toEqual([]);
  });

  test("of experts are consecutive ranks where ep exceeds the replicas", () => {
    const trace = read(fileOf(transformer("expert_parallel_npu_group: 4 mode: 1"), ...ROWS));
    expect(groupsOf(trace, 4, 1)[1]).toBe("all-to-all 0,1,2,3");
    expect(trace.warnings).toEqual([expect.stringContaining("consecutive")]);
  });

  test("hold all ranks under a policy that is not hybrid", () => {
    expect(groupsOf(read(fileOf("DATA", ROWS[0])), 3, 0)).toEqual(["all-reduce 0,1,2"]);
    const rows = [`${ROWS[0]} DATA`, `${ROWS[0]} HYBRID_DATA_MODEL`];
    const groups = groupsOf(read(fileOf("HYBRID_CUSTOMIZED model_parallel_NPU_group: 2", ...rows)), 4, 0);
    expect(groups.slice(-2)).toEqual(["all-reduce 0,2", "all-reduce 0,1,2,3"]);
  });

  test("of replicas are consecutive ranks under HYBRID_MODEL_DATA", () => {
    const trace = read(fileOf("HYBRID_MODEL_DATA model_parallel_NPU_group: 2", ROWS[0]));
    expect(groupsOf(trace, 6, 1)).toEqual(["all-gather 1,4", "all-reduce 0,1,2"]);
  });

  test("need a size where replicas exchange gradients", () => {
    expectRefusal(() => read(fileOf("HYBRID_DATA_MODEL", ROWS[0])).schedule(8, {}), 1, /Add model_parallel_NPU_group/);
    const forwardOnly = read(fileOf("HYBRID_DATA_MODEL", "a -1 1 ALLREDUCE 100 0 NONE 0 0 NONE 0 0"));
    expect(groupsOf(forwardOnly, 3, 0)).toEqual(["all-reduce 0,1,2"]);
  });

  test("that do not fit the job are refused", () => {
    expectRefusal(() => read(MOE).schedule(7, {}), 1, /multiple of 2 ranks .* has 7/);
    expectRefusal(() => read(MOE.replace("ep: 2", "ep: 3")).schedule(8, {}), 1, /ep is 3/);
  });
});

describe("sizes", () => {
  const row = (word, name = "layer") => `${name} -1 0 ${word} 1000 0 NONE 0 0 NONE 0 0`;
  const bytesOf = (text, options = {}) => read(text).schedule(8, options).works[0].amount[0];
  const either = transformer("checkpoints: 0 checkpoint_initiates: 0");

  test.each([
    ["MODEL", 8000],
    ["MODEL all_gpus: 8", 8000],
    ["DISTRIBUTED_INFERENCE", 8000],
    ["HYBRID_DLRM 0", 8000],
    ["HYBRID_TRANSFORMER model_parallel_NPU_group: 4", 4000],
    ["HYBRID_MODEL_DATA model_parallel_NPU_group: 2", 2000],
    ["HYBRID_TRANSFORMER model_parallel_NPU_group: 4 ep: 1", 1000],
    [transformer("all_gpus: 8"), 1000],
  ])("under %s an all-gather of 1,000 bytes gathers %i, and other sizes are as written", (header, bytes) => {
    const words = ["ALLGATHER", "ALLREDUCE", "REDUCESCATTER", "ALLTOALL"];
    expect(words.map((word) => bytesOf(fileOf(header, row(word))))).toEqual([bytes, 1000, 1000, 1000]);
  });

  test("AICB's names and collectives show its files", () => {
    expect(bytesOf(fileOf("MICRO", row("ALLGATHER", "micro_test")))).toBe(1000);
    expect(bytesOf(fileOf(either, row("ALLGATHER"), row("BROADCAST")))).toBe(1000);
  });

  test.each([
    ["MICRO", 8000],
    [either, 2000],
  ])("under %s an all-gather needs the dialect", (header, gathered) => {
    const text = fileOf(header, row("ALLGATHER"));
    expectRefusal(() => bytesOf(text), 3, /dialect: simai or dialect: astra-sim/);
    expect(["simai", "astra-sim"].map((dialect) => bytesOf(text, { dialect }))).toEqual([1000, gathered]);
    expect(bytesOf(fileOf(header, row("REDUCESCATTER")))).toBe(1000);
  });

  test("the dialect is not needed for a group of one rank", () => {
    expect(bytesOf(fileOf(either.replace(": 2", ": 1"), row("ALLGATHER")))).toBe(1000);
  });
});

describe("order", () => {
  const rows = [
    "a -1 1 ALLGATHER 10 2 ALLREDUCE 20 4 ALLREDUCE 30 0",
    "b -1 8 ALLGATHER 40 16 ALLREDUCE 50 32 ALLREDUCE 60 0",
  ];

  test.each([
    [
      "HYBRID_TRANSFORMER model_parallel_NPU_group: 2",
      { 10: [1], 40: [1009], 50: [2025], 60: [3057], 20: [3059], 30: [4063], end: 5063 },
    ],
    [
      "HYBRID_DATA_MODEL model_parallel_NPU_group: 2",
      { 10: [1], 40: [1009], 50: [2025], 60: [2057], 30: [3057], end: 4057 },
    ],
    ["MODEL", { 10: [1], 40: [1009], 50: [2025], end: 3031 }],
    ["DATA", { 60: [41], 30: [1041], end: 2041 }],
    ["HYBRID_DLRM 0", { 10: [1], 60: [1041], 20: [1057], 30: [2041], end: 3041 }],
    ["DISTRIBUTED_INFERENCE", { 10: [1], 40: [1009], end: 2009 }],
    ["MICRO", { 10: [1], 20: [1003], 30: [2007], 40: [3015], 50: [4031], 60: [5063], end: 6063 }],
  ])("under %s", (policy, expected) => {
    expect(startsNs(fileOf(policy, ...rows))).toEqual(expected);
  });

  test("rows from a checkpoint run forward again", () => {
    const text = fileOf(transformer("checkpoints: 1 0 checkpoint_initiates: 1 1"), ...rows);
    expect(startsNs(text)).toMatchObject({ 10: [1, 2010], 40: [1009], 50: [3026] });
  });

  test("the update time follows each collective", () => {
    expect(startsNs(fileOf("MICRO", "a -1 0 NONE 0 0 ALLREDUCE 1 0 ALLREDUCE 2 7")).end).toBe(2014);
  });

  test("what is not simulated is warned of", () => {
    expect(read(fileOf("DATA", ...rows)).warnings).toEqual([
      "3: DATA does not issue this forward collective, nor 3 more.",
    ]);
    expect(read(MOE.replace("ep: 2", "cluster_id: 7 ep: 2")).warnings[0]).toMatch(/"cluster_id" is ignored/);
    expect(read(fileOf("MICRO model_parallel_NPU_group: 2", ...rows)).warnings[0]).toMatch(/does not divide ranks/);
    const header = "HYBRID_TRANSFORMER checkpoints: 1 0 checkpoint_initiates: 1 1";
    expect(read(fileOf(header, ...rows)).warnings[0]).toMatch(/does not use checkpoints/);
  });
});

test.each([
  ["no rows", MOE.split("\n")[0], 1, /ends before its row count/],
  ["a missing row", MOE.replace("\n2\n", "\n3\n"), 4, /row count of 3, but the file ends after 2/],
  ["a surplus row", MOE.replace("\n2\n", "\n1\n"), 4, /row count of 1, but more follows/],
  ["half a row", MOE.slice(0, -10), 4, /12 fields .* has 10. The file may be cut short/],
  ["no count", MOE.replace("\n2\n", "\n"), 2, /the row count/],
  ["an unknown policy", MOE.replace("BCKWD", "BACKWD"), 1, /Did you mean "HYBRID_TRANSFORMER_FWD_IN_BCKWD"/],
  ["a policy like no other", fileOf("ZERO3", ROWS[0]), 1, /Unknown policy "ZERO3".* DATA, MODEL, MICRO/],
  ["such a policy under a title", `My step\n\n${fileOf("DATA_CUSTOM", ROWS[0])}`, 3, /Unknown policy "DATA_CUSTOM"/],
  ["a policy of two words", fileOf("DATA PARALLEL", ROWS[0]), 1, /Unknown key "PARALLEL"/],
  ["no policy", `1\n${ROWS[0]}\n`, 1, /Expected a first line that begins with HYBRID/],
  ["a misspelt key", MOE.replace("all_gpus", "all_gpu"), 1, /Did you mean "all_gpus"/],
  ["stages under a policy without any", fileOf("DATA pp: 2", ROWS[0]), 1, /DATA has no pipeline/],
  ["too many passes", fileOf(transformer("pp: 1000 ga: 1000 vpp: 1000"), ROWS[0]), 1, /limit of 2,000,000 rows/],
  ["an unknown collective", MOE.replace("ALLGATHER", "ALL_GATHER"), 3, /Did you mean "ALLGATHER"/],
  ["a negative size", MOE.replace(" 100 ", " -100 "), 3, /forward size is "-100"/],
  ["a key without a value", MOE.replace("ep: 2", "ep:"), 1, /ep needs one value/],
  ["a checkpoint beyond the rows", MOE.replace("checkpoints: 0", "checkpoints: 1 2"), 1, /names row 2/],
  ["nothing to recompute from", MOE.replace("checkpoints: 0", "checkpoint_initiates: 1 1"), 1, /no checkpoint/],
])("a file with %s is refused", (_, text, line, reason) => {
  expect(looksLikeAicb(text)).toBe(true);
  expectRefusal(() => parseAicb(save(text), text, () => {}), line, reason);
});

test("refuses checkpoints that would repeat more than a million rows", () => {
  const rows = Array.from({ length: 1500 }, (_, row) => row);
  const header = transformer(`checkpoints: 1 0 checkpoint_initiates: 1500 ${rows.join(" ")}`);
  expectRefusal(() => read(fileOf(header, ...rows.map(() => ROWS[0]))), 1, /1,124,250 rows run again/);
});
