import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { readChakra } from "../../src/formats/chakra/trace.js";
import { saveTrace } from "../formats/chakra-helpers.js";
import { simulate } from "../support/simulate.js";

const root = fileURLToPath(new URL("../../../shared/samples", import.meta.url));
const samples = (existsSync(root) ? readFileSync(join(root, "SOURCES.tsv"), "utf8").split("\n") : [])
  .filter((line) => line.startsWith("chakra/"))
  .map((line) => line.split("\t"))
  .map((columns) => [columns[0], columns[5]]);

describe.skipIf(!existsSync(root))("Chakra traces of other tools", () => {
  test.each(samples)("%s", (folder, stated) => {
    const number = (label) => Number(new RegExp(`\\b${label}(\\d+)`).exec(stated)?.[1] ?? 0);
    const launchers = number("no-comm_type ");
    const trace = readChakra(join(root, folder), () => {});
    expect(trace.ranks).toBe(number("rank_files="));
    expect(trace.facts).toMatchObject({
      nodes: number("nodes="),
      computes: number("COMP "),
      computeUs: number("sum="),
      sends: number("SEND "),
      sendBytes: number("send_bytes="),
      receives: number("RECV "),
      receiveBytes: number("recv_bytes="),
      collectives: number("COLL ") - launchers,
      launchers,
      dependencies: number("data_deps=") || number("ctrl_deps="),
      groups: number("groups="),
    });
    for (const [, kind, count, bytes] of stated.matchAll(/\b([A-Z_]+) (\d+)\/(\d+)/g)) {
      const key = kind.toLowerCase().replace(/_(.)/g, (_, letter) => letter.toUpperCase());
      expect(trace.facts).toMatchObject({ [`${key}Count`]: +count, [`${key}Bytes`]: +bytes });
    }
    const { works } = trace.schedule(trace.ranks, {});
    expect(works.reduce((sum, work) => sum + work.count, 0)).toBe(trace.facts.nodes);
  });

  test("a real PyTorch step waits for its last bucket of gradients", () => {
    const file = readFileSync(join(root, "chakra/pytorch-real-rank0/chakra.0.et.gz"));
    const trace = readChakra(saveTrace([], { "a.0.et": file, "a.1.et": file }), () => {});
    const [slow, fast] = ["10Gbps", "400Gbps"].map(
      (rate) =>
        simulate({ topology: { kind: "star", hosts: 2, rate }, workload: { kind: "trace", path: "a" }, trace }).summary,
    );
    // The bucket's 9.7 MB take 7.8 ms at 10 Gb/s. Copying the earlier buckets back hides about 1 ms of that.
    expect((slow.durationUs - fast.durationUs) / 1000).toBeCloseTo(7, 0);
    expect(slow.findings[0].kind).toBe("step");
  });
});
