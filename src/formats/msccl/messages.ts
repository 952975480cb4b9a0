/** Which step of an MSCCL program receives what each one sends, and how large that is. */

import { getOrCreate } from "../../base/collections/maps.js";
import { Place } from "../text/place.js";
import type { Program, Step } from "./program.js";

export interface Message {
  readonly send: Step;
  readonly receive: Step;
}

interface Connection {
  readonly sends: Step[];
  readonly receives: Step[];
}

/** Refuses a step without a partner, or with one of another size. */
export function pairSteps({ file, gpus }: Program): Message[] {
  const connections = new Map<string, Connection>();
  const connection = (from: number, to: number, channel: number): Connection => {
    const name = `From GPU ${from} to GPU ${to} on channel ${channel}`;
    return getOrCreate(connections, name, () => ({ sends: [], receives: [] }));
  };
  for (const { id, blocks } of gpus) {
    for (const { sendPeer, receivePeer, channel, steps } of blocks) {
      for (const step of steps) {
        if (step.sends) connection(id, sendPeer, channel).sends.push(step);
        if (step.receives) connection(receivePeer, id, channel).receives.push(step);
      }
    }
  }
  const place = new Place(file);
  const messages = [...connections].flatMap(([name, { sends, receives }]) => {
    const spare = sends[receives.length] ?? receives[sends.length];
    if (!spare) return sends.map((send, at) => ({ send, receive: receives[at] }));
    const counts = `the steps that send number ${sends.length} and those that receive ${receives.length}`;
    throw place.error(`This step has no partner. ${name}, ${counts}.`, spare.line);
  });
  const odd = messages.find(({ send, receive }) => send.chunks !== receive.chunks);
  if (odd) {
    const sizes = `This step has cnt ${odd.receive.chunks}, but its sender on line ${odd.send.line} has ${odd.send.chunks}`;
    throw place.error(`${sizes}. Give both the same cnt.`, odd.receive.line);
  }
  return messages;
}

/** The bytes of each message. Those that whole chunks leave over are assigned round robin, so that the total is exact. */
export function messageBytes(messages: readonly Message[], bufferChunks: number, sizeBytes: number): number[] {
  const chunkBytes = Math.floor(sizeBytes / bufferChunks);
  const spareBytes = sizeBytes % bufferChunks;
  let carried = 0;
  return messages.map(({ send: { chunks } }) => {
    const owed = carried + chunks * spareBytes;
    carried = owed % bufferChunks;
    return chunks * chunkBytes + Math.floor(owed / bufferChunks);
  });
}
