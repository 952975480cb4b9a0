import { value } from "../base/settings/schema.js";

export type HostName = number | string;

export const isHost = (input: unknown) => Number.isInteger(input) || (typeof input === "string" && input !== "");

export const host = () => value<HostName>("a host's number or name", { type: ["integer", "string"] }, isHost);

/** A count, a list, or one word or range. */
export const hostList = (expected: string) =>
  value<number | string | HostName[]>(expected, { type: ["integer", "string", "array"] }, (input) => {
    if (Array.isArray(input)) return input.length > 0 && input.every(isHost);
    return typeof input === "string" ? /\D/.test(input) : Number.isInteger(input) && (input as number) > 0;
  });

/** Two nodes, and perhaps which of the cables between them. */
export type LinkName = readonly [HostName, HostName, number?];

export const isLinkName = (input: unknown) =>
  Array.isArray(input) &&
  isHost(input[0]) &&
  isHost(input[1]) &&
  (input.length === 2 || (input.length === 3 && Number.isInteger(input[2])));
