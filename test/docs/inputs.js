// Small files for the names that the docs' commands and scenarios use.
import { collective, compute, encode } from "../formats/chakra-helpers.js";
import { configWith, FLOWS, TOPOLOGY } from "../import/helpers.js";

const range = (count) => [...Array(count).keys()];
const hex = (value, digits) => value.toString(16).padStart(digits, "0");

/** Thirty-two hosts on two leaves, under one spine. Leaves go up by port 17. */
function infiniband() {
  const node = (kind, name, lid) => ({ name, lid, guid: `0002c903${hex(lid, 8)}`, kind, peers: [] });
  const hosts = range(32).map((at) => node("H", `node${String(at + 1).padStart(2, "0")} mlx5_0`, at + 1));
  const [leaves, spine] = [[node("S", "leaf1", 33), node("S", "leaf2", 34)], node("S", "spine", 35)];
  const join = (a, b) => {
    a.peers.push([b, b.peers.length + 1]);
    b.peers.push([a, a.peers.length]);
  };
  for (const [at, host] of hosts.entries()) join(host, leaves[at >> 4]);
  for (const leaf of leaves) join(leaf, spine);

  const id = ({ kind, guid }) => `"${kind}-${guid}"`;
  const cable = ([peer, port]) => `${id(peer)}[${port}]`;
  const about = ([peer]) => `"${peer.name}" lid ${peer.lid} 4xEDR`;
  const switches = [...leaves, spine];
  const portTo = (from, at) => (from === spine ? (at >> 4) + 1 : from === leaves[at >> 4] ? (at % 16) + 1 : 17);
  return {
    "fabric.txt": [
      ...switches.flatMap((one) => [
        `\nSwitch 36 ${id(one)} # "${one.name}" base port 0 lid ${one.lid} lmc 0`,
        ...one.peers.map((peer, at) => `[${at + 1}] ${cable(peer)} # ${about(peer)}`),
      ]),
      ...hosts.flatMap((one) => [
        `\nCa 1 ${id(one)} # "${one.name}"`,
        `[1](${one.guid}) ${cable(one.peers[0])} # lid ${one.lid} lmc 0 ${about(one.peers[0])}`,
      ]),
      "",
    ].join("\n"),
    "routes.txt": switches
      .flatMap((one) => [
        `Unicast lids [0x0-0x23] of switch Lid ${one.lid} guid 0x${one.guid} (${one.name}):`,
        ...hosts.map(({ lid }, at) => `0x${hex(lid, 4)} ${String(portTo(one, at)).padStart(3, "0")} `),
        "32 valid lids dumped \n",
      ])
      .join("\n"),
  };
}

const chakra = (folder) =>
  Object.fromEntries(
    range(4).map((rank) => [
      `${folder}/job.${rank}.et`,
      encode([compute(1), collective(2, { after: [1], comm_size: 1_000_000 })]),
    ]),
  );

const ns3 = (folder) => ({
  [`${folder}/config.txt`]: configWith({}),
  [`${folder}/topology.txt`]: TOPOLOGY,
  [`${folder}/flow.txt`]: FLOWS,
});

export const permutationMatrix = (hosts) =>
  `Nodes ${hosts}\nConnections ${hosts}\n${range(hosts)
    .map((src) => `${src}->${(src + hosts / 2) % hosts} id ${src + 1} start 0 size 40000\n`)
    .join("")}`;

export const INPUTS = {
  ...infiniband(),
  ...chakra("traces/llama"),
  ...chakra("my-trace"),
  ...ns3("."),
  ...ns3("mix"),
  "pair.yaml": `topology: { kind: star, hosts: 6 }
jobs:
  - { hosts: 3, workload: { kind: incast, size: 100KB } }
  - { hosts: 3, workload: { kind: incast, size: 100KB } }
`,
  "perm.cm": permutationMatrix(128),
};

/** Commands of a real cluster. What fabricsim reads of them is among the inputs, or in the formats' own tests. */
export const CLUSTER_TOOLS = /^(ibnetdiscover|dump_fts|darshan-dxt-parser) /;
