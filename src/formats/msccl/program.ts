/** An MSCCL file as GPUs, thread blocks and steps, checked for all that does not depend on the buffer's size. */

import { quote, type Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { Place } from "../text/place.js";
import { badValue } from "../text/values.js";
import { type Element, XmlFile } from "./xml.js";

/** The peer, the channel or the awaited thread block, where there is none. */
export const NONE = -1;
const MAX_ID = 1_000_000;
const MAX_CHANNEL = 65_535;
const MAX_CHUNKS = 10_000_000;
/** Files write the largest 64-bit number for "no limit". */
const MAX_STATED_BYTES = 2 ** 64;

const SENDING_TYPES = ["s", "rcs", "rrs", "rrcs"];
const RECEIVING_TYPES = ["r", "rrc", "rcs", "rrs", "rrcs"];
const TYPES = new Set([...SENDING_TYPES, ...RECEIVING_TYPES, "cpy", "re", "ra", "res", "nop"]);

/** These include the ones about a GPU's memory and kernels, which cannot change what is sent. */
const ATTRIBUTES = {
  algo: setOf("name proto nchannels nchunksperloop ngpus coll inplace outofplace minbytes maxbytes nthreads redop"),
  gpu: setOf("id i_chunks o_chunks s_chunks"),
  tb: setOf("id send recv chan"),
  step: setOf("s step type srcbuf srcoff dstbuf dstoff buf off cnt depid deps hasdep"),
};

function setOf(names: string): ReadonlySet<string> {
  return new Set(names.split(" "));
}

export interface Step {
  readonly id: number;
  readonly line: number;
  readonly type: string;
  readonly sends: boolean;
  readonly receives: boolean;
  readonly chunks: number;
  readonly awaitedBlock: number;
  readonly awaitedStep: number;
}

interface ThreadBlock {
  readonly id: number;
  readonly sendPeer: number;
  readonly receivePeer: number;
  readonly channel: number;
  readonly steps: readonly Step[];
}

export interface Gpu {
  readonly id: number;
  readonly line: number;
  readonly blocks: readonly ThreadBlock[];
}

export interface Program {
  readonly file: string;
  readonly line: number;
  readonly name: string;
  readonly collective: string;
  readonly protocol: string;
  readonly channels: number;
  /** In the whole buffer. */
  readonly chunks: number;
  readonly minBytes: number;
  /** Zero for no limit. */
  readonly maxBytes: number;
  /** By rank. */
  readonly gpus: readonly Gpu[];
}

/** MSCCL is the only XML that is read, so its reader is the one to say what is wrong with any other. */
export function looksLikeMsccl(text: string): boolean {
  return /^\s*<[a-z?!]/i.test(text) || /^[ \t]*<algo[\s>]/im.test(text.slice(0, 10_000));
}

export function parseProgram(file: string, text: string, warn: Warn): Program {
  const { root, unused } = new XmlFile(file, text);
  if (root.name !== "algo") throw root.error(`This is XML, but not MSCCL: its root is <${root.name}>, not <algo>.`);
  const elements = root.open(ATTRIBUTES.algo, "gpu");
  if (elements.length === 0) throw root.error("<algo> holds no <gpu>.");
  const ranks = root.whole("ngpus", 1, LIMITS.hosts, elements.length);
  const gpus = readInOrder(elements, (gpu) => readGpu(gpu, ranks));
  if (gpus.length < ranks) {
    const gap = gpus.findIndex(({ id }, at) => id !== at);
    throw root.error(`ngpus is ${ranks}, but there is no <gpu> with id ${gap < 0 ? gpus.length : gap}.`);
  }
  const minBytes = root.whole("minBytes", 0, LIMITS.flowBytes, 0);
  const maxBytes = root.whole("maxBytes", 0, MAX_STATED_BYTES, 0);
  if (maxBytes > 0 && maxBytes < minBytes) throw root.error(`maxBytes is ${maxBytes}, below minBytes, ${minBytes}.`);
  for (const [what, line] of unused) warn(new Place(file).note(`${what} is not used.`, line));
  const usedChannels = new Set(gpus.flatMap(({ blocks }) => blocks.map(({ channel }) => channel)));
  usedChannels.delete(NONE);
  return {
    file,
    line: root.line,
    name: root.text("name") ?? "",
    collective: root.text("coll")?.toLowerCase() ?? "custom",
    protocol: root.text("proto") ?? "Simple",
    channels: root.whole("nchannels", 0, MAX_CHANNEL + 1, usedChannels.size),
    chunks: root.whole("nchunksperloop", 1, MAX_CHUNKS, largestBufferChunks(elements)),
    minBytes,
    maxBytes,
    gpus,
  };
}

/** Early files have no nchunksperloop. Later ones give it this value. */
function largestBufferChunks(gpus: readonly Element[]): number | undefined {
  const counts = gpus.flatMap((gpu) => ["i_chunks", "o_chunks"].map((key) => gpu.whole(key, 0, MAX_CHUNKS, 0)));
  return counts.reduce((most, count) => Math.max(most, count)) || undefined;
}

function readInOrder<T extends { id: number }>(elements: readonly Element[], read: (element: Element) => T): T[] {
  const lines = new Map<number, number>();
  const items = elements.map((element) => {
    const item = read(element);
    const first = lines.get(item.id);
    if (first) throw element.error(`There is already a <${element.name}> numbered ${item.id}, on line ${first}.`);
    lines.set(item.id, element.line);
    return item;
  });
  return items.sort((a, b) => a.id - b.id);
}

function readGpu(gpu: Element, ranks: number): Gpu {
  const id = gpu.whole("id", 0, ranks - 1);
  const blocks = readInOrder(gpu.open(ATTRIBUTES.gpu, "tb"), (block) => readThreadBlock(block, id, ranks));
  return { id, line: gpu.line, blocks };
}

function readThreadBlock(block: Element, rank: number, ranks: number): ThreadBlock {
  const [sendPeer, receivePeer] = ["send", "recv"].map((key) => block.whole(key, NONE, ranks - 1, NONE));
  // Some versions of msccl-tools write <op step=> for <step s=>.
  const steps = readInOrder(block.open(ATTRIBUTES.tb, "step", "op"), (element) => {
    const step = readStep(element);
    if (step.sends) checkPeer(element, "send", sendPeer, rank);
    if (step.receives) checkPeer(element, "recv", receivePeer, rank);
    return step;
  });
  return {
    id: block.whole("id", 0, MAX_ID),
    sendPeer,
    receivePeer,
    channel: block.whole("chan", sendPeer === NONE && receivePeer === NONE ? NONE : 0, MAX_CHANNEL, 0),
    steps,
  };
}

function checkPeer(step: Element, key: string, peer: number, rank: number): void {
  if (peer !== NONE && peer !== rank) return;
  throw step.error(
    `A step of type ${quote(step.text("type"))} needs another GPU as ${key} of its <tb>, which is ${peer}.`,
  );
}

function readStep(step: Element): Step {
  step.open(ATTRIBUTES.step);
  const type = step.text("type")?.toLowerCase() ?? "";
  if (!TYPES.has(type)) throw badValue(step, `type of <${step.name}>`, type, `one of ${[...TYPES].join(", ")}`);
  const awaitedBlock = step.whole("depid", NONE, MAX_ID, NONE);
  const [sends, receives] = [SENDING_TYPES.includes(type), RECEIVING_TYPES.includes(type)];
  // Beside an attribute that we do not know, a missing cnt is more likely misspelt than 1.
  const usualChunks = step.hasOnly(ATTRIBUTES.step) ? 1 : undefined;
  return {
    id: step.whole(step.name === "op" ? "step" : "s", 0, MAX_ID),
    line: step.line,
    type,
    sends,
    receives,
    chunks: sends || receives ? step.whole("cnt", 0, MAX_CHUNKS, usualChunks) : 0,
    awaitedBlock,
    awaitedStep: awaitedBlock === NONE ? NONE : step.whole("deps", 0, MAX_ID),
  };
}
