import { formatCount } from "../settings/units.js";
import type { Wiring } from "../topology/wiring.js";

/** Figures for people to read, to four significant digits. Files keep the exact ones. */
export function figure(value: number): string {
  return value >= 1000 ? formatCount(value) : String(Number(value.toPrecision(4)));
}

function scaled(amount: number, units: readonly string[]): string {
  let unit = 0;
  let rest = amount;
  for (; rest >= 1000 && unit + 1 < units.length; unit++) rest /= 1000;
  return `${figure(rest)} ${units[unit]}`;
}

export const aboutTime = (timePs: number): string => scaled(timePs / 1e6, ["us", "ms", "s"]);
export const aboutBytes = (bytes: number): string => scaled(bytes, ["B", "KB", "MB", "GB", "TB"]);

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

export function linkName(wiring: Wiring, port: number): string {
  const { nodes } = wiring.topology;
  return `${nodes[wiring.nodeOf[port]].name} -> ${nodes[wiring.neighbourOf(port)].name}`;
}
