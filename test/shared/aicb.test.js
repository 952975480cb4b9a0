import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { looksLikeAicb, parseAicb } from "../../src/formats/aicb/trace.js";
import { isCollective } from "../../src/workloads/ranks/schedule.js";

const root = fileURLToPath(new URL("../../../shared/samples", import.meta.url));
const PHASES = { fwd: "forward", ig: "inputGradient", wg: "weightGradient" };
const listed = existsSync(root) ? readFileSync(join(root, "SOURCES.tsv"), "utf8").split("\n") : [];
const samples = listed.filter((line) => line.startsWith("aicb/")).map((line) => [line.split("\t")[0], line]);

describe.skipIf(!existsSync(root))("AICB samples", () => {
  test.each(samples)("%s", (file, stated) => {
    const text = readFileSync(join(root, file), "utf8");
    expect(looksLikeAicb(text)).toBe(true);
    const trace = parseAicb(file, text, expect.fail);
    expect(trace.facts.dialect).toBe("simai");

    const computeNs = /compute ns fwd\/ig\/wg=([\d/]+)/.exec(stated)[1].split("/");
    const perRank = Object.fromEntries(
      Object.values(PHASES).map((phase, at) => [`${phase}.computeNs`, +computeNs[at]]),
    );
    let collectives = 0;
    for (const [, phase, word, count, bytes] of stated.matchAll(/(fwd|ig|wg):(\w+) (\d+)\/(\d+)/g)) {
      perRank[`${PHASES[phase]}.${word}.count`] = +count;
      perRank[`${PHASES[phase]}.${word}.bytes`] = +bytes;
      collectives += +count;
    }
    expect(trace.facts).toMatchObject({ ...perRank, collectivesPerRank: collectives });
    expect(trace.facts.rows).toBe(+/rows present=(\d+)/.exec(stated)[1]);

    const gpus = /all_gpus: (\d+)/.exec(stated)?.[1];
    expect(trace.ranks).toBe(gpus && +gpus);
    if (gpus) expect(trace.facts.collectives).toBe(collectives * gpus);
    const { works } = trace.schedule(trace.ranks ?? 64, {});
    for (const work of new Set(works)) expect(work.kind.filter(isCollective)).toHaveLength(collectives);
  });
});
