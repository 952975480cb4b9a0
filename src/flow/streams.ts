import type { PortCounters } from "../fabric/counters.js";
import type { PathFinder } from "../routing/paths.js";
import { Courses } from "./courses.js";
import type { Fabric } from "./fabric.js";
import { expectedRate, FairShares } from "./fair-shares.js";
import { Endings, type Stream, type Transfer } from "./stream.js";
import type { Passage } from "./timing.js";

/** Changes are solved together if they lie within this share of each one's message, at the rate that it has or expects. */
const BATCH_SHARE = 1 / 256;
/** ... and within this many of its packets. */
const BATCH_PACKETS = 4;
/**
 * Where each change moves the rates of a crowd, solving them one by one costs the square of its size. So the share is at
 * least this much for each moving flow that the last solution changed, up to the most.
 */
const BATCH_SHARE_PER_FLOW = 2 ** -18;
const MOST_BATCH_SHARE = 1 / 64;
/** From this many such flows, what their new rates do to ACKs' load is left to the next solution, if that is near. */
const CROWD_FLOWS = 256;

export interface StreamEvents {
  /** All of the message has left, and its stream has the times of its arrival and answer. */
  onLeft(transfer: Transfer, passage: Passage): void;
  /** Asks for `begin` when the stream's first message is ready. */
  wake(stream: Stream, atPs: number): void;
}

/** Moves messages through the fabric at their fair rates. */
export class Streams {
  /** Rates must be solved before anything after this happens. */
  solveByPs = Number.POSITIVE_INFINITY;
  readonly endings = new Endings();
  private readonly shares = new FairShares<Stream>((stream) => {
    if (stream.pace > 0) this.disturbed++;
    this.setPace(stream, this.changedPs);
  });
  private readonly courses: Courses;
  private edition = 0;
  /** The time of the latest change. */
  private changedPs = 0;
  /** How long it could wait to be solved. */
  private waitPs = 0;
  /** Streams that were moving, and got another rate from the last solution. */
  private disturbed = 0;

  constructor(
    private readonly fabric: Fabric,
    private readonly paths: PathFinder,
    private readonly events: StreamEvents,
  ) {
    this.courses = new Courses(fabric, paths);
  }

  get work(): number {
    return this.shares.solved;
  }

  /** Gives it the course that is now in force. */
  route(stream: Stream): void {
    const { job, ends } = stream;
    const course = this.courses.find(ends, job.transport, job.rules);
    stream.edition = this.edition;
    stream.isCutOff = course === undefined;
    stream.timing = course
      ? job.timingOn(course.there, course.back)
      : job.timingOn(this.paths.between(ends.src, ends.dst), this.paths.between(ends.dst, ends.src));
    stream.ackRatio = stream.timing.ackRatio;
    if (!course) return;
    stream.data = course.data;
    stream.acks = course.acks;
  }

  post(transfer: Transfer, nowPs: number): void {
    const { stream } = transfer;
    if (stream.last) stream.last.next = transfer;
    stream.last = transfer;
    if (stream.first) return;
    stream.first = transfer;
    if (transfer.readyPs > nowPs) this.events.wake(stream, transfer.readyPs);
    else this.begin(stream, nowPs);
  }

  /** Starts the stream's first message. Straight after another, it mostly changes no rate. */
  begin(stream: Stream, nowPs: number): void {
    if (stream.edition !== this.edition) this.route(stream);
    const passage = stream.timing.passage((stream.first as Transfer).bytes);
    stream.passage = passage;
    stream.left = stream.uncounted = 1;
    stream.sincePs = nowPs;
    const findsIdle = stream.answerPs < 0 || (stream.answerPs <= nowPs && stream.limitBps === Number.POSITIVE_INFINITY);
    const cap = stream.timing.capOf(passage, stream.limitBps, findsIdle);
    if (!stream.isPresent) {
      stream.cap = cap;
      if (!stream.isCutOff) this.shares.add(stream);
      this.noteChange(stream, nowPs);
    } else if (cap !== stream.cap) {
      this.shares.setCap(stream, cap);
      this.noteChange(stream, nowPs);
    }
    this.setPace(stream, nowPs);
  }

  /** Ends the message that is next to have left. */
  endNext(nowPs: number): void {
    const [stream] = this.endings.streams;
    const transfer = stream.first as Transfer;
    const passage = stream.passage as Passage;
    const { next } = transfer;
    this.count(stream, 0);
    stream.job.changeRate(nowPs, stream.pace * passage.bytes, 0);
    stream.pace = 0;
    // A short message must not overtake the one before it.
    stream.arrivalPs = Math.max(stream.arrivalPs + 1, nowPs + passage.arrivalPs);
    stream.answerPs = Math.max(stream.answerPs + 1, stream.arrivalPs, nowPs + passage.answerPs);
    stream.first = next;
    transfer.next = undefined;
    if (next && next.readyPs <= nowPs) this.begin(stream, nowPs);
    else {
      this.noteChange(stream, nowPs);
      this.shares.remove(stream);
      this.endings.delete(stream);
      stream.passage = undefined;
      if (next) this.events.wake(stream, next.readyPs);
      else stream.last = undefined;
    }
    this.events.onLeft(transfer, passage);
  }

  /** `nextPs` is when the next thing happens. It may leave some work, and then moves `solveByPs` past that. */
  solve(nextPs = Number.POSITIVE_INFINITY): void {
    const laterPs = this.solveByPs + this.waitPs;
    const isHurried = this.disturbed >= CROWD_FLOWS && nextPs < laterPs;
    this.disturbed = 0;
    this.shares.solve(isHurried ? 1 : undefined);
    this.solveByPs = isHurried ? laterPs : Number.POSITIVE_INFINITY;
  }

  /** Brings links and routes up to date, and moves the streams whose course has changed. */
  followFaults(nowPs: number): void {
    const { shares } = this;
    this.solve();
    const streams = this.countAll(nowPs);
    this.fabric.moveTo(nowPs, (link, capacity) => shares.setCapacity(link, capacity));
    this.courses.forget();
    this.edition++;
    for (const stream of streams) if (stream.isPresent) shares.remove(stream);
    for (const stream of streams) {
      this.route(stream);
      this.setPace(stream, nowPs);
      if (!stream.isCutOff) shares.add(stream);
    }
    this.changedPs = this.solveByPs = nowPs;
  }

  finish(endPs: number): PortCounters {
    this.countAll(endPs);
    return this.fabric.finish();
  }

  private countAll(nowPs: number): Stream[] {
    const streams = [...this.endings.streams];
    for (const stream of streams) {
      advance(stream, nowPs);
      this.count(stream, stream.left);
    }
    return streams;
  }

  private count(stream: Stream, left: number): void {
    const { bytes, wireBytes, ackBytes } = stream.passage as Passage;
    const share = stream.uncounted - left;
    stream.uncounted = left;
    this.fabric.carry(stream.data, share * bytes, share * wireBytes);
    this.fabric.carry(stream.acks, 0, share * ackBytes);
  }

  private noteChange(stream: Stream, nowPs: number): void {
    const { workBytes, streamPs, packets } = stream.passage as Passage;
    const rate = expectedRate(stream, workBytes / streamPs);
    const crowdShare = Math.min(MOST_BATCH_SHARE, this.disturbed * BATCH_SHARE_PER_FLOW);
    const share = Math.max(crowdShare, Math.min(BATCH_SHARE, BATCH_PACKETS / packets));
    this.waitPs = rate > 0 ? (workBytes / rate) * share : 0;
    this.changedPs = nowPs;
    this.solveByPs = Math.min(this.solveByPs, nowPs + this.waitPs);
  }

  /** A stream that had no rate yet has the new one from its own start, so that batching does not delay it. */
  private setPace(stream: Stream, atPs: number): void {
    const { bytes, workBytes } = stream.passage as Passage;
    if (stream.pace > 0) advance(stream, atPs);
    const pace = stream.rate / workBytes;
    stream.job.changeRate(stream.sincePs, stream.pace * bytes, pace * bytes);
    stream.pace = pace;
    this.endings.set(stream, pace > 0 ? stream.sincePs + Math.round(stream.left / pace) : Number.POSITIVE_INFINITY);
  }
}

function advance(stream: Stream, atPs: number): void {
  if (atPs <= stream.sincePs) return;
  stream.left = Math.max(0, stream.left - stream.pace * (atPs - stream.sincePs));
  stream.sincePs = atPs;
}
