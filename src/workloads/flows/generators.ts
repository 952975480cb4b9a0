import ln from "@stdlib/math-base-special-ln";
import type { RandomStream } from "../../base/random.js";
import { quote, SettingError } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import {
  integer,
  optional,
  quantity,
  required,
  size,
  time,
  toBytes,
  toPs,
  withDefault,
  within,
} from "../../base/settings/schema.js";
import { BIT_PS, parseBytes, parseShare } from "../../base/settings/units.js";
import { type FlowList, FlowListBuilder } from "../flow-list.js";
import { defineWorkload, randomOf, rankHosts } from "../workload.js";
import { BUILT_IN_SIZES, meanBytes, type SizeDistribution, sizeAt } from "./size-distribution.js";
import { FLOW_MODELS, flowTraffic } from "./traffic.js";

/** Every host sends one flow and receives one, never its own. All such pairings are equally likely. */
export const permutation = defineWorkload({
  schema: { size: required(size(), "Bytes that each host sends to one other") },
  models: FLOW_MODELS,
  prepare: (settings, context) => ({
    build(allocation) {
      const hosts = rankHosts(allocation.hosts, { least: 2 }, context);
      const random = randomOf(context);
      const receivers = [...hosts];
      do random.shuffle(receivers);
      while (receivers.some((receiver, rank) => receiver === hosts[rank]));
      const flows = new FlowListBuilder();
      for (const [rank, host] of hosts.entries()) flows.add(host, receivers[rank], toBytes(settings.size), 0);
      return flowTraffic(flows.finish(), context);
    },
  }),
});

/** Every other host sends to the first. */
export const incast = defineWorkload({
  schema: { size: required(size(), "Bytes that each other host sends to rank 0") },
  models: FLOW_MODELS,
  prepare: (settings, context) => ({
    build({ hosts }) {
      const [receiver, ...senders] = rankHosts(hosts, { least: 2 }, context);
      const flows = new FlowListBuilder();
      for (const host of senders) flows.add(host, receiver, toBytes(settings.size), 0);
      return flowTraffic(flows.finish(), context);
    },
  }),
});

export const poisson = defineWorkload({
  schema: {
    sizes: withDefault(
      quantity(
        `${[...BUILT_IN_SIZES.keys()].join(", ")}, one size such as 64KB, or the path of a distribution`,
        Boolean,
      ),
      "web-search",
      "Flow sizes",
    ),
    unit: optional(size(1), "What the sizes in a distribution's file count, such as 1460B for packets or 1B for bytes"),
    load: required(
      quantity("a share of the hosts' link rate, above 0 and at most 2, such as 0.5 or 50%", (load) =>
        within(parseShare(load), 1e-9, 2),
      ),
      "Payload over the total link rate of the job's hosts",
    ),
    duration: required(time(1), "How long flows keep arriving"),
    fanIn: withDefault(integer(1, LIMITS.hosts), 1, "Senders in each arrival"),
  },
  models: FLOW_MODELS,
  fileKeys: ({ sizes }) => (builtInSizes(sizes) ? [] : ["sizes"]),
  prepare({ sizes: name, unit, load, duration, fanIn }, context) {
    const { wiring, inputs, path } = context;
    let sizes = builtInSizes(name);
    const isBuiltIn = sizes !== undefined;
    const durationPs = toPs(duration);
    const arrivalsAt = (hosts: readonly number[]): Arrivals => {
      const ports = hosts.flatMap((host) => wiring.networkPortsOf(host));
      const capacityBps = ports.reduce((sum, port) => sum + wiring.rateBps[port], 0);
      if (isBuiltIn && unit !== undefined) {
        const problem = `applies only to a distribution in a file, and ${quote(name)} is in bytes. Leave it out.`;
        throw new SettingError([...path, "unit"], problem);
      }
      sizes ??= inputs.readSizes(String(name), unit === undefined ? undefined : toBytes(unit));
      return { sizes, offeredBps: (parseShare(load) as number) * capacityBps, durationPs, fanIn };
    };
    return {
      listedFlows: (hosts) => expectedFlows(arrivalsAt(hosts)),
      build(allocation) {
        const hosts = rankHosts(allocation.hosts, { least: fanIn + 1 }, context);
        return flowTraffic(drawArrivals(hosts, arrivalsAt(hosts), randomOf(context)), context, durationPs);
      },
    };
  },
});

/** The distribution that `sizes` stands for, unless it is the path of a file. */
function builtInSizes(sizes: string | number): SizeDistribution | undefined {
  const bytes = parseBytes(String(sizes));
  return bytes === undefined ? BUILT_IN_SIZES.get(String(sizes).toLowerCase()) : { bytes: [bytes], probability: [1] };
}

interface Arrivals {
  readonly sizes: SizeDistribution;
  /** Payload offered by all hosts together. */
  readonly offeredBps: number;
  readonly durationPs: number;
  readonly fanIn: number;
}

function expectedFlows({ sizes, offeredBps, durationPs }: Arrivals): number {
  return (offeredBps * durationPs) / (Math.max(1, meanBytes(sizes)) * BIT_PS);
}

/** Each arrival picks one receiver and `fanIn` other hosts to send to it, each with a size of its own. */
function drawArrivals(hosts: readonly number[], arrivals: Arrivals, random: RandomStream): FlowList {
  const { sizes, durationPs, fanIn } = arrivals;
  const meanGapPs = (durationPs * fanIn) / expectedFlows(arrivals);
  const gapPs = () => -meanGapPs * ln(1 - random.uniform());
  const shuffled = [...hosts];
  const flows = new FlowListBuilder();
  for (let atPs = gapPs(); atPs < durationPs; atPs += gapPs()) {
    for (let drawn = 0; drawn <= fanIn; drawn++) {
      const pick = drawn + random.below(shuffled.length - drawn);
      const host = shuffled[pick];
      shuffled[pick] = shuffled[drawn];
      shuffled[drawn] = host;
      if (drawn > 0) flows.add(host, shuffled[0], sizeAt(sizes, random.uniform()), Math.floor(atPs));
    }
  }
  return flows.finish();
}
