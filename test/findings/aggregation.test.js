import { expect, test } from "vitest";
import { explained, range, star } from "./support.js";

test("the share of additions that switches did counts each job by its additions", () => {
  const job = (name, hosts, server) => ({ name, hosts, workload: { kind: "parameter-server", server, size: "20KB" } });
  const jobs = [job("five", range(5), 7), job("two", [5, 6], 8)];
  const { summary, texts } = explained({ topology: star(9), aggregation: { kind: "selective-atp", slots: 256 }, jobs });
  expect(summary.jobs.map(({ aggregation }) => aggregation.summedInSwitches)).toEqual([1, 0]);
  // A fragment of the first job takes 4 additions, and one of the second takes 1.
  expect(texts.aggregation).toContain("switches did 80% of the additions");
});
