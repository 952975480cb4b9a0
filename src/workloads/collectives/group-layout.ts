import { groupBy } from "../../base/collections/maps.js";
import { shareBytes } from "../even-split.js";
import { ALGORITHMS } from "./algorithms.js";
import type { Collective } from "./kinds.js";
import type { ChannelSchedule } from "./steps.js";

export const MOST_CHANNELS = 64;
/** The all-reduce that switches carry out, with no messages between ranks. */
export const IN_NETWORK = "in-network";

const EVEN_KINDS = ["all-reduce", "all-gather", "reduce-scatter", "all-to-all"];
const EVEN_ALGORITHMS = ["ring", "direct", "pairwise"];

export interface CollectiveOptions {
  /** Those that are left out have their default. */
  readonly algorithms: Readonly<Partial<Record<Collective, string>>>;
  /** Undefined for one, or for a ring one for each NIC of a server. */
  readonly channels: number | undefined;
  readonly queuePairs: number;
  /** Whether a host beside the ranks finishes in-network sums. */
  readonly hasServer?: boolean;
}

/** Where a rank is. `node` is its server if `hasNvLink`, and otherwise its leaf. */
export interface RankLocation {
  readonly node: number;
  readonly hasNvLink: boolean;
}

/** How one group's ranks sit in the fabric, and so how its collectives run. */
export class GroupLayout {
  /** Positions by node. */
  readonly nodes: readonly (readonly number[])[];
  /** Whether some of its ranks share a server. */
  readonly usesNvLink: boolean;
  /** The fewest that its ranks have on any server, where they span several; otherwise 1. */
  private readonly nics: number;
  private readonly rings: { ring: number[]; places: Int32Array }[] = [];

  constructor(
    private readonly locations: readonly RankLocation[],
    private readonly options: CollectiveOptions,
  ) {
    this.nodes = [...groupBy(locations.keys(), (position) => locations[position].node).values()];
    this.usesNvLink = this.nodes.some((node) => node.length > 1 && locations[node[0]].hasNvLink);
    const spansServers = this.usesNvLink && this.nodes.length > 1;
    this.nics = this.nodes.reduce((least, node) => Math.min(least, node.length), spansServers ? MOST_CHANNELS : 1);
  }

  /** One rank's channel schedules, by channel. Each channel carries out the collective on its own slice of the buffer. */
  expand(kind: Collective, bytes: number, position: number, root: number): ChannelSchedule[] {
    if (this.locations.length === 1) return [];
    const { nodes, options } = this;
    const name = this.algorithmOf(kind);
    const channels = kind === "barrier" ? 1 : (options.channels ?? (name === "ring" ? this.nics : 1));
    return Array.from({ length: channels }, (_, channel) => {
      const { ring, places } = this.ringOf(channel);
      // Slices are multiples of the number of ranks, so that a rank's share of the whole does not depend on the channels.
      const each = Math.floor(bytes / ring.length);
      const rest = channel === 0 ? bytes % ring.length : 0;
      const slice = ring.length * shareBytes(each, channels, channel) + rest;
      const part = { ring, position, place: places[position], rootPlace: places[root], nodes, bytes: slice };
      return ALGORITHMS[kind][name](part);
    });
  }

  /** Whether all ranks send equally many messages, and together just what the bus bandwidth counts. */
  isEven(kind: Collective): boolean {
    return EVEN_KINDS.includes(kind) && EVEN_ALGORITHMS.includes(this.algorithmOf(kind));
  }

  /** The GPUs of one server meet no switch that could sum for them, and use the default. */
  sumsInNetwork(kind: Collective): boolean {
    const { algorithms, hasServer = false } = this.options;
    const needsNetwork = this.locations.length > 1 && !(this.usesNvLink && this.nodes.length === 1);
    return algorithms[kind] === IN_NETWORK && (hasServer || needsNetwork);
  }

  private algorithmOf(kind: Collective): string {
    const name = this.options.algorithms[kind];
    return name === undefined || name === IN_NETWORK ? Object.keys(ALGORITHMS[kind])[0] : name;
  }

  /**
   * Without NVLink, the order of the group. With it, server by server: channel c enters even servers at GPU c and
   * leaves them at c - 1, and passes odd ones the other way. So every NIC sends for one channel, along its own rail.
   */
  private ringOf(channel: number) {
    if (this.rings[channel]) return this.rings[channel];
    const through = (node: readonly number[], index: number) => {
      const turned = node.map((_, at) => node[(channel + at) % node.length]);
      return index % 2 === 0 ? turned : turned.reverse();
    };
    const ring = this.usesNvLink ? this.nodes.flatMap(through) : this.locations.map((_, position) => position);
    const places = new Int32Array(ring.length);
    for (const [place, position] of ring.entries()) places[position] = place;
    this.rings[channel] = { ring, places };
    return this.rings[channel];
  }
}
