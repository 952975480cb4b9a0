import type * as z from "zod/mini";
import { SettingError, type SettingPath } from "../../settings/errors.js";
import { LIMITS } from "../../settings/limits.js";
import {
  flag,
  integer,
  list,
  optional,
  type Quantity,
  quantity,
  section,
  time,
  toPs,
  value,
  withDefault,
  within,
} from "../../settings/schema.js";
import { formatRate, PS_PER_US, parseRateBps, splitQuantity } from "../../settings/units.js";
import type { Fault } from "../../topology/faults.js";
import type { Wiring } from "../../topology/wiring.js";
import { isLinkName, type LinkName, portsOfLink } from "../plans/port-names.js";
import { HostNames } from "../traffic/host-names.js";

function slowedBps(setting: Quantity, ownBps: number): number {
  const share = splitQuantity(String(setting));
  return share?.unit === "%"
    ? Math.round((share.amount * ownBps) / 100)
    : (parseRateBps(String(setting)) ?? Number.NaN);
}

function probabilityOf(setting: unknown): number | undefined {
  if (typeof setting !== "string") return typeof setting === "number" ? setting : undefined;
  const share = splitQuantity(setting);
  return share?.unit === "%" ? share.amount / 100 : undefined;
}

const faultSchema = section({
  at: withDefault(time(), "0us", "When it begins"),
  link: optional(
    value<LinkName>(
      "[a, b] for the cables between two nodes, or [a, b, n] for one of them",
      { type: "array" },
      isLinkName,
    ),
    "Where; without it, loss applies to every link",
  ),
  rate: optional(
    quantity(
      "a rate with a unit such as 25Gbps, or a share of the link's own such as 25%",
      (text) => slowedBps(text, LIMITS.maxRateBps) >= LIMITS.minRateBps,
    ),
    "The link slows to this",
  ),
  down: optional(flag(), "The link goes down; false brings it back"),
  loss: optional(
    value<Quantity>(
      "a probability from 0 to 1, or a percentage such as 0.1%",
      { type: ["number", "string"] },
      (input) => within(probabilityOf(input), 0, 1),
    ),
    "Probability that the link loses a packet",
  ),
  oneWay: optional(flag(), "Only from a to b"),
  for: optional(time(1), "It is undone after this time"),
  every: optional(time(PS_PER_US), "It begins again this long after each beginning"),
  count: optional(integer(1, Number.MAX_SAFE_INTEGER), "How many times in all; without it, for ever"),
});

export const faultsSchema = list(faultSchema, "a list of { at, link } with rate, down or loss", LIMITS.faults);

export type FaultSettings = z.output<typeof faultSchema>;

export function planFaults(faults: readonly FaultSettings[], wiring: Wiring): Fault[] {
  const names = new HostNames(wiring.topology);
  const psOrNever = (setting?: string | number) => (setting === undefined ? Number.POSITIVE_INFINITY : toPs(setting));
  return faults.flatMap((fault, index): Fault[] => {
    const path = ["faults", index];
    checkKeys(fault, path);
    const common = {
      atPs: toPs(fault.at),
      forPs: psOrNever(fault.for),
      everyPs: psOrNever(fault.every),
      count: fault.count ?? (fault.every === undefined ? 1 : Number.POSITIVE_INFINITY),
      down: fault.down,
      loss: probabilityOf(fault.loss),
    };
    if (fault.link === undefined) return [{ ...common, ports: undefined }];
    return portsOfLink(fault.link, wiring, names, [...path, "link"]).map((port) => {
      const ownBps = wiring.rateBps[port];
      const rateBps = fault.rate === undefined ? undefined : slowedBps(fault.rate, ownBps);
      if (rateBps !== undefined && (rateBps > ownBps || rateBps < LIMITS.minRateBps)) {
        const range = `from ${formatRate(LIMITS.minRateBps)} to the link's own, ${formatRate(ownBps)}`;
        throw new SettingError([...path, "rate"], `${fault.rate} is not allowed. Expected a rate ${range}.`);
      }
      return { ...common, ports: fault.oneWay ? [port] : [port, wiring.peerOf[port]], rateBps };
    });
  });
}

function checkKeys(fault: FaultSettings, path: SettingPath): void {
  const has = (key: keyof FaultSettings) => fault[key] !== undefined;
  if (!has("rate") && !has("down") && !has("loss")) {
    throw new SettingError(path, "does nothing. Expected rate, down: true or loss.");
  }
  const needs = { rate: "link", down: "link", oneWay: "link", every: "for", count: "every" } as const;
  for (const [key, needed] of Object.entries(needs)) {
    if (has(key as keyof typeof needs) && !has(needed)) {
      throw new SettingError([...path, key], `needs the key "${needed}" beside it.`);
    }
  }
  if (fault.every !== undefined && fault.for !== undefined && toPs(fault.every) <= toPs(fault.for)) {
    const problem = `${fault.every} is not allowed. Expected more than the ${fault.for} for which the fault lasts.`;
    throw new SettingError([...path, "every"], problem);
  }
}
