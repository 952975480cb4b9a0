import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { inspectFile } from "../../src/formats/inspect.js";
import { readTopologyFile } from "../../src/formats/topology-file.js";
import { simulate } from "../support/simulate.js";

const root = fileURLToPath(new URL("../../../shared/samples", import.meta.url));
const rows = existsSync(root) ? readFileSync(join(root, "SOURCES.tsv"), "utf8").split("\n") : [];
const samples = rows.filter((row) => row.startsWith("simai-topology/")).map((row) => [row.split("\t")[0], row]);

describe.skipIf(!existsSync(root))("SimAI topologies", () => {
  test.each(samples)("%s has its listed facts, and carries a permutation", (file, row) => {
    const stated = (key) => Number(new RegExp(` ${key}=(\\d+)`).exec(row)[1]);
    expect(inspectFile(join(root, file), expect.unreachable).facts).toMatchObject({
      format: "simai-topology",
      hosts: stated("GPUs"),
      switches: stated("NVSwitches") + stated("switches"),
      links: stated("links"),
    });
    const { topology } = readTopologyFile(join(root, file), expect.unreachable);
    for (const kind of ["roce", "ultra-ethernet"]) {
      const { summary } = simulate({ topology, fabric: { kind }, workload: { kind: "permutation", size: "200KB" } });
      expect(summary.status).toBe("complete");
    }
  });
});
