import fc from "fast-check";
import { expect, test } from "vitest";
import { RandomStream } from "../../src/base/random.js";
import { Arena } from "../../src/packet/events/arena.js";
import { Engine } from "../../src/packet/events/engine.js";

function runAll(engine, handle, leads = false) {
  for (let startPs = engine.nextRoundPs(); startPs < Infinity; startPs = engine.nextRoundPs()) {
    engine.runRound(startPs, Infinity, { handle, preload: () => 0 }, leads);
  }
}

const newEngine = (lookaheadPs, shuffleTies = true) =>
  new Engine({
    lookaheadPs,
    shuffleTies,
    owned: Uint8Array.of(1),
    leaders: Uint8Array.of(1),
    longestRecordWords: 4,
    expectedRecords: 0,
  });

test("events run at their exact times, in order of time, then kind, then sending", () => {
  const event = fc.record({
    atPs: fc.oneof(fc.nat(20), fc.nat(3e6), fc.nat(2e9), fc.integer({ min: 8e15, max: 8e15 + 1e6 })),
    kind: fc.nat(2),
  });
  const check = (lookaheadPs, events) => {
    const engine = newEngine(lookaheadPs);
    for (const [id, { atPs, kind }] of events.entries()) {
      const record = engine.post(0, atPs - engine.nowPs, kind, 7, 4);
      engine.arena.i32[record + 2] = id;
    }
    const seen = [];
    runAll(engine, (kind, _, record) => seen.push({ atPs: engine.nowPs, kind, id: engine.arena.i32[record + 2] }));
    expect(seen).toEqual(
      events.map((item, id) => ({ ...item, id })).sort((a, b) => a.atPs - b.atPs || a.kind - b.kind),
    );
  };
  const rounds = fc.constantFrom(10_000, 33_333, 1e6);
  fc.assert(fc.property(rounds, fc.array(event, { maxLength: 300, size: "max" }), check), { seed: 1, numRuns: 60 });
});

test("a wake-up comes after its delay, within the round, in the ring or beyond it", () => {
  const engine = newEngine(50_000);
  const delays = [0, 1, 49_998, 1, 50_000, 6_399_999, 6_400_000, 3e12];
  engine.post(0, 50_000, 0, 0, 2);
  const times = [];
  runAll(engine, () => {
    times.push(engine.nowPs);
    if (times.length <= delays.length) engine.wake(delays[times.length - 1], 0, 0);
  });
  expect(times.slice(1).map((atPs, i) => atPs - times[i])).toEqual(delays);
});

test("no port always wins a tie, unless ties go by port", () => {
  const winsOf = (engine) => {
    for (let event = 0; event < 16_000; event++) engine.post(0, (1 + (event >> 2)) * 1e6, 0, 3 - (event % 4), 2);
    const wins = [0, 0, 0, 0];
    let events = 0;
    runAll(engine, (_, port) => {
      if (events++ % 4 === 0) wins[port]++;
    });
    return wins;
  };
  for (const count of winsOf(newEngine(1e6))) expect(Math.abs(count - 1000)).toBeLessThan(150);
  expect(winsOf(newEngine(1e6, false))).toEqual([4000, 0, 0, 0]);
});

test("a round holds any number of simultaneous events", () => {
  const engine = newEngine(1e6);
  for (let port = 0; port < 100_000; port++) engine.post(0, 1e6, 0, port, 2);
  const ports = new Set();
  runAll(engine, (_, port) => ports.add(port));
  expect(ports.size).toBe(100_000);
});

test("chains keep their records in order while the arena grows and reuses chunks", () => {
  const arena = new Arena(12, 0);
  const initialWords = arena.i32.length;
  const chains = new Int32Array(6);
  const expected = [[], [], []];
  const taken = [[], [], []];
  const random = new RandomStream("arena");
  const take = (chain) => {
    taken[chain].push(arena.i32[chains[2 * chain] + 1]);
    arena.shift(chains, 2 * chain);
  };
  for (let id = 0; id < 100_000; id++) {
    const chain = random.below(3);
    if (random.below(3) === 0 && chains[2 * chain] !== 0) take(chain);
    const doubles = 1 + random.below(6);
    const record = arena.append(chains, 2 * chain, 2 * doubles);
    arena.i32.set([doubles, id], record);
    expected[chain].push(id);
  }
  for (const chain of [0, 1, 2]) while (chains[2 * chain] !== 0) take(chain);
  expect(arena.i32.length).toBeGreaterThan(initialWords);
  expect(taken).toEqual(expected);
});

test("a random stream depends on its name and nothing else", () => {
  const draws = (...name) => {
    const stream = new RandomStream(...name);
    return Array.from({ length: 5 }, () => stream.uniform());
  };
  expect(draws(1, "ecn", 12)).toEqual(draws(1, "ecn", 12));
  const others = [draws(1, "ecn", 12), draws(2, "ecn", 12), draws(1, "ecn", 13), draws(1, "ecn1", 2)];
  expect(new Set(others.flat()).size).toBe(20);
});

test("a leader's events keep their order of sending, also at the end of the ring", () => {
  for (let dueRound = 125; dueRound < 132; dueRound++) {
    const engine = newEngine(1000);
    const post = (atPs, id) => {
      const record = engine.post(0, atPs - engine.nowPs, 0, 7, 4);
      engine.arena.i32[record + 2] = id;
    };
    for (let id = 0; id < 4; id++) post(1000 * id, id);
    const seen = [];
    const handle = (_kind, _target, record) => {
      const id = engine.arena.i32[record + 2];
      seen.push([engine.nowPs, id]);
      if (id < 4) post(1000 * dueRound, id + 4);
    };
    runAll(engine, handle, true);
    expect(seen).toEqual([0, 1, 2, 3, 4, 5, 6, 7].map((id) => [1000 * (id < 4 ? id : dueRound), id]));
  }
});
