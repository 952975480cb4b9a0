/** One field of a file as a checked number. `what` names the field in the message. */

import { type InputError, quote } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import {
  formatBytes,
  formatCount,
  formatRate,
  formatTime,
  POINT_OR_THOUSANDS,
  parseBytes,
  parseRateBps,
  parseShare,
  parseTimePs,
} from "../../base/settings/units.js";
import type { Place } from "./place.js";

export const MAX_NODES = LIMITS.hosts + LIMITS.switches;

const PLAIN_NUMBER = /^\+?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;

/** A number of zero or more, without a unit. */
export function isNumber(text: string): boolean {
  return PLAIN_NUMBER.test(text);
}

export function badValue(place: Place, what: string, text: string, allowed: string): InputError {
  return place.error(`${what} is ${text === "" ? "empty" : quote(text)}, but must be ${allowed}.`);
}

/** NaN for what is not a number of zero or more. */
export function numberIn(place: Place, text: string): number {
  const plain = place.numerals.plain(text);
  return isNumber(plain) ? Number(plain) : Number.NaN;
}

export function readWhole(place: Place, what: string, text: string, min: number, max: number): number {
  const value = numberIn(place, text);
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw badValue(place, what, text, `a whole number from ${formatCount(min)} to ${formatCount(max)}`);
}

export function readHost(place: Place, what: string, text: string): number {
  return readWhole(place, what, text, 0, MAX_NODES - 1);
}

/** `unit` applies to a bare number. */
export function readBytes(place: Place, what: string, text: string, unit = "B"): number {
  const plain = place.numerals.plain(text);
  const isBare = isNumber(plain);
  const inBytes = isBare && unit === "B";
  if (inBytes && POINT_OR_THOUSANDS.test(text)) {
    throw place.error(
      `${what} is ${quote(text)}. Write ${Number(text)} or ${text.replace(".", "")}, whichever is meant.`,
    );
  }
  const bytes = inBytes ? Number(plain) : parseBytes(isBare ? plain + unit : plain);
  if (bytes !== undefined && Number.isInteger(bytes) && bytes <= LIMITS.flowBytes) return bytes;
  const allowed = `whole bytes or a size such as 64KB or 1.5MiB, up to ${formatBytes(LIMITS.flowBytes)}`;
  throw badValue(place, what, text, allowed);
}

function withUnit(place: Place, text: string, unit: string): string {
  const plain = place.numerals.plain(text);
  return isNumber(plain) ? plain + unit : plain;
}

/** `unit` applies to a bare number. If it is empty, only zero may be bare. */
export function readTimePs(place: Place, what: string, text: string, unit: string, maxPs: number): number {
  const timePs = parseTimePs(withUnit(place, text, unit));
  if (timePs !== undefined && timePs <= maxPs) return timePs;
  const form = unit === "" ? "with a unit, such as 10us" : `(a bare number is in ${unit === "s" ? "seconds" : unit})`;
  throw badValue(place, what, text, `a time from 0 to ${formatTime(maxPs)} ${form}`);
}

/** `unit` applies to a bare number. */
export function readRateBps(place: Place, what: string, text: string, unit: string): number {
  const rateBps = parseRateBps(withUnit(place, text, unit));
  if (rateBps !== undefined && rateBps >= LIMITS.minRateBps && rateBps <= LIMITS.maxRateBps) return rateBps;
  const range = `from ${formatRate(LIMITS.minRateBps)} to ${formatRate(LIMITS.maxRateBps)}`;
  throw badValue(place, what, text, `a rate ${range}, such as 100Gbps (a bare number is in ${unit})`);
}

/** From 0 to 1. A percent sign is understood. */
export function readProbability(place: Place, what: string, text: string): number {
  const probability = parseShare(place.numerals.plainFraction(text));
  if (probability !== undefined && probability <= 1) return probability;
  throw badValue(place, what, text, "a probability from 0 to 1");
}

/** `count` is what the topology has up to this line. */
export function checkCount(place: Place, what: "hosts" | "switches" | "links", count: number): void {
  if (count <= LIMITS[what]) return;
  throw place.error(`This makes ${formatCount(count)} ${what}, more than the limit of ${formatCount(LIMITS[what])}.`);
}
