/** GOAL, the text schedules of LogGOPSim. */
import { InputError, quote, type Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatCount, PS_PER_NS } from "../../base/settings/units.js";
import { isSend, OpKind, type Trace, type TraceFacts, type Work } from "../../workloads/ranks/schedule.js";
import { WorkBuilder } from "../../workloads/ranks/work-builder.js";
import { readFileHead } from "../text/files.js";
import { readWhole } from "../text/values.js";
import { GoalBlock, GoalTally } from "./block.js";
import { type Pairing, pairMessages } from "./pairing.js";
import { findRendezvous } from "./rendezvous.js";
import { GoalWords } from "./words.js";

const HEAD_CHARACTERS = 100_000;
const TELLING_LINE = /(?:^|\*\/)[^\S\r\n]*(?:num_ranks[^\S\r\n]+[-\d]|rank[^\S\r\n]+\d+\s*\{)/im;

export function looksLikeGoal(text: string): boolean {
  return TELLING_LINE.test(text.slice(0, HEAD_CHARACTERS));
}

export function parseGoal(file: string, text: string, warn: Warn): Trace {
  const words = new GoalWords(file, text);
  const ranks = readHeader(words, warn);
  const tally = new GoalTally();
  const blocks = readBlocks(words, ranks, tally);
  if (blocks.size < ranks) checkMissingBlocks(words, ranks, blocks, warn);
  const idle = new WorkBuilder().finish();
  const works = Array.from({ length: ranks }, (_, rank) => blocks.get(rank) ?? idle);
  const pairing = pairMessages(works);
  warnOfOddities(words, tally, pairing, warn);
  const { handshakes, deadlocked } = findRendezvous(works, pairing);
  if (deadlocked.length > 0) {
    const [{ sender, send }] = deadlocked;
    const which = `${formatCount(deadlocked.length)}, such as ${works[sender].names[send]} of rank ${sender}`;
    warn(`${file}: Large sends that end without their recv, since waiting for it would deadlock: ${which}.`);
  }
  return {
    format: "goal",
    ranks,
    nics: tally.nics,
    facts: factsOf(works, blocks.size, tally, pairing),
    takes: ["nics"],
    schedule: () => ({ works, communicators: [], handshakes }),
  };
}

/** The number of ranks. */
function readHeader(words: GoalWords, warn: Warn): number {
  let titleLine = 0;
  for (let word = words.take(); !/^num_ranks$/i.test(word); word = words.take()) {
    if (word === "" || word === "{")
      throw words.error("A GOAL file must begin with num_ranks and the number of ranks.");
    titleLine ||= words.line;
  }
  if (titleLine > 0) warn(words.note("The text before num_ranks is not used.", titleLine));
  return readWhole(words, "num_ranks", words.need("the number of ranks"), 1, LIMITS.hosts);
}

function readBlocks(words: GoalWords, ranks: number, tally: GoalTally): Map<number, Work> {
  const blocks = new Map<number, Work>();
  for (let word = words.take(); word !== ""; word = words.take()) {
    if (!/^rank$/i.test(word)) throw words.error(`Expected a block such as "rank 0 {", but found ${quote(word)}.`);
    const rank = readWhole(words, "The rank", words.need("a rank"), 0, ranks - 1);
    if (blocks.has(rank)) throw words.error(`Rank ${rank} already has a block.`);
    if (words.ahead !== "{") throw words.unexpected("{");
    words.take();
    blocks.set(rank, new GoalBlock(words, rank, ranks, tally).read());
  }
  return blocks;
}

/** A file that is cut between two blocks shows it only by messages to the ranks that are gone. */
function checkMissingBlocks(words: GoalWords, ranks: number, blocks: ReadonlyMap<number, Work>, warn: Warn): void {
  if (blocks.size === 0) throw words.unexpected('a block such as "rank 0 {"');
  for (const [rank, { kind, peer, names }] of blocks) {
    const row = peer.findIndex((other, at) => kind[at] !== OpKind.Compute && other >= 0 && !blocks.has(other));
    if (row < 0) continue;
    throw words.error(
      `Rank ${peer[row]} has no block, but ${names[row]} of rank ${rank} names it. Is the file cut short?`,
    );
  }
  const counts = `${formatCount(blocks.size)} of its ${formatCount(ranks)} ranks`;
  warn(words.note(`The file has blocks for ${counts}. The others do nothing.`));
}

function warnOfOddities(words: GoalWords, tally: GoalTally, { sends, receives, otherNics }: Pairing, warn: Warn): void {
  if (tally.duplicateLabels > 0) {
    const count = `${formatCount(tally.duplicateLabels)} in the file`;
    const message = `This label repeats one of its rank (${count}). Dependencies mean the first that bears it.`;
    warn(words.note(message, tally.duplicateLine));
  }
  if (tally.unusedOptionLine > 0) {
    warn(words.note("Here and below, a tag or nic means nothing on a calc.", tally.unusedOptionLine));
  }
  for (const [{ count, example }, what] of [
    [sends, "Sends that no recv takes"],
    [receives, "Receives that no send matches, and so never end"],
    [otherNics, "Receives whose message comes in by its send's nic, and not by their own"],
  ] as const) {
    if (count > 0) warn(`${words.file}: ${what}: ${formatCount(count)}, such as ${example}.`);
  }
}

function factsOf(works: readonly Work[], rankBlocks: number, tally: GoalTally, pairing: Pairing): TraceFacts {
  const sends = total(works, isSend);
  const receives = total(works, (kind) => kind === OpKind.Receive);
  const computes = total(works, (kind) => kind === OpKind.Compute);
  return {
    sends: sends.count,
    sendBytes: sends.amount,
    collectives: 0,
    receives: receives.count,
    receiveBytes: receives.amount,
    computes: computes.count,
    computeNs: computes.amount / PS_PER_NS,
    requires: tally.requires,
    irequires: tally.irequires,
    ...(tally.nics > 1 && { nics: tally.nics }),
    rankBlocks,
    activeRanks: works.filter(({ count }) => count > 0).length,
    untagged: tally.untagged,
    duplicateLabels: tally.duplicateLabels,
    unmatchedSends: pairing.sends.count,
    unmatchedReceives: pairing.receives.count,
    sizeMismatches: pairing.sizeMismatches,
  };
}

function total(works: readonly Work[], isCounted: (kind: OpKind) => boolean): { count: number; amount: number } {
  const sum = { count: 0, amount: 0 };
  for (const work of works) {
    for (let row = 0; row < work.count; row++) {
      if (!isCounted(work.kind[row])) continue;
      sum.count++;
      sum.amount += work.amount[row];
    }
  }
  return sum;
}

/** The first word that txt2bin writes. Its older versions write none, and begin with the number of ranks. */
const MAGIC_NUMBER = 4223n;

export function refuseCompiledGoal(file: string): void {
  const head = readFileHead(file, 8);
  if (!head || !(head.readBigUInt64LE() === MAGIC_NUMBER || (/\.bin$/i.test(file) && head[3] === 0))) return;
  const reason =
    "This is a compiled GOAL schedule (.bin), which cannot be read. Give the text that txt2bin made it from.";
  throw new InputError(reason, { file });
}
