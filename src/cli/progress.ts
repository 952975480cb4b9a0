import { aboutWait } from "../base/words.js";

const QUIET_MS = 1000;
const TERMINAL_EVERY_MS = 250;
const LOG_EVERY_MS = 10_000;
/** The estimate uses the pace of about this much recent time, since loaded and idle phases differ. */
const PACE_OVER_MS = 20_000;

/** Shows how far a long job is and the time left: in place on a terminal, and as a line now and then in a log. */
export class ProgressLine {
  private readonly startMs = performance.now();
  private dueMs = this.startMs + QUIET_MS;
  private readonly samples = [{ atMs: this.startMs, done: 0 }];
  private onScreen = false;

  update(done: number, detail: () => string): void {
    const nowMs = performance.now();
    if (nowMs < this.dueMs || done >= 1) return;
    const { isTTY } = process.stderr;
    this.dueMs = nowMs + (isTTY ? TERMINAL_EVERY_MS : Math.min(LOG_EVERY_MS, nowMs - this.startMs));
    while (this.samples.length > 1 && this.samples[1].atMs < nowMs - PACE_OVER_MS) this.samples.shift();
    const [since] = this.samples;
    this.samples.push({ atMs: nowMs, done });
    const leftMs = ((1 - done) * (nowMs - since.atMs)) / (done - since.done);
    const left = Number.isFinite(leftMs) ? `about ${aboutWait(Math.ceil(leftMs / 1000), 2)} left` : "time left unknown";
    const text = `${(100 * done).toFixed(1)}% done, ${detail()}, ${left}`;
    process.stderr.write(isTTY ? `\r${text}\x1b[K` : `${text}\n`);
    this.onScreen = isTTY;
  }

  clear(): void {
    if (this.onScreen) process.stderr.write("\r\x1b[K");
    this.onScreen = false;
  }
}
