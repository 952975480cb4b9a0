import { value } from "../../settings/schema.js";
import { splitQuantity } from "../../settings/units.js";

export type HostName = number | string;

export const isHost = (input: unknown) => Number.isInteger(input) || (typeof input === "string" && input !== "");

export const host = () => value<HostName>("a host's number or name", { type: ["integer", "string"] }, isHost);

/** A count, a list, or one word or range. */
export const hostList = (expected: string) =>
  value<number | string | HostName[]>(expected, { type: ["integer", "string", "array"] }, (input) => {
    if (Array.isArray(input)) return input.length > 0 && input.every(isHost);
    return typeof input === "string" ? /\D/.test(input) : Number.isInteger(input) && (input as number) > 0;
  });

/** `0.5` or `50%`. */
export function toShare(setting: string | number): number | undefined {
  const share = splitQuantity(String(setting));
  if (share?.unit === "%") return share.amount / 100;
  return share?.unit === "" ? share.amount : undefined;
}
