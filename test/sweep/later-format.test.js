import { expect, test } from "vitest";
import { INCAST, study } from "./support.js";

test("a folder that a later release wrote is refused, and left as it was", () => {
  const space = study(INCAST);
  space.sweep("--no-report");
  const receipt = space.json("out/runs/seed-1/sweep-run.json");
  expect(receipt.formatVersion).toBe(1);
  for (const file of ["out/slurm/1/state/job.json", "out/runs/seed-1/sweep-run.json"]) {
    space.write(file, { formatVersion: 2 });
    const before = space.tree("out");
    // Not even the tables are replaced, by a sweep that has other runs.
    const { status, stderr } = space.attempt("--vary", "seed=7");
    expect(stderr).toContain(`${file}: This has formatVersion 2, and needs a later fabricsim.`);
    expect(status).toBe(2);
    expect(space.tree("out")).toEqual(before);
  }
});
