/** An experiment of htsim as a scenario. */
import { InputError, type Warn } from "../../settings/errors.js";
import { LIMITS } from "../../settings/limits.js";
import { formatTime, PS_PER_US } from "../../settings/units.js";
import { readFlowFile } from "../flow-file.js";
import { cutLinks, slowedLinks } from "./faults.js";
import { HtsimFlags } from "./flags.js";
import { FAILURES_NOTE } from "./matrix.js";
import { locate, readNetwork } from "./network.js";
import type { HtsimProgram } from "./program.js";
import { roceSettings } from "./roce.js";
import { uecSettings } from "./uec.js";

const COMMENTS = {
  "transport.balancing": "The hash is not htsim's, so single flows differ from it as they do between its seeds.",
  stop: "From -end, which is 1,000 us by default.",
};

const LOG_FLAGS = ["o", "log", "logtime", "logtime_us", "debug"] as const;

/** `refer` turns the path of an input file into what the scenario should say. */
export function convertHtsim(
  args: readonly string[],
  program: HtsimProgram | undefined,
  refer: (path: string) => string,
  warn: Warn,
) {
  const flags = new HtsimFlags(args, program, warn);
  const isUec = flags.program === "uec";
  const { flowPath, flowFile, hosts } = readMatrix(flags);
  const network = readNetwork(flags, hosts, refer);
  const slowed = slowedLinks(flags, network.clos);
  const cut = isUec ? cutLinks(flags, network.clos, flowPath, flowFile.failures ?? []) : [];
  const { title, fabric, transport, startUnit, comments } = isUec
    ? uecSettings(flags, network, flowFile.flows, slowed.length > 0)
    : roceSettings(flags, network, flowFile.flows);
  const endUs = flags.whole("end", 0, LIMITS.timePs / PS_PER_US) ?? 1000;
  const settings = {
    seed: flags.whole("seed", 0, Number.MAX_SAFE_INTEGER) ?? 13,
    topology: network.setting,
    fabric: { ...fabric, switchDelay: network.switchDelay, convergence: cut.length > 0 ? "0us" : undefined },
    transport,
    jobs: [{ name: "flows", workload: { kind: "flows", path: refer(flowPath), startUnit } }],
    faults: slowed.length + cut.length > 0 ? [...slowed, ...cut] : undefined,
    stop: endUs === 0 ? undefined : formatTime(endUs * PS_PER_US),
  };
  flags.onlyFirst("host_queue_type", ["fair_prio", "prio", "swift"], "a host's flows take turns");
  if (cut.length > 0) {
    flags.warnAbout("tm", "has failure lines. Routes avoid those links from the start, where htsim keeps its routes.");
  }
  if (!flags.has("conn_reuse") && flowFile.flows.triggers?.some(({ onReceived }) => onReceived.length > 0)) {
    const unless = isUec ? " without -conn_reuse" : "";
    flags.warnAbout("tm", `uses recv_done_trigger, which htsim_${flags.program} never fires${unless}. Here it fires.`);
  }
  for (const flag of LOG_FLAGS) flags.unmodelled(flag, "htsim's logs are not written, and a run has its own results");
  flags.warnOfUnheeded();
  return { title, settings, comments: { ...COMMENTS, ...comments }, topology: network.topology, flowFile };
}

function readMatrix(flags: HtsimFlags) {
  const written = flags.text("tm");
  if (written === undefined) {
    throw new InputError("-tm is missing. Give htsim's flags after --, as in: import htsim -- -nodes 128 -tm perm.cm");
  }
  const flowPath = locate(written);
  const isUec = flags.program === "uec";
  // For htsim_roce only whether a start is 0 matters, and in picoseconds none is out of range.
  const flowFile = readFlowFile(flowPath, isUec ? "us" : "ps", (message) => {
    if (!isUec || !message.endsWith(FAILURES_NOTE)) flags.warn(message);
  });
  const hosts = flowFile.declaredHosts;
  if (hosts === undefined)
    throw flags.error("tm", 'is not an htsim matrix, which begins with a line such as "Nodes 16".');
  if ((flags.whole("nodes", 2, LIMITS.hosts) ?? hosts) !== hosts) {
    throw flags.error("nodes", `does not fit ${flowPath}, which says Nodes ${hosts}. They must be equal.`);
  }
  return { flowPath, flowFile, hosts };
}
