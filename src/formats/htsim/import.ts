/** An experiment of htsim as a scenario. */
import { InputError, type Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatTime, PS_PER_US } from "../../base/settings/units.js";
import type { StartUnit } from "../../workloads/flow-list.js";
import { readFlowFile } from "../flow-file.js";
import { slowedLinks } from "./faults.js";
import { HtsimFlags } from "./flags.js";
import { locate, readNetwork } from "./network.js";
import { FORK_LOGS, type HtsimFlag, type HtsimProgram } from "./program.js";
import { roceSettings } from "./roce.js";
import { endUsOf, startUnitOf, treeOf } from "./trees.js";
import { uecSettings } from "./uec.js";

const COMMENTS = {
  "transport.balancing": "The hash is not htsim's, so single flows differ from it as they do between its seeds.",
  stop: "From -end, or its default.",
};

const LOG_FLAGS = ["o", "log", "logtime", "logtime_us", "debug", ...Object.keys(FORK_LOGS)] as HtsimFlag[];

/** `refer` turns the path of an input file into what the scenario should say. */
export function convertHtsim(
  args: readonly string[],
  program: HtsimProgram | undefined,
  refer: (path: string) => string,
  warn: Warn,
  givenUnit?: StartUnit,
) {
  const flags = new HtsimFlags(args, program, warn);
  const isUec = flags.program === "uec";
  const { flowPath, flowFile, hosts } = readMatrix(flags);
  const network = readNetwork(flags, hosts, refer);
  const slowed = slowedLinks(flags, network.clos);
  const { title, fabric, transport, comments } = isUec
    ? uecSettings(flags, network, slowed.length > 0)
    : roceSettings(flags, network);
  const endUs = endUsOf(flags);
  const startUnit = givenUnit ?? startUnitOf(flags, flowFile.flows, endUs);
  const settings = {
    seed: flags.whole("seed", 0, Number.MAX_SAFE_INTEGER) ?? 13,
    topology: network.setting,
    fabric: { ...fabric, switchDelay: network.switchDelay },
    transport,
    jobs: [{ name: "flows", workload: { kind: "flows", path: refer(flowPath), startUnit } }],
    faults: slowed.length > 0 ? slowed : undefined,
    stop: Number.isFinite(endUs) ? formatTime(endUs * PS_PER_US) : undefined,
  };
  flags.modelled("host_queue_type", ["fair_prio"], ["prio", "swift"]);
  if (treeOf(flags) === "fork") {
    const units = `The unit of starts is ${startUnit} (--start-unit), and that of -end is us, where ATLAHS counts ms`;
    warn(`These flags are those of the REPS or the ATLAHS tree. ${units}. Other defaults are ATLAHS's.`);
  }
  if (flowFile.failures?.length) {
    const theirs = isUec ? "htsim keeps its routes" : "htsim_roce ignores them";
    flags.warnAbout("tm", `has failure lines. Those links are down and routes avoid them, where ${theirs}.`);
  }
  if (flowFile.flows.triggers?.some(({ onReceived }) => onReceived.length > 0)) {
    flags.warnAbout("tm", `uses recv_done_trigger, which htsim_${flags.program} does not fire. Here it fires.`);
  }
  for (const flag of LOG_FLAGS.filter((log) => flags.has(log))) {
    flags.warnAbout(flag, "is not used: htsim's logs are not written, and a run has its own results.");
  }
  flags.warnOfUnheeded();
  return {
    title,
    settings,
    comments: { ...COMMENTS, ...comments },
    topology: network.topology,
    // A start may be out of range in its true unit.
    flowFile: flowFile.flows.startPs.some(Boolean) ? readFlowFile(flowPath, startUnit, () => {}) : flowFile,
  };
}

function readMatrix(flags: HtsimFlags) {
  const written = flags.text("tm");
  if (written === undefined) {
    throw new InputError("-tm is missing. Give htsim's flags after --, as in: import htsim -- -nodes 128 -tm perm.cm");
  }
  const flowPath = locate(written);
  // The unit of the starts is not known yet. In picoseconds none is out of range.
  const flowFile = readFlowFile(flowPath, "ps", flags.warn);
  const hosts = flowFile.declaredHosts;
  if (hosts === undefined)
    throw flags.error("tm", 'is not an htsim matrix, which begins with a line such as "Nodes 16".');
  if ((flags.whole("nodes", 2, LIMITS.hosts) ?? hosts) !== hosts) {
    throw flags.error("nodes", `does not fit ${flowPath}, which says Nodes ${hosts}. They must be equal.`);
  }
  return { flowPath, flowFile, hosts };
}
