import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { readChakra } from "../../src/formats/chakra/trace.js";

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
});
