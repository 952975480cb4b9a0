import type { Signal } from "../../packet/network.js";
import type { Mail } from "../../simulation/shard.js";

/** The memory through which the threads of a run meet. It is cloned to each. */
export interface Meeting {
  readonly size: number;
  readonly figures: number;
  /** Whether a thread that waits may keep its core for a moment. */
  readonly spins: boolean;
  readonly control: Int32Array;
  /** By member: the simulated time, and the payload that it has delivered. */
  readonly progress: Float64Array;
  /** Two boxes for each member: it fills one while others may still read the other. */
  readonly boxes: readonly SharedArrayBuffer[];
}

/** Each on a cache line of its own. */
export const enum Control {
  Arrived = 0,
  Round = 16,
  Sleepers = 32,
  Stop = 48,
  Words = 64,
}

/** A box begins with these doubles. The figures follow, and then a piece of the mail: its records, and its signals. */
const enum Box {
  RecordDoubles,
  SignalDoubles,
  Figures,
}

const SIGNAL_DOUBLES = 3;
/** Pages cost memory only once they are touched. Larger mail passes in pieces. */
const PIECE_DOUBLES = 2 ** 21;
/** About 100 us. Waking a sleeper takes a third of that. */
const SPINS = 20_000;
/** Where other programs want the cores, spinning keeps the awaited thread from running. So failures earn rests from it. */
const LONGEST_REST = 64;

export function createMeeting(size: number, figures: number, spins: boolean, pieceDoubles = PIECE_DOUBLES): Meeting {
  return {
    size,
    figures,
    spins,
    control: new Int32Array(new SharedArrayBuffer(4 * Control.Words)),
    progress: new Float64Array(new SharedArrayBuffer(16 * size)),
    boxes: Array.from({ length: 2 * size }, () => new SharedArrayBuffer(8 * (Box.Figures + figures + pieceDoubles))),
  };
}

interface Views {
  readonly head: Float64Array;
  readonly figures: Float64Array;
  readonly piece: Float64Array;
}

/** One thread's link to the others of its run. */
export class SharedTeam {
  /** By side, then by member. */
  private readonly sides: Views[][];
  private side = 0;
  /** In waits without spinning: the last rest, and what is left of it. */
  private rest = 0;
  private restLeft = 0;

  constructor(
    private readonly meeting: Meeting,
    private readonly index: number,
  ) {
    const { size, figures, boxes } = meeting;
    const views = boxes.map((box) => {
      const all = new Float64Array(box);
      return {
        head: all,
        figures: all.subarray(Box.Figures, Box.Figures + figures),
        piece: all.subarray(Box.Figures + figures),
      };
    });
    this.sides = [views.slice(0, size), views.slice(size)];
  }

  /** Gives these to the other members, and waits for theirs. The answer has all members', in order, until the next call. */
  meet(figures: Float64Array, mail: Mail | undefined): { figures: Float64Array[]; mail: Mail[] } {
    const doubles = mail && encode(mail);
    let boxes = this.pass(figures, mail, doubles, 0);
    const room = boxes[0].piece.length;
    const lengths = boxes.map(({ head }) => head[Box.RecordDoubles] + head[Box.SignalDoubles]);
    let letters = boxes.map(({ piece }) => piece);
    const longest = Math.max(...lengths);
    if (longest > room) {
      letters = lengths.map((length) => new Float64Array(length));
      for (let from = 0; from < longest; from += room) {
        if (from > 0) boxes = this.pass(figures, mail, doubles, from);
        for (const [member, length] of lengths.entries()) {
          if (from < length) letters[member].set(boxes[member].piece.subarray(0, Math.min(room, length - from)), from);
        }
      }
    }
    const all: Mail[] = [];
    boxes.forEach(({ head }, member) => {
      if (mail && member === this.index) all.push(mail);
      else if (lengths[member] > 0) all.push(decode(letters[member], head[Box.RecordDoubles], lengths[member]));
    });
    return { figures: boxes.map((box) => box.figures), mail: all };
  }

  private pass(
    figures: Float64Array,
    mail: Mail | undefined,
    doubles: Float64Array | undefined,
    from: number,
  ): Views[] {
    this.side ^= 1;
    const boxes = this.sides[this.side];
    const own = boxes[this.index];
    own.head[Box.RecordDoubles] = (mail?.records.words.length ?? 0) / 2;
    own.head[Box.SignalDoubles] = SIGNAL_DOUBLES * (mail?.signals.length ?? 0);
    own.figures.set(figures);
    if (doubles) own.piece.set(doubles.subarray(from, from + own.piece.length));
    this.waitForAll();
    return boxes;
  }

  private waitForAll(): void {
    const { control, size, spins } = this.meeting;
    const round = Atomics.load(control, Control.Round);
    if (Atomics.add(control, Control.Arrived, 1) === size - 1) {
      Atomics.store(control, Control.Arrived, 0);
      Atomics.add(control, Control.Round, 1);
      if (Atomics.load(control, Control.Sleepers) > 0) Atomics.notify(control, Control.Round);
      return;
    }
    if (spins && this.spinPast(round)) return;
    Atomics.add(control, Control.Sleepers, 1);
    while (Atomics.load(control, Control.Round) === round) Atomics.wait(control, Control.Round, round);
    Atomics.sub(control, Control.Sleepers, 1);
  }

  private spinPast(round: number): boolean {
    if (this.restLeft-- > 0) return false;
    const { control } = this.meeting;
    let spins = SPINS;
    while (spins > 0 && Atomics.load(control, Control.Round) === round) spins--;
    this.rest = spins > 0 ? 0 : Math.min(2 * this.rest + 1, LONGEST_REST);
    this.restLeft = this.rest;
    return spins > 0;
  }
}

function encode({ records: { words }, signals }: Mail): Float64Array {
  const doubles = new Float64Array(words.buffer, words.byteOffset, words.length / 2);
  if (signals.length === 0) return doubles;
  const all = new Float64Array(doubles.length + SIGNAL_DOUBLES * signals.length);
  all.set(doubles);
  for (const [at, { atPs, job, tag }] of signals.entries())
    all.set([atPs, job, tag], doubles.length + SIGNAL_DOUBLES * at);
  return all;
}

/** Its first window is among its sender's figures. */
function decode(letter: Float64Array, recordDoubles: number, length: number): Mail {
  const signals: Signal[] = [];
  for (let at = recordDoubles; at < length; at += SIGNAL_DOUBLES)
    signals.push({ atPs: letter[at], job: letter[at + 1], tag: letter[at + 2] });
  return {
    records: { words: new Int32Array(letter.buffer, letter.byteOffset, 2 * recordDoubles), firstWindowPs: Number.NaN },
    signals,
  };
}
