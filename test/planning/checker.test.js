import { expect, test } from "vitest";
import { checkSchedule, twoTierBound } from "../support/schedule-checker.js";
import { leafSpine } from "./support.js";

const row = (src, dst, spine) => {
  const path = [src, "leaf0", spine, "leaf1", dst];
  return { start_slot: 0, slots: 2, src, dst, bytes: 15, path };
};
const ROWS = [row("host0", "host2", "spine0"), row("host1", "host3", "spine1")];
const check = (change, topology = leafSpine(2, 2, 2)) =>
  checkSchedule(topology, [ROWS[0], { ...ROWS[1], ...change }], ROWS, 10).join("; ");
const SHARED = row("host1", "host3", "spine0");

test("a link may be shared in different slots, or by parallel cables", () => {
  expect(check({})).toBe("");
  expect(check({ ...SHARED, start_slot: 2 })).toBe("");
  expect(check(SHARED, leafSpine(2, 2, 2, 2))).toBe("");
});

test.each([
  [{ ...SHARED, start_slot: 1 }, "leaf0 > spine0 is used 2 times in slot 1"],
  [{ bytes: 14 }, "host1 to host3: 1 bytes too few"],
  [{ bytes: 16 }, "host1 to host3: 1 bytes too many"],
  [{ slots: 1 }, "do not fit"],
  [{ slots: 3 }, "do not fit"],
  [{ start_slot: 0.5 }, "bad slots"],
  [{ path: ["host1", "leaf0", "leaf1", "host3"] }, "there is no link leaf0 > leaf1"],
  [{ path: ["host1", "leaf0", "spine1", "leaf1"] }, "does not join"],
  [{ path: ["host1", "leaf0", "host0", "leaf0", "spine1", "leaf1", "host3"] }, "through a host"],
])("the checker refuses %j", (change, fault) => {
  expect(check(change)).toContain(fault);
});

test("the two-tier bound is a host's units or a leaf's over its uplinks", () => {
  expect([1, 2].map((spines) => twoTierBound(leafSpine(2, 2, spines), ROWS, 10))).toEqual([4, 2]);
});
