import type { Warn } from "../settings/errors.js";
import type { Topology } from "../topology/topology.js";
import { readHtsimTopology } from "./htsim-topology.js";
import { readNs3Topology } from "./ns3-topology.js";
import { recognise, wrongFormat } from "./recognise.js";
import { readSimAiTopology } from "./simai-topology.js";
import { readTextFile } from "./text-file.js";

export interface TopologyFile {
  readonly format: "ns3-topology" | "simai-topology" | "htsim-topology";
  readonly topology: Topology;
}

export function readTopologyFile(path: string, warn: Warn): TopologyFile {
  return parseTopology(path, readTextFile(path), warn);
}

export function parseTopology(file: string, text: string, warn: Warn): TopologyFile {
  const format = recognise(file, text);
  if (format === "ns3-topology") return { format, topology: readNs3Topology(file, text, warn) };
  if (format === "simai-topology") return { format, topology: readSimAiTopology(file, text, warn) };
  if (format === "htsim-topology") return { format, topology: readHtsimTopology(file, text, warn) };
  throw wrongFormat(file, text, format, ["ns3-topology", "simai-topology", "htsim-topology"]);
}
