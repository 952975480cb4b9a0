/** MSCCL XML: one collective, written out as the steps of every GPU. */

import { tally } from "../../base/collections/maps.js";
import { InputError, quote, type Warn } from "../../base/settings/errors.js";
import { formatCount } from "../../base/settings/units.js";
import { COLLECTIVES } from "../../workloads/collectives/kinds.js";
import type { Trace, TraceFacts, Work } from "../../workloads/ranks/schedule.js";
import { WorkBuilder } from "../../workloads/ranks/work-builder.js";
import { Place } from "../text/place.js";
import { type Message, messageBytes, pairSteps } from "./messages.js";
import { type Gpu, NONE, type Program, parseProgram, type Step } from "./program.js";

const PREFERRED_SIZE_BYTES = 2 ** 20;

export function parseMsccl(file: string, text: string, warn: Warn): Trace {
  const program = parseProgram(file, text, warn);
  const note = (message: string): void => warn(new Place(file).note(message, program.line));
  const kind = COLLECTIVES.find((name) => lettersOf(name) === lettersOf(program.collective));
  if (!kind && program.collective !== "custom") {
    note(`coll is ${quote(program.collective)}, which is not known. The steps run, but no bandwidth is worked out.`);
  }
  const messages = pairSteps(program);
  const defaultBytes = defaultSizeBytes(program);
  // Made at once, so that a cycle is refused when the file is read.
  const defaultWorks = worksOf(program, messages, defaultBytes);
  return {
    format: "msccl",
    ranks: program.gpus.length,
    facts: factsOf(program, messages, defaultBytes),
    takes: ["sizeBytes"],
    schedule(_ranks, { sizeBytes = defaultBytes }) {
      const isDefault = sizeBytes === defaultBytes;
      if (!isDefault) checkSize(program, sizeBytes, note);
      const works = isDefault ? defaultWorks : worksOf(program, messages, sizeBytes);
      return { works, communicators: [], ...(kind && { implements: { kind, bytes: sizeBytes } }) };
    },
  };
}

const lettersOf = (name: string): string => name.replace(/[-_ ]/g, "");

/** maxBytes itself is outside the range, unless that would leave none. */
function largestSizeBytes({ minBytes, maxBytes }: Program): number {
  return maxBytes === 0 ? Number.POSITIVE_INFINITY : Math.max(minBytes, maxBytes - 1);
}

function defaultSizeBytes(program: Program): number {
  const { minBytes, chunks } = program;
  const largestBytes = largestSizeBytes(program);
  const chunkBytes = Math.floor(Math.min(PREFERRED_SIZE_BYTES, largestBytes) / chunks);
  const evenBytes = Math.max(1, chunkBytes, Math.ceil(minBytes / chunks)) * chunks;
  return Math.max(chunks, Math.min(evenBytes, largestBytes));
}

function checkSize(program: Program, sizeBytes: number, note: Warn): void {
  const { minBytes, maxBytes, chunks } = program;
  const size = `A size of ${formatCount(sizeBytes)} bytes`;
  if (sizeBytes < chunks) {
    throw new Place(program.file, program.line).error(
      `${size} is less than a byte for each of the ${formatCount(chunks)} chunks.`,
    );
  }
  const consequence = "so MSCCL would not choose this program. It runs all the same.";
  if (sizeBytes < minBytes) note(`${size} is below minBytes, ${formatCount(minBytes)}, ${consequence}`);
  if (sizeBytes > largestSizeBytes(program))
    note(`${size} is not below maxBytes, ${formatCount(maxBytes)}, ${consequence}`);
}

interface StepBytes {
  readonly sent: Map<Step, number>;
  readonly received: Map<Step, number>;
}

function worksOf(program: Program, messages: readonly Message[], sizeBytes: number): Work[] {
  const bytes: StepBytes = { sent: new Map(), received: new Map() };
  messageBytes(messages, program.chunks, sizeBytes).forEach((count, at) => {
    bytes.sent.set(messages[at].send, count);
    bytes.received.set(messages[at].receive, count);
  });
  return program.gpus.map((gpu) => workOf(program.file, gpu, bytes));
}

function workOf(file: string, gpu: Gpu, bytes: StepBytes): Work {
  const builder = new WorkBuilder();
  const lastRows = new Map<string, number>();
  const waiting: [Step, number][] = [];
  for (const [position, { id, sendPeer, receivePeer, channel, steps }] of gpu.blocks.entries()) {
    const blockRow = builder.count;
    for (const step of steps) {
      const name = `tb ${id} step ${step.id} (line ${step.line})`;
      const [received, sent] = [bytes.received.get(step), bytes.sent.get(step)];
      if (step.awaitedBlock !== NONE) waiting.push([step, builder.count]);
      if (received !== undefined) builder.receive(name, receivePeer, received, channel);
      if (sent !== undefined) builder.send(name, sendPeer, sent, { tag: channel, channel, buffered: true });
      if (received === undefined && sent === undefined) builder.compute(name, 0, position);
      lastRows.set(`${id} ${step.id}`, builder.count - 1);
    }
    for (let row = blockRow + 1; row < builder.count; row++) builder.after(row, row - 1);
  }
  for (const [{ awaitedBlock, awaitedStep, line }, row] of waiting) {
    const awaited = lastRows.get(`${awaitedBlock} ${awaitedStep}`);
    if (awaited === undefined) {
      const reason = `This step waits for step ${awaitedStep} of tb ${awaitedBlock}, which GPU ${gpu.id} does not have.`;
      throw new InputError(reason, { file, line });
    }
    builder.after(row, awaited);
  }
  return builder.finish(`GPU ${gpu.id}`, { file, line: gpu.line });
}

function factsOf(program: Program, messages: readonly Message[], sizeBytes: number): TraceFacts {
  const { name, collective, protocol, channels, chunks, minBytes, maxBytes } = program;
  const blocks = program.gpus.flatMap((gpu) => gpu.blocks);
  const steps = blocks.flatMap((block) => block.steps);

  return {
    sends: messages.length,
    sendBytes: messageBytes(messages, chunks, sizeBytes).reduce((sum, bytes) => sum + bytes, 0),
    collectives: 0,
    sizeBytes,
    ...(minBytes > 0 && { minBytes }),
    ...(maxBytes > 0 && { maxBytes }),
    name,
    collective,
    protocol,
    channels,
    chunks,
    chunksSent: messages.reduce((sum, { send }) => sum + send.chunks, 0),
    threadBlocks: blocks.length,
    steps: steps.length,
    stepTypes: Object.fromEntries(tally(steps.map(({ type }) => type))),
    dependentSteps: steps.filter(({ awaitedBlock }) => awaitedBlock !== NONE).length,
  };
}
