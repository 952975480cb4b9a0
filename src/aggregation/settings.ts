import type * as z from "zod/mini";
import { LIMITS } from "../base/settings/limits.js";
import { choice, flag, integer, number, oneOf, optional, size, time, withDefault } from "../base/settings/schema.js";

/** ATP adds 1,500 B in a round, and A2TP one packet. */
const INCREASE = { atp: 5, a2tp: 1 };

const common = (increase = INCREASE.atp) => ({
  slots: withDefault(integer(1, LIMITS.aggregatorSlots), 20_000, "Aggregators in each switch, of one fragment each"),
  region: optional(
    integer(1, 65_536),
    "The most fragments that a job has open, and the slots that an INA job is given",
  ),
  header: withDefault(size(1, 2000), "58B", "Added to each fragment on the wire"),
  ecn: withDefault(
    size(0, 1e9),
    "24480B",
    "Fragments are marked above this queue, or above two from each worker of their job if that is more",
  ),
  increase: withDefault(number(0.001, 1000), increase, "Fragments of 248 B that a window gains in a round"),
  resend: withDefault(
    time(1000, 1e12),
    "200us",
    "Time without a result, beyond any straggler's lag, before a worker sends again",
  ),
});

const selective = (increase: number) => ({
  ...common(increase),
  mapping: withDefault(
    oneOf("hashed", "grants"),
    "hashed",
    "INA jobs hash into one pool, or have regions and grants as in flexina",
  ),
});

export const aggregationSchema = choice({
  none: common(),
  static: common(),
  atp: common(),
  a2tp: common(INCREASE.a2tp),
  "selective-atp": selective(INCREASE.atp),
  "selective-a2tp": selective(INCREASE.a2tp),
  flexina: {
    ...common(),
    selection: withDefault(flag(), true, "Choose INA jobs; otherwise all jobs borrow"),
    priority: withDefault(number(1, 1000), 4, "An INA job cuts its window this many times less; 1 for no priority"),
    strict: withDefault(flag(), false, "In place of priority, mark INA jobs only at three times the queue"),
    head: withDefault(flag(), true, "INA jobs map onto regions of their own; otherwise onto any free slot"),
    tail: withDefault(flag(), true, "PS jobs borrow idle slots"),
    eviction: withDefault(flag(), true, "An INA job takes back a slot that was borrowed"),
    guard: withDefault(integer(0, LIMITS.aggregatorSlots), 8, "Slots beyond an INA job's window that are not lent"),
    lendIdle: withDefault(flag(), false, "A region is lent whole while its job computes"),
  },
});

export type AggregationSettings = z.output<typeof aggregationSchema>;
