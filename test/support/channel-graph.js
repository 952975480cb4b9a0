/**
 * Follows `hopsOf(node, dst)`, a list of ports, between all hosts, with none of the product's code. Returns whether the
 * channel dependency graph has a cycle, the pairs on each port, and the pairs of which some path does not arrive.
 */
export function followRoutes(wiring, hopsOf) {
  const hosts = [...wiring.topology.nodes.keys()].filter((node) => !wiring.isSwitch(node));
  const waitsFor = Array.from({ length: wiring.portCount }, () => new Set());
  const pairs = new Array(wiring.portCount).fill(0);
  let lost = 0;
  for (const dst of hosts) {
    const follow = (node, from, share, hops) => {
      if (node === dst) return;
      const ports = hops > wiring.topology.nodes.length ? [] : hopsOf(node, dst);
      if (ports.length === 0) lost++;
      for (const port of ports) {
        waitsFor[from]?.add(port);
        pairs[port] += share / ports.length;
        follow(wiring.neighbourOf(port), port, share / ports.length, hops + 1);
      }
    };
    for (const src of hosts) follow(src, -1, 1, 0);
  }
  const state = [];
  const leadsRound = (port) => {
    if (state[port]) return state[port] === "open";
    state[port] = "open";
    const found = [...waitsFor[port]].some(leadsRound);
    state[port] = "closed";
    return found;
  };
  return { hasCycle: waitsFor.some((_, port) => leadsRound(port)), pairs, lost };
}

/** The one hop that `d-mod-k` takes, for `followRoutes`. */
export function staticHops(router, salt) {
  const { wiring } = router.routes;
  return (node, dst) => [
    wiring.isSwitch(node) ? router.switchPort(salt, node, node, dst, 0) : router.hostPort(salt, node, dst, 0),
  ];
}
