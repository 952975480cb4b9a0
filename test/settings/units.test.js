import fc from "fast-check";
import { expect, test } from "vitest";
import { param } from "../../src/base/settings/parameters.js";
import {
  formatBytes,
  formatRate,
  formatTime,
  parseBytes,
  parseRateBps,
  parseTimePs,
} from "../../src/base/settings/units.js";

test("quantities read as people write them", () => {
  expect(["1.5us", "1.5 µs", "0.0015MS", "1.5e3ns", "0"].map(parseTimePs)).toEqual([1.5e6, 1.5e6, 1.5e6, 1.5e6, 0]);
  expect(["400Gbps", "400 Gb/s", "400gbps", "400Gbit/s", "50GB/s", ".4Tbps"].map(parseRateBps)).toEqual(
    Array(6).fill(4e11),
  );
  expect(["64MiB", "8 MB", "8mb", "4096", "1e6", "1.5kB"].map(parseBytes)).toEqual([
    2 ** 26,
    8e6,
    8e6,
    4096,
    1e6,
    1500,
  ]);
});

test("what could mean two things is not read", () => {
  for (const text of ["5", "-1us", "1,5us", "1 m", ""]) expect(parseTimePs(text)).toBeUndefined();
  for (const text of ["100", "100G", "100GBPS", "100GB"]) expect(parseRateBps(text)).toBeUndefined();
  for (const text of ["8Mb", "8M", "1.5", "1,000", "1e999"]) expect(parseBytes(text)).toBeUndefined();
});

test("a formatted quantity reads back exactly", () => {
  const amount = fc.tuple(fc.nat(999_999), fc.nat(9)).map(([digits, zeros]) => digits * 10 ** zeros);
  const check = (value) => {
    expect([parseTimePs(formatTime(value)), parseRateBps(formatRate(value)), parseBytes(formatBytes(value))]).toEqual([
      value,
      value,
      value,
    ]);
  };
  fc.assert(fc.property(amount, check), { seed: 8, numRuns: 500 });
});

test("relative quantities follow the path", () => {
  const path = { lineRateBps: 400e9, baseRttPs: 20e6, bdpBytes: 1e6 };
  const times = ["3us", "0.5rtt", "max(50us, 2rtt)", "max(5us, 2 RTT)"].map((text) =>
    param.time("1us", "").resolve(text, path),
  );
  expect(times).toEqual([3e6, 10e6, 50e6, 40e6]);
  expect(param.rate("1%", "").resolve("0.5%", path)).toBe(2e9);
  expect(["1.5bdp", "unlimited"].map((text) => param.bytes("1bdp", "").resolve(text, path))).toEqual([1.5e6, Infinity]);
});
