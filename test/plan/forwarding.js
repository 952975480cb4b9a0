// Plays the switches: it knows the cabling and the tables, and nothing of how they were made.
import { expect } from "vitest";

/** `ids` and `routes` are rows of ids.csv and routes.csv, with `destId` for `dest_id`. */
export function expectTablesToDeliver({ nodes, links }, schedule, ids, routes) {
  const ports = new Map(nodes.map(({ name }) => [name, []]));
  for (const { a, b } of links) {
    for (const [from, next] of [
      [nodes[a].name, nodes[b].name],
      [nodes[b].name, nodes[a].name],
    ]) {
      ports.get(from).push({ next, cable: ports.get(from).filter((port) => port.next === next).length });
    }
  }
  const table = new Map(routes.map((row) => [`${row.switch} ${row.destId}`, row.port]));
  expect(table.size).toBe(routes.length);
  expect(routes.map(({ next, cable }) => ({ next, cable }))).toEqual(
    routes.map((row) => ports.get(row.switch)[row.port]),
  );
  expect(ids.map(({ destId }) => destId)).toEqual(ids.map((_, index) => index));

  const follow = (firstHop, destId) => {
    const hops = [firstHop];
    while (hops.length <= nodes.length && table.has(`${hops.at(-1).next} ${destId}`))
      hops.push(ports.get(hops.at(-1).next)[table.get(`${hops.at(-1).next} ${destId}`)]);
    return hops;
  };
  for (const { src, dst, path, cables, destId } of schedule) {
    expect([nodes[src].name, nodes[dst].name, ids[destId].host]).toEqual([path[0], path.at(-1), dst]);
    const hops = cables.map((cable, hop) => ({ next: path[hop + 1], cable }));
    expect(follow(hops[0], destId)).toEqual(hops);
    const response = ids.find(({ host, primary }) => host === src && primary).destId;
    expect(ports.get(path.at(-1)).map((port) => follow(port, response).at(-1).next)).toContain(path[0]);
  }
}
