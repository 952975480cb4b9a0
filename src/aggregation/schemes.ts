import { toBytes } from "../base/settings/schema.js";
import type { AggregationSettings } from "./settings.js";
import { ATP_FRAGMENT_BYTES, type Scheme, type Tenant } from "./setup.js";
import { A2tpWindow, AtpWindow, FixedWindow, InaAwareWindow, type WindowLimits } from "./windows.js";

/** In ATP's fragments. */
const FIRST_WINDOW = { ina: 200, ps: 50 };
const STRICT = { markTimes: 3, psFloor: 16 };

const scaleOf = ({ fragmentBytes }: Tenant) => ATP_FRAGMENT_BYTES / fragmentBytes;

function limitsOf(tenant: Tenant, increase: number): WindowLimits {
  const scale = scaleOf(tenant);
  return {
    most: Math.min(tenant.regionSlots, tenant.mostOpen),
    firstIna: FIRST_WINDOW.ina * scale,
    firstPs: FIRST_WINDOW.ps * scale,
    increase: increase * scale,
  };
}

/** Each scheme as a choice among the same parts. */
export function schemeOf(settings: AggregationSettings): Scheme {
  const markBytes = toBytes(settings.ecn);
  const plain = { borrowing: false, eviction: true, guardSlots: 0, lendIdle: false, markAboveBytes: () => markBytes };
  const atp = (tenant: Tenant) => new AtpWindow(limitsOf(tenant, settings.increase));
  const a2tp = (tenant: Tenant) => new A2tpWindow(limitsOf(tenant, settings.increase));
  switch (settings.kind) {
    case "none":
      return { ...plain, chosen: "none", mapping: "region", createWindow: atp };
    case "static":
      return {
        ...plain,
        chosen: "all",
        mapping: "region",
        createWindow: ({ regionSlots, mostOpen }) => new FixedWindow(Math.min(regionSlots, mostOpen)),
      };
    case "atp":
    case "a2tp":
      return { ...plain, chosen: "all", mapping: "hashed", createWindow: settings.kind === "atp" ? atp : a2tp };
    case "selective-atp":
    case "selective-a2tp":
      return {
        ...plain,
        chosen: "best",
        mapping: settings.mapping === "grants" ? "region" : "hashed",
        createWindow: settings.kind === "selective-atp" ? atp : a2tp,
      };
    case "flexina": {
      const { strict } = settings;
      return {
        chosen: settings.selection ? "best" : "none",
        mapping: settings.head ? "region" : "anywhere",
        borrowing: settings.tail,
        eviction: settings.eviction,
        guardSlots: settings.guard,
        lendIdle: settings.lendIdle,
        markAboveBytes: (isIna) => Math.min(1e9, strict && isIna ? STRICT.markTimes * markBytes : markBytes),
        createWindow: (tenant) =>
          new InaAwareWindow(
            limitsOf(tenant, settings.increase),
            strict ? 1 : settings.priority,
            Math.max(1, strict ? STRICT.psFloor * scaleOf(tenant) : 1),
          ),
      };
    }
  }
}
