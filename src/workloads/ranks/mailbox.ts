import { ANY } from "./schedule.js";

/** A message or a receive that waits for the other. */
interface Entry {
  readonly row: number;
  readonly order: number;
  taken: boolean;
}

interface Line {
  readonly entries: Entry[];
  first: number;
}

/** Pairs one rank's messages with its receives as MPI does: each takes the earliest that it fits. */
export class Mailbox {
  /** Messages that no receive has taken. */
  unreceived = 0;
  private readonly messages = new Map<number, Line>();
  private readonly receives = new Map<number, Line>();
  private order = 0;

  /** Tags are numbered from 0, without gaps. */
  constructor(
    private readonly ranks: number,
    private readonly hasWildcards: boolean,
  ) {}

  /** Returns the row of the receive that takes the message, or -1. */
  deliver(src: number, tag: number): number {
    const keys = [this.keyOf(src, tag)];
    if (this.hasWildcards) keys.push(this.keyOf(ANY, tag), this.keyOf(src, ANY), this.keyOf(ANY, ANY));
    let earliest: Entry | undefined;
    for (const key of keys) {
      const entry = firstOf(this.receives, key);
      if (entry && (!earliest || entry.order < earliest.order)) earliest = entry;
    }
    if (earliest) {
      earliest.taken = true;
      return earliest.row;
    }
    const entry = { row: -1, order: 0, taken: false };
    for (const key of keys) enqueue(this.messages, key, entry);
    this.unreceived++;
    return -1;
  }

  /** Returns whether a message was waiting. */
  receive(row: number, src: number, tag: number): boolean {
    const key = this.keyOf(src, tag);
    const message = firstOf(this.messages, key);
    if (message) {
      message.taken = true;
      this.unreceived--;
    } else enqueue(this.receives, key, { row, order: this.order++, taken: false });
    return message !== undefined;
  }

  private keyOf(src: number, tag: number): number {
    return (tag + 1) * (this.ranks + 1) + src + 1;
  }
}

function enqueue(lines: Map<number, Line>, key: number, entry: Entry): void {
  if (firstOf(lines, key)) lines.get(key)?.entries.push(entry);
  else lines.set(key, { entries: [entry], first: 0 });
}

function firstOf(lines: Map<number, Line>, key: number): Entry | undefined {
  const line = lines.get(key);
  if (!line) return undefined;
  while (line.entries[line.first]?.taken) line.first++;
  if (line.first === line.entries.length) lines.delete(key);
  return line.entries[line.first];
}
