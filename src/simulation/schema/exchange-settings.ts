import { SLOTTED_SCHEDULES } from "../../planning/exchange.js";
import { LIMITS } from "../../settings/limits.js";
import { integer, oneOf, optional, size, text, time, withDefault } from "../../settings/schema.js";

/** What `many-to-many` and `all-to-all` have in common. */
export const exchangeFields = () => ({
  matrix: optional(text("the path of a CSV file"), "Bytes for each pair, a row per sender, in place of size"),
  unit: optional(size(1), "Planned: payload in a slot; one packet by default"),
  guard: optional(time(0, LIMITS.linkDelayPs), "Planned: idle time at the end of each slot"),
  skew: optional(time(0, LIMITS.linkDelayPs), "Each sender's clock is late by a random time up to this"),
});

export const manyToManyFields = {
  senders: optional(integer(1, LIMITS.hosts), "The job's first ranks; by default the matrix's rows, or all"),
  receivers: optional(integer(1, LIMITS.hosts), "The job's last ranks; by default the matrix's columns, or all"),
  size: optional(size(), "Bytes from each sender to each receiver"),
  schedule: withDefault(
    oneOf(...SLOTTED_SCHEDULES, "same-order", "random", "shift"),
    "optimal",
    "A plan of slots and paths, or the order in which senders serve receivers without one",
  ),
  ...exchangeFields(),
  iterations: withDefault(integer(1, LIMITS.operations), 1, "Frames, each a whole exchange"),
  period: optional(time(1), "A frame is ready this long after the one before; by default they follow back to back"),
};
