import { expect, test } from "vitest";
import { explained, star } from "./support.js";

test("a link whose first stall outlasts the run is not said to have stalled before the run began", () => {
  const workload = { kind: "incast", size: "1MB" };
  const { texts } = explained({ topology: star(300), fabric: "infiniband", workload, stop: "30us" });
  expect(texts["back-pressure"]).toContain("was out of credit for");
  expect(texts["back-pressure"]).not.toMatch(/at -\d/);
});
