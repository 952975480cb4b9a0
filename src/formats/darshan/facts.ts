/** What `inspect` says of Darshan's texts. A send is a read or a write that crosses the network. */

import { addTo } from "../../base/collections/maps.js";
import type { Warn } from "../../base/settings/errors.js";
import { PS_PER_US } from "../../base/settings/units.js";
import { readWhole } from "../text/values.js";
import { type DxtBlock, parseDxt } from "./dxt.js";
import { DarshanLines, HOW_TO_TRACE } from "./text.js";
import { isNodeLocal, replayedBlocks } from "./trace.js";

const noTotals = () => ({ reads: 0, readBytes: 0, writes: 0, writeBytes: 0 });
type Totals = ReturnType<typeof noTotals>;

const sendsOf = ({ reads, readBytes, writes, writeBytes }: Totals) => ({
  sends: reads + writes,
  sendBytes: readBytes + writeBytes,
  collectives: 0,
});

function totalsOf(blocks: readonly DxtBlock[]): Totals {
  const totals = noTotals();
  for (const { isWrite, bytes } of blocks) {
    for (const [row, size] of bytes.entries()) {
      totals[isWrite[row] ? "writes" : "reads"]++;
      totals[isWrite[row] ? "writeBytes" : "readBytes"] += size;
    }
  }
  return totals;
}

export function dxtFacts(path: string, text: string, warn: Warn) {
  const dxt = parseDxt(path, text, warn);
  const { blocks, shortfall } = dxt;
  if (shortfall) warn(shortfall.message);
  const posix = blocks.filter(({ module }) => module === "posix");
  const byFileSystem = new Map<string, number>();
  for (const block of posix) addTo(byFileSystem, block.file.fsType, sendsOf(totalsOf([block])).sendBytes);
  let [firstPs, lastPs] = [Number.POSITIVE_INFINITY, 0];
  for (const { startPs, endPs } of blocks) {
    for (const timePs of startPs) firstPs = Math.min(firstPs, timePs);
    for (const timePs of endPs) lastPs = Math.max(lastPs, timePs);
  }
  return {
    ranks: dxt.ranks,
    ...sendsOf(totalsOf(replayedBlocks(path, dxt, warn))),
    ranksWithIo: new Set(blocks.map(({ rank }) => rank)).size,
    hosts: new Set(dxt.hostOfRank.values()).size,
    files: new Set(blocks.map(({ file }) => file)).size,
    posix: totalsOf(posix),
    mpiio: totalsOf(blocks.filter(({ module }) => module === "mpiio")),
    posixBytesByFileSystem: Object.fromEntries(byFileSystem),
    ...(blocks.length > 0
      ? { firstStartUs: firstPs / PS_PER_US, lastEndUs: lastPs / PS_PER_US }
      : { unusable: `This log has no DXT requests. ${HOW_TO_TRACE}` }),
  };
}

const COUNTER = /^(POSIX|MPIIO|STDIO)_(?:(?:(?:INDEP|COLL|SPLIT|NB)_)?(READS|WRITES)|BYTES_(READ|WRITTEN))$/i;
const TOTALS: Record<string, keyof Totals> = {
  reads: "reads",
  writes: "writes",
  read: "readBytes",
  written: "writeBytes",
};

/** Rows are: module, rank, record, counter, value, file, mount point, file system. `--total` prints sums instead. */
export function counterFacts(path: string, text: string, warn: Warn) {
  const lines = new DarshanLines(path, text, warn);
  const noModules = (): Record<string, Totals> => ({ posix: noTotals(), mpiio: noTotals(), stdio: noTotals() });
  const [records, sums] = [noModules(), noModules()];
  const shared = noTotals();
  let [rows, sharedByteCounters] = [0, 0];
  while (lines.nextLine()) {
    const sum = /^total_(\w+):\s*(\S+)/i.exec(lines.content);
    const [, rank, , counter = "", value = "", ...rest] = sum
      ? ["", "", "", sum[1], sum[2]]
      : lines.content.split(/\s+/);
    const [, module, requests, bytes] = COUNTER.exec(counter) ?? [];
    // A counter of -1 was not measured.
    if (lines.content[0] === "#" || module === undefined || value === "-1") continue;
    const amount = readWhole(lines, counter, value, 0, Number.MAX_SAFE_INTEGER);
    const [name, key] = [module.toLowerCase(), TOTALS[(requests ?? bytes).toLowerCase()]];
    (sum ? sums : records)[name][key] += amount;
    if (sum) continue;
    rows++;
    if (bytes && rank === "-1") sharedByteCounters++;
    const file = { name: rest[0] ?? "", fsType: rest.at(-1)?.toLowerCase() ?? "" };
    if (name === "posix" && !isNodeLocal(file)) shared[key] += amount;
  }
  if (lines.shortfall) warn(lines.shortfall.message);
  const modules = rows > 0 ? records : sums;
  return {
    ranks: lines.processes ?? null,
    ...sendsOf(shared.reads + shared.writes > 0 ? shared : modules.posix),
    ...modules,
    sharedByteCounters,
    unusable: `This has totals only, and cannot be replayed. ${HOW_TO_TRACE}`,
  };
}
