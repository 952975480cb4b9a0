/** Quantities as people write them: `1.5us`, `400 Gb/s`, `64MiB`. Parsers return `undefined` for anything else. */

export const PS_PER_NS = 1e3;
export const PS_PER_US = 1e6;
export const PS_PER_S = 1e12;
/** Bits per byte times picoseconds per second: `bytes * BIT_PS / rateBps` is a time in picoseconds. */
export const BIT_PS = 8e12;

const NUMBER_AND_UNIT = /^\s*\+?((?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)\s*(?:([a-zµμ%][a-z/]*)\s*)?$/i;

/** One, or a thousand where points group digits. Either is a likely count or number of bytes, so there it is refused. */
export const POINT_OR_THOUSANDS = /^\s*\+?[1-9]\d{0,2}\.000(?![\de.])/i;

/** For a setting that takes fractions, `1.000` is 1. */
export function asDecimal(input: unknown): unknown {
  return typeof input === "string" && POINT_OR_THOUSANDS.test(input) && input.endsWith("0") ? Number(input) : input;
}

/** A sentence for the refusal of a value such as `64,000` or `1.000`, or else nothing. */
export function thousandsHint(input: unknown): string {
  const [, whole, rest] = /^([1-9]\d{0,2})[.,](\d{3})\s*B?$/.exec(typeof input === "string" ? input : "") ?? [];
  return whole ? ` It could mean ${whole}${rest} or ${Number(`${whole}.${rest}`)}: write no thousands separator.` : "";
}

export function splitQuantity(text: string): { amount: number; unit: string } | undefined {
  const match = NUMBER_AND_UNIT.exec(text);
  if (!match) return undefined;
  const amount = Number(match[1]);
  return Number.isFinite(amount) ? { amount, unit: match[2] ?? "" } : undefined;
}

/** `0.5` or `50%`. */
export function parseShare(setting: string | number): number | undefined {
  const share = splitQuantity(String(setting));
  if (share?.unit === "%") return share.amount / 100;
  return share?.unit === "" ? share.amount : undefined;
}

const TIME_UNITS = new Map([
  ["ps", 1],
  ["ns", 1e3],
  ["us", 1e6],
  ["µs", 1e6],
  ["μs", 1e6],
  ["ms", 1e9],
  ["s", 1e12],
]);

const PREFIXES = new Map([
  ["", 1],
  ["k", 1e3],
  ["m", 1e6],
  ["g", 1e9],
  ["t", 1e12],
  ["ki", 1024],
  ["mi", 1_048_576],
  ["gi", 1_073_741_824],
  ["ti", 1_099_511_627_776],
]);

/** To the nearest picosecond. Only zero may lack a unit. */
export function parseTimePs(text: string): number | undefined {
  const quantity = splitQuantity(text);
  if (!quantity) return undefined;
  if (quantity.unit === "") return quantity.amount === 0 ? 0 : undefined;
  const scale = TIME_UNITS.get(quantity.unit.toLowerCase());
  return scale === undefined ? undefined : Math.round(quantity.amount * scale);
}

/** The data rate of one InfiniBand lane. FDR is 14.0625 Gbaud, coded 64b/66b. */
const LANE_GBPS = new Map(
  Object.entries({ SDR: 2, DDR: 4, QDR: 8, FDR10: 10, FDR: 13.636_363_636, EDR: 25, HDR: 50, NDR: 100, XDR: 200 }),
);

/** Such as `2xHDR`, or `HDR` for four lanes. */
export function parseInfiniBandRateBps(text: string): number | undefined {
  const [, lanes = 4, speed = ""] = /^(?:(1|2|4|8|12) ?X ?)?([A-Z]DR(?:10)?)$/.exec(text.trim().toUpperCase()) ?? [];
  const gbps = LANE_GBPS.get(speed);
  return gbps && Math.round(Number(lanes) * gbps * 1e9);
}

/** `b` is bits and `B` is bytes, as in `100Gbps` and `12.5GB/s`. The all-capital `100GBPS` could be either. */
export function parseRateBps(text: string): number | undefined {
  if (/dr(10)?\s*$/i.test(text)) return parseInfiniBandRateBps(text);
  const quantity = splitQuantity(text);
  if (!quantity) return undefined;
  if (quantity.unit === "") return quantity.amount === 0 ? 0 : undefined;
  const match = /^([kmgt]i?)?(bit|b)(ps|\/s)$/i.exec(quantity.unit);
  if (!match || /B(PS|\/S)$/.test(quantity.unit)) return undefined;
  const scale = PREFIXES.get((match[1] ?? "").toLowerCase()) ?? 1;
  return Math.round(quantity.amount * scale * (match[2] === "B" ? 8 : 1));
}

/** KB is 1,000 bytes and KiB 1,024. `8mb` is bytes too, but `8Mb` could be bits and is not accepted. */
export function parseBytes(text: string): number | undefined {
  const quantity = splitQuantity(text);
  if (!quantity) return undefined;
  const match = /^(?:([kmgt]i?)?(?:b|bytes?))?$/i.exec(quantity.unit);
  if (!match || /^[KMGT]i?b$/.test(quantity.unit)) return undefined;
  if (!match[1])
    return Number.isInteger(quantity.amount) && !POINT_OR_THOUSANDS.test(text) ? quantity.amount : undefined;
  return Math.round(quantity.amount * (PREFIXES.get(match[1].toLowerCase()) ?? 1));
}

/** The largest unit that keeps the amount at 1 or more with at most three decimals, so parsing it back is exact. */
function formatExactly(amount: number, units: Readonly<Record<string, number>>): string {
  const scales = Object.entries(units);
  const [unit, scale] =
    scales.find(([, scale]) => amount >= scale && amount % (scale / 1000) === 0) ?? scales[scales.length - 1];
  return `${amount / scale}${unit}`;
}

export function formatTime(timePs: number): string {
  if (timePs === 0) return "0us";
  return formatExactly(timePs, { s: 1e12, ms: 1e9, us: 1e6, ns: 1e3, ps: 1 });
}

export function formatRate(rateBps: number): string {
  return formatExactly(rateBps, { Gbps: 1e9, Mbps: 1e6, Kbps: 1e3, bps: 1 });
}

export function formatBytes(bytes: number): string {
  if (bytes > 0 && bytes % 1_048_576 === 0) return `${bytes / 1_048_576}MiB`;
  if (bytes % 1000 !== 0) return `${bytes}B`;
  return formatExactly(bytes, { GB: 1e9, MB: 1e6, KB: 1e3, B: 1 });
}

/** A count with thousands separators. `toLocaleString` would load ICU, which costs 20 ms at start-up. */
export function formatCount(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}
