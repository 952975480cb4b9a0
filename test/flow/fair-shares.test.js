import { expect, test } from "vitest";
import { RandomStream } from "../../src/base/random.js";
import { FairShares, Flow, Link } from "../../src/flow/fair-shares.js";

/** Progressive filling from nothing. */
function reference(flows, links) {
  const rates = new Map();
  const shareOn = (flow, link) => flow.data.shares[flow.data.links.indexOf(link)] ?? 0;
  while (rates.size < flows.length) {
    const rising = flows.filter((flow) => !rates.has(flow));
    const levelOf = (link) =>
      [...rates].reduce((free, [flow, rate]) => free - shareOn(flow, link) * rate, link.capacity) /
      rising.reduce((sum, flow) => sum + shareOn(flow, link), 0);
    const levels = new Map(links.map((link) => [link, levelOf(link)]));
    const limits = rising.map((flow) => Math.min(flow.cap, ...flow.data.links.map((link) => levels.get(link))));
    const lowest = Math.min(...limits);
    rates.set(rising[limits.indexOf(lowest)], lowest);
  }
  return flows.map((flow) => rates.get(flow));
}

const flowOn = (links, shares = links.map(() => 1)) => Object.assign(new Flow(), { data: { links, shares } });

test.each([1, 2, 3, 4, 5, 6])("any series of changes gives the rates of a fresh solution, seed %i", (seed) => {
  const stream = new RandomStream(seed, "test");
  const below = (count) => Math.floor(stream.uniform() * count);
  const links = Array.from({ length: 4 * seed }, (_, id) => new Link(id, 1 + below(4)));
  const told = new Map();
  const shares = new FairShares((flow) => told.set(flow, flow.rate));
  const flows = [];
  for (let step = 0; step < 60; step++) {
    for (let changes = 1 + below(3); changes > 0; changes--) {
      const choice = below(10);
      if (flows.length < 3 || (choice < 5 && flows.length < 20)) {
        const own = [...new Set(Array.from({ length: 1 + below(3) }, () => links[below(links.length)]))];
        const flow = flowOn(
          own,
          own.map(() => 1 / (1 + below(3))),
        );
        flows.push(flow);
        shares.add(flow);
      } else if (choice < 8) shares.remove(flows.splice(below(flows.length), 1)[0]);
      else if (choice < 9) shares.setCap(flows[below(flows.length)], 0.1 + stream.uniform());
      else shares.setCapacity(links[below(links.length)], 1 + below(4));
    }
    shares.solve();
    const errors = reference(flows, links).map((rate, at) => Math.abs(told.get(flows[at]) / rate - 1));
    expect(Math.max(...errors)).toBeLessThan(1e-3);
  }
});

test("a change is solved only among the flows that it bears on", () => {
  const core = new Link(0, 1e6);
  const flows = Array.from({ length: 1000 }, (_, id) => flowOn([new Link(1 + id, 1), core]));
  const shares = new FairShares(() => {});
  for (const flow of flows) shares.add(flow);
  shares.solve();
  shares.add(flowOn(flows[7].data.links));
  shares.solve();
  expect(shares.solved).toBe(1002);
  expect([flows[6].rate, flows[7].rate]).toEqual([1, 0.5]);
});

test("ACKs take their share of a crowded link, and are not held to its fair rate", () => {
  const [there, back] = [new Link(0, 1), new Link(1, 1)];
  const lone = Object.assign(flowOn([there]), { acks: { links: [back], shares: [1] }, ackRatio: 0.2 });
  const crowd = Array.from({ length: 8 }, () => flowOn([back]));
  const shares = new FairShares(() => {});
  for (const flow of [lone, ...crowd]) shares.add(flow);
  shares.solve();
  expect([lone.rate, crowd[0].rate]).toEqual([1, 0.1]);
  shares.remove(lone);
  shares.solve();
  expect(crowd[0].rate).toBeCloseTo(0.125, 9);
});
