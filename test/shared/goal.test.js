import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { inspectFile } from "../../src/formats/inspect.js";

const samples = fileURLToPath(new URL("../../../shared/samples", import.meta.url));
const sources = existsSync(samples) ? readFileSync(join(samples, "SOURCES.tsv"), "utf8") : "";
const rows = [...sources.matchAll(/^(goal\/\S+)(?:\t[^\t]*){4}\t([^\t\n]*)/gm)].map((row) => row.slice(1));

describe.skipIf(!existsSync(samples))("public GOAL files", () => {
  test.each(rows)("%s", (file, stated) => {
    const count = (name) => Number(new RegExp(`\\b${name}[ =](\\d+)`).exec(stated)?.[1] ?? 0);
    expect(inspectFile(join(samples, file), expect.fail).facts).toEqual({
      format: "goal",
      ranks: count("num_ranks"),
      sends: count("send"),
      sendBytes: count("send_bytes"),
      collectives: 0,
      receives: count("recv"),
      receiveBytes: count("recv_bytes"),
      computes: count("calc"),
      computeNs: count("calc_sum"),
      requires: count("requires"),
      irequires: count("irequires"),
      rankBlocks: count("rank blocks"),
      activeRanks: count("non-empty"),
      untagged: count("untagged"),
      duplicateLabels: count("duplicate labels"),
      unmatchedSends: count("unmatched sends"),
      unmatchedReceives: count("unmatched recvs"),
      sizeMismatches: count("sizes differ"),
    });
  });
});
