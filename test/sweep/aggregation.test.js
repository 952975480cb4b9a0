import { expect, test } from "vitest";
import { workspace } from "../support/cli.js";

test("a sweep's total throughput is over the time that all tenants took, and the slowest job's over its own", () => {
  const tenant = (size, start) => ({ hosts: 2, start, workload: { kind: "parameter-server", size } });
  const here = workspace({
    "s.yaml": { topology: { kind: "star", hosts: 6 }, jobs: [tenant(100_000, "10us"), tenant(10_000, "100us")] },
  });
  expect(here.run("sweep", "s.yaml", "--vary", "aggregation=flexina", "--out", "out", "--no-report").status).toBe(0);
  const [row] = here.csv("out/sweep.csv");
  const { durationUs } = here.json(`out/${row.folder}/summary.json`).jobs[1];
  expect(row.aggregation_total_gbps).toBeCloseTo(880 / (90 + durationUs), 3);
  expect(row.aggregation_slowest_gbps).toBeCloseTo(80 / durationUs, 3);
});
