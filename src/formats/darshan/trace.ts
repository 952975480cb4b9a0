/** A job's file requests over the network, from Darshan's extended tracing (DXT). */

import { getOrCreate, groupBy } from "../../base/collections/maps.js";
import { InputError, type Warn } from "../../base/settings/errors.js";
import { formatCount } from "../../base/settings/units.js";
import type { IoTrace, RankRequests } from "../../workloads/loops/io-trace.js";
import { describeFormats, recognise, wrongFormat } from "../recognise.js";
import { readTextFile } from "../text/files.js";
import { someOf } from "../text/warnings.js";
import { type Dxt, type DxtBlock, type DxtFile, parseDxt } from "./dxt.js";
import { HOW_TO_TRACE, refuseBinaryDarshan } from "./text.js";

type Stored = Pick<DxtFile, "name" | "fsType">;

const IN_MEMORY = /^(?:rootfs|tmpfs|ramfs|devtmpfs|devpts|proc|sysfs|cgroup2?|hugetlbfs|mqueue|squashfs)$/;
const ON_DISK = /^(?:ext[234]|xfs|btrfs|zfs|f2fs|apfs|hfs|vfat|overlay(?:fs)?)$/;

/** Open MPI's shared-memory files end in `.sm`. */
const isInMemory = ({ fsType, name }: Stored) => IN_MEMORY.test(fsType) || /^\/(?:dev|proc|sys)\/|^<|\.sm$/.test(name);
const isOnDisk = ({ fsType, name }: Stored) => ON_DISK.test(fsType) || (fsType === "unknown" && /^\/tmp\//.test(name));

export const isNodeLocal = (file: Stored) => isInMemory(file) || isOnDisk(file);

export function readIoTrace(path: string, warn: Warn): IoTrace {
  refuseBinaryDarshan(path);
  const text = readTextFile(path);
  const format = recognise(path, text);
  if (format === "darshan-counters") {
    const reason = `This output of darshan-parser has totals only, and no requests to replay. ${HOW_TO_TRACE}`;
    throw new InputError(reason, { file: path });
  }
  if (format !== "darshan-dxt") throw wrongFormat(path, text, format, describeFormats(["darshan-dxt"]));
  const dxt = parseDxt(path, text, warn);
  if (dxt.shortfall) throw dxt.shortfall;
  if (dxt.blocks.length === 0) throw new InputError(`This log has no DXT requests. ${HOW_TO_TRACE}`, { file: path });
  const blocks = replayedBlocks(path, dxt, warn);
  if (blocks.length === 0) {
    const reason =
      "All its files are in the nodes' own memory, so nothing crosses the network. Trace a job that uses a shared file system.";
    throw new InputError(reason, { file: path });
  }
  return traceOf(dxt, blocks);
}

/** MPI-IO and POSIX record the same bytes. The lower layer is what reaches the network. */
export function replayedBlocks(path: string, { blocks }: Dxt, warn: Warn): DxtBlock[] {
  const shared = blocks.filter(({ file }) => !isNodeLocal(file));
  const stored = shared.length > 0 ? shared : blocks.filter(({ file }) => !isInMemory(file));
  if (shared.length === 0 && stored.length > 0) {
    warn(`${path}: No file is on a shared file system. Those on the nodes' own disks are taken as if they were.`);
  }
  const files = new Set(stored.map(({ file }) => file));
  const local = [...new Set(blocks.map(({ file }) => file))].filter((file) => !files.has(file));
  if (local.length > 0) {
    const names = someOf(local.map(({ name, fsType }) => `${name} (${fsType})`));
    warn(`${path}: Node-local files (${formatCount(local.length)}) make no traffic, and are left out: ${names}.`);
  }
  const posix = stored.filter(({ module }) => module === "posix");
  if (posix.length > 0 || stored.length === 0) return posix;
  warn(`${path}: There are no POSIX requests, so those of MPI-IO are used. Collective I/O may have regrouped them.`);
  return stored;
}

function traceOf({ ranks, hostOfRank }: Dxt, blocks: readonly DxtBlock[]): IoTrace {
  const files = new Map([...new Set(blocks.map(({ file }) => file))].map((file, index) => [file, index]));
  const byRank = groupBy(blocks, ({ rank }) => rank);
  const none = requestsOf([], files);
  const machines = new Map<string, number>();
  let machine = 0;
  return {
    ranks: Array.from({ length: ranks }, (_, rank) => {
      // A rank without I/O names no host. It goes with the rank before it, and adds no traffic there.
      const host = hostOfRank.get(rank);
      if (host !== undefined) machine = getOrCreate(machines, host, () => machines.size);
      const own = byRank.get(rank);
      return { machine, requests: own ? requestsOf(own, files) : none };
    }),
    machines: Math.max(1, machines.size),
    files: [...files.keys()].map(({ layouts }) =>
      layouts.map((layout, index) => (index === 0 ? { ...layout, fromBytes: 0 } : layout)),
    ),
  };
}

function requestsOf(blocks: readonly DxtBlock[], files: ReadonlyMap<DxtFile, number>): RankRequests {
  const [startPs, endPs] = [blocks.flatMap((block) => block.startPs), blocks.flatMap((block) => block.endPs)];
  const order = [...startPs.keys()].sort((a, b) => startPs[a] - startPs[b] || endPs[a] - endPs[b]);
  const sorted = (column: (block: DxtBlock) => number[]) => {
    const values = blocks.flatMap(column);
    return order.map((row) => values[row]);
  };
  return {
    count: order.length,
    isWrite: Uint8Array.from(sorted((block) => block.isWrite)),
    file: Int32Array.from(sorted(({ bytes, file }) => bytes.map(() => files.get(file) as number))),
    offsetBytes: Float64Array.from(sorted((block) => block.offsetBytes)),
    bytes: Float64Array.from(sorted((block) => block.bytes)),
    startPs: Float64Array.from(order, (row) => startPs[row]),
    endPs: Float64Array.from(order, (row) => endPs[row]),
  };
}
