import fc from "fast-check";
import { expect, test } from "vitest";
import { Wiring } from "../../src/topology/wiring.js";
import { FreeHosts } from "../../src/workloads/placement/free-hosts.js";
import { place } from "../../src/workloads/placement/placement.js";
import { graph } from "../support/simulate.js";

const HOSTS = [...Array(24).keys()];

test("what is kept from job to job is what a fresh look at the free hosts gives", () => {
  const leaves = fc.array(fc.nat(5), { minLength: HOSTS.length, maxLength: HOSTS.length });
  const takings = fc.array(fc.array(fc.constantFrom(...HOSTS), { maxLength: 5 }));
  const property = fc.property(leaves, takings, (leafOf, rounds) => {
    const wiring = new Wiring(
      graph(
        HOSTS.length,
        HOSTS.map((host) => [host, HOSTS.length + leafOf[host]]),
      ),
    );
    const free = new FreeHosts(HOSTS, wiring);
    let left = HOSTS;
    for (const taken of rounds) {
      free.remove(taken);
      left = left.filter((host) => !taken.includes(host));
      const used = [...new Set(left.map((host) => leafOf[host]))];
      const byLeaf = used.map((leaf) => left.filter((host) => leafOf[host] === leaf));
      expect([free.count, free.first(3), free.byLeaf()]).toEqual([left.length, left.slice(0, 3), byLeaf]);
      // A small job gets the first ranks of one that takes all.
      expect(place(free, 3, "spread", wiring)).toEqual(place(free, left.length, "spread", wiring).slice(0, 3));
    }
  });
  fc.assert(property, { seed: 1 });
});
