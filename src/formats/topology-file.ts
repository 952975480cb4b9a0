import { InputError, SettingError, type SettingPath, type Warn } from "../base/settings/errors.js";
import { isMapping } from "../base/settings/schema.js";
import { formatTime } from "../base/settings/units.js";
import { type FileOptions, fileOptions } from "../topology/settings.js";
import type { Topology } from "../topology/topology.js";
import { parseHtsimTopology } from "./htsim/topology.js";
import { readForwardingTables } from "./machines/forwarding-tables.js";
import { parseIbnetdiscover } from "./machines/ibnetdiscover.js";
import type { Machine } from "./machines/machine.js";
import { parseSlurmTopology } from "./machines/slurm-topology.js";
import { parseSimAiTopology } from "./ns3/simai-topology.js";
import { parseNs3Topology } from "./ns3/topology.js";
import { describeFormats, recognise, wrongFormat } from "./recognise.js";
import { readTextFile } from "./text/files.js";

const SIMULATORS = {
  "ns3-topology": parseNs3Topology,
  "simai-topology": parseSimAiTopology,
  "htsim-topology": parseHtsimTopology,
} as const;

/** With the keys of a `file` topology that apply to each. */
const MACHINES = {
  ibnetdiscover: { parse: parseIbnetdiscover, keys: ["names", "routes", "rate", "uplinkRate", "delay"] },
  "slurm-topology": {
    parse: parseSlurmTopology,
    keys: ["tree", "rate", "uplinkRate", "parallelLinks", "oversubscription", "delay"],
  },
};

type TopologyFormat = keyof typeof SIMULATORS | keyof typeof MACHINES;
const TOPOLOGY_FORMATS = [...Object.keys(SIMULATORS), ...Object.keys(MACHINES)] as TopologyFormat[];

export interface TopologyFile extends Partial<Machine> {
  readonly format: TopologyFormat;
  readonly topology: Topology;
}

/**
 * An unchecked scenario that names no kind of fabric gets InfiniBand if its topology is the dump of such a machine.
 * `find` turns a path of the scenario into the file's.
 */
export function withFileFabric(
  scenario: Readonly<Record<string, unknown>>,
  find: (path: string, at: SettingPath) => string,
) {
  const { topology } = scenario;
  const fabric = scenario.fabric ?? {};
  if (!isMapping(fabric) || (fabric.kind ?? null) !== null || !isMapping(topology)) return scenario;
  if (String(topology.kind).toLowerCase() !== "file" || typeof topology.path !== "string" || !topology.path)
    return scenario;
  const path = find(topology.path, ["topology", "path"]);
  if (recognise(path, readTextFile(path)) !== "ibnetdiscover") return scenario;
  if ((fabric.pfc ?? null) !== null) {
    const problem =
      "is a key of roce, and the topology is that of an InfiniBand machine. To run it as RoCE, add kind: roce.";
    throw new SettingError(["fabric", "pfc"], problem);
  }
  return { ...scenario, fabric: { ...fabric, kind: "infiniband" } };
}

/** For a run, which needs switches and must say what it assumes. */
export function readTopologyFile(path: string, warn: Warn, options = fileOptions()): TopologyFile {
  const found = parseTopology(path, readTextFile(path), warn, options);
  if (found.unusable) throw new InputError(found.unusable, { file: path, line: 1 });
  if (found.assumptions?.length) warn(`${path}: Assumed, as the file does not say: ${found.assumptions.join(" ")}`);
  if (options.routes === undefined) return found;
  const forwarding = readForwardingTables(options.routes, found.topology, warn);
  return { ...found, topology: { ...found.topology, forwarding } };
}

export function parseTopology(file: string, text: string, warn: Warn, options = fileOptions()): TopologyFile {
  const recognised = recognise(file, text);
  const format = TOPOLOGY_FORMATS.find((known) => known === recognised);
  if (!format) throw wrongFormat(file, text, recognised, describeFormats(TOPOLOGY_FORMATS));
  if (format !== "ibnetdiscover" && format !== "slurm-topology") {
    refuseOtherKeys(format, [], options);
    return { format, topology: SIMULATORS[format](file, text, warn) };
  }
  const { parse, keys } = MACHINES[format];
  refuseOtherKeys(format, keys, options);
  const machine = parse(file, text, options, warn);
  if (options.delayPs !== undefined || machine.topology.links.length === 0) return { format, ...machine };
  const delay = `Each cable's delay is ${formatTime(options.defaults.delayPs)} (topology.delay).`;
  return { format, ...machine, assumptions: [...machine.assumptions, delay] };
}

function refuseOtherKeys(format: TopologyFormat, keys: readonly string[], { given }: FileOptions): void {
  const key = given.find((name) => !keys.includes(name));
  if (key === undefined) return;
  const fitting = Object.entries(MACHINES).flatMap(([name, machine]) => (machine.keys.includes(key) ? [name] : []));
  const problem = `cannot apply to this file, whose format is ${format}. It is for ${fitting.join(" and ")} files. Leave it out.`;
  throw new SettingError(["topology", key], problem);
}
