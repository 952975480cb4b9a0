import { expect, test } from "vitest";
import { sweepSummary } from "../../src/studies/sweep-report/text.js";
import { failedRun, settlingRun, sweepOf, sweepRun } from "../pages/support.js";

const summaryOf = (runs) => sweepSummary(sweepOf(["scheme"], runs), 0);

test("only a combination whose runs are all complete has means", () => {
  const text = summaryOf([
    ...[sweepRun(["whole"], 1, 2), sweepRun(["whole"], 2, 4)],
    ...[sweepRun(["stopped"], 1, 1), sweepRun(["stopped"], 2, 9, { status: "incomplete" })],
    ...[sweepRun(["broken"], 1, 1), failedRun(["broken"], 2, "ran out of memory")],
  ]);
  expect(text).toMatch(/^whole +2 +30 +30 +3 +300 /m);
  expect(text).toMatch(/^stopped +1 of 2( +-)+$/m);
  expect(text).toMatch(/^broken +1 of 2( +-)+$/m);
  expect(text).toContain("no means unless all its runs are complete");
});

test("a settling time is a lower bound if any seed never settled", () => {
  const text = summaryOf([settlingRun("calm", 1, 40, 0), settlingRun("wild", 1, 10, 0), settlingRun("wild", 2, 20, 3)]);
  expect(text).toMatch(/^calm .* 40 +0 /m);
  expect(text).toMatch(/^wild .* >15 +1.5 /m);
});
