import { inScratchFolder, mean } from "../validation/harness.js";
import { distinct, run, studyAxes, sweep } from "./runs.js";

const LEAF_SPINE = { kind: "leaf-spine", leaves: 8, spines: 8, hostsPerLeaf: 8 };
const LINK = ["leaf0", "spine1"];
const PACKET_BYTES = 1000 + 82 + 12;

const scenario = (jobs, more) => ({
  topology: LEAF_SPINE,
  fabric: { kind: "roce", mtu: 1000 },
  transport: { congestion: "libra" },
  jobs,
  ...more,
});
const permutation = (size) => ({ name: "permutation", hosts: "all", workload: { kind: "permutation", size } });
const incastHosts = (senders) => [0, ...Array.from({ length: senders }, (_, sender) => 8 + sender)];
const incast = (senders) => ({
  name: "incast",
  hosts: incastHosts(senders),
  workload: { kind: "incast", size: "1MB" },
});
const compared = (name, us, reference, referenceUs) => [
  name,
  us.toFixed(0),
  reference,
  referenceUs.toFixed(0),
  (us / referenceUs).toFixed(2),
];

async function cases(folder) {
  const longestUs = async (...args) => (await run(folder, scenario(...args))).flows.fctUs.max;
  const rows = [];
  for (const [name, size, topology] of [
    ["Permutation of 8 MB", "8MB", LEAF_SPINE],
    ["The same on a fat-tree, k = 8", "8MB", { kind: "fat-tree", k: 8 }],
    ["Permutation of 32 MB at 400 Gb/s", "32MB", { ...LEAF_SPINE, rate: "400Gbps" }],
  ]) {
    const libra = await run(folder, scenario([permutation(size)], { topology }));
    const ecmpUs = await longestUs([permutation(size)], { topology, transport: { congestion: "dcqcn" } });
    const loneUs = Math.max(...libra.rows.map((flow) => flow.ideal_us));
    rows.push(compared(name, libra.flows.fctUs.max, "A lone flow", loneUs));
    rows.push(compared("", libra.flows.fctUs.max, "ECMP and DCQCN", ecmpUs));
  }

  const healthy = await run(folder, scenario([permutation("8MB")]));
  for (const [name, fault] of [
    ["One link at 25 Gb/s", { link: LINK, rate: "25Gbps" }],
    ["One link at 2 Gb/s", { link: LINK, rate: "2Gbps" }],
    ["One link cut at 300 us", { at: "300us", link: LINK, down: true }],
  ]) {
    const us = await longestUs([permutation("8MB")], { faults: [fault] });
    rows.push(compared(name, us, "Healthy", healthy.flows.fctUs.max));
  }

  for (const senders of [16, 24, 56]) {
    const { flows, packets } = await run(folder, scenario([incast(senders)]));
    const name = `Incast of ${senders} × 1 MB (${packets.resent} resent)`;
    rows.push(compared(name, flows.fctUs.max, "The receiver's link", (packets.data * PACKET_BYTES * 8) / 1e5));
  }

  const involved = new Set(incastHosts(16));
  const uninvolvedUs = (result) =>
    mean(result.rows.filter(({ src, dst }) => !involved.has(src) && !involved.has(dst)).map((flow) => flow.fct_us));
  const mixed = await run(folder, scenario([permutation("8MB"), incast(16)]));
  rows.push(compared("Mean of bystanders to an incast of 16", uninvolvedUs(mixed), "No incast", uninvolvedUs(healthy)));
  return { header: ["Case", "Longest FCT (us)", "Set against", "(us)", "Ratio"], rows };
}

async function rivals(folder) {
  const runs = await sweep(folder, "libra", { sweep: studyAxes("libra") });
  const column = ({ speed, links }) => `${speed} ${links}`;
  const schemes = distinct(runs, "scheme").map((scheme) => runs.filter((one) => one.scheme === scheme));
  return {
    header: ["Scheme", ...schemes[0].map(column)],
    rows: schemes.map((own) => [`\`${own[0].scheme}\``, ...own.map((one) => one.fct_p99_us.toFixed(0))]),
  };
}

export const tables = async (folder) => ({ cases: await cases(folder), rivals: await inScratchFolder(rivals) });
