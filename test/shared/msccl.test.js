import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { inspectFile } from "../../src/formats/inspect.js";

const samples = fileURLToPath(new URL("../../../shared/samples", import.meta.url));
const sources = existsSync(samples) ? readFileSync(join(samples, "SOURCES.tsv"), "utf8") : "";
const rows = [...sources.matchAll(/^(msccl\/\S+)(?:\t[^\t]*){4}\t([^\t\n]*)/gm)].map((row) => row.slice(1));

describe.skipIf(!existsSync(samples))("public MSCCL files", () => {
  test.each(rows)("%s", (file, stated) => {
    const listed = Object.fromEntries(stated.split("; ").map((fact) => fact.split(/ ?= ?/)));
    const types = [...listed.steps.matchAll(/([a-z]+) (\d+)/g)].map(([, type, count]) => [type, +count]);
    const { facts } = inspectFile(join(samples, file), expect.fail);
    expect(facts).toMatchObject({
      format: "msccl",
      ranks: +listed.ngpus,
      sends: +listed.messages,
      sendBytes: Number.parseInt(listed["bytes on the wire"], 10) * facts.sizeBytes,
      collective: listed.coll,
      protocol: listed.proto,
      channels: +listed.nchannels,
      chunks: +listed.nchunksperloop,
      chunksSent: +listed["chunks sent"],
      threadBlocks: +listed["thread blocks"],
      steps: Number.parseInt(listed.steps, 10),
      stepTypes: Object.fromEntries(types),
      dependentSteps: +listed["steps with a dependency"],
    });
  });
});
