/** The flags of htsim's two programs, and which of them a command line is for. */
import { basename } from "node:path";
import { InputError, quote, type Warn } from "../../base/settings/errors.js";

export type HtsimProgram = "roce" | "uec";

/** These tables say how many values each flag takes. */
const COMMON = {
  nodes: 1,
  tiers: 1,
  topo: 1,
  tm: 1,
  linkspeed: 1,
  mtu: 1,
  hop_latency: 1,
  switch_latency: 1,
  queue_type: 1,
  host_queue_type: 1,
  q: 1,
  strat: 1,
  paths: 1,
  ar_method: 1,
  ar_sticky_delta: 1,
  failed: 1,
  end: 1,
  seed: 1,
  o: 1,
  log: 1,
  logtime: 1,
};

/** Of `htsim_uec` in the trees of REPS and ATLAHS. These only name outputs. */
export const FORK_LOGS = {
  collect_data: 0,
  connections_mapping: 0,
  data_collection_config: 1,
  data_collection_dir: 1,
  log_link: 0,
  print_stats_flows: 0,
  save_data_folder: 1,
  save_rtt: 0,
  switch_stats: 0,
};

export const FORK_FLAGS = { ...FORK_LOGS, enable_qa_gate: 0, exit_freeze: 1 };

const OWN = {
  roce: { pfc_thresholds: 2, start_delta: 1, dcqcn: 1, out_of_order: 0, nic_burst: 1, conns: 1 },
  uec: {
    sender_cc: 0,
    sender_cc_only: 0,
    sender_cc_algo: 1,
    receiver_cc: 0,
    receiver_cc_only: 0,
    cwnd: 1,
    target_q_delay: 1,
    qa_gate: 1,
    enable_accurate_base_rtt: 0,
    disable_base_rtt_update_on_nack: 0,
    load_balancing_algo: 1,
    ar_granularity: 1,
    sack_threshold: 1,
    sleek: 0,
    queue_size_bdp_factor: 1,
    ecn: 2,
    disable_trim: 0,
    trimsize: 1,
    conn_reuse: 0,
    planes: 1,
    pcie: 1,
    oversubscribed_cc: 0,
    force_disable_oversubscribed_cc: 0,
    ai: 1,
    md: 1,
    alpha: 1,
    logtime_us: 1,
    debug: 0,
    ...FORK_FLAGS,
  },
};

export type HtsimFlag = keyof typeof COMMON | keyof typeof OWN.roce | keyof typeof OWN.uec;

export const ARITY: Record<HtsimProgram, Readonly<Record<string, number>>> = {
  roce: { ...COMMON, ...OWN.roce },
  uec: { ...COMMON, ...OWN.uec },
};

/** Values of common flags that only one of the programs takes. */
const OWN_VALUES: Record<HtsimProgram, RegExp> = {
  roce: /^(?:queue_type lossless\w*|strat (?:single|ecmp|perm|rand|pull)|ar_method flowcount)$/,
  uec: /^(?:queue_type aeolus\w*|strat (?:rr_ecmp|ecmp_host_ecn|reactive_ecn)|log (?:nic|flow_events))$/,
};

export function flagName(word: string): string {
  return word.replace(/^--?/, "").toLowerCase();
}

/** `before` are the words ahead of the first flag. Each of `flags` is a flag and its values. */
export function chooseProgram(
  before: readonly string[],
  flags: readonly string[][],
  option: HtsimProgram | undefined,
  warn: Warn,
): HtsimProgram {
  const signs = [
    ...(option ? [{ program: option, text: `--program ${option}` }] : []),
    ...before.flatMap((word) => programNamed(word).map((program) => ({ program, text: quote(word) }))),
    ...flags.flatMap((words) => ownersOf(words).map((program) => ({ program, text: words.join(" ") }))),
  ];
  const [first] = signs;
  const other = signs.find(({ program }) => program !== first.program);
  if (other) {
    throw new InputError(
      `${other.text} belongs to htsim_${other.program}, but ${first.text} to htsim_${first.program}. Give the flags of one program.`,
    );
  }
  if (first) return first.program;
  if (flags.some(([word]) => flagName(word) === "strat")) {
    warn(
      "These flags fit both htsim_roce and htsim_uec. htsim_roce is assumed. To choose, give --program roce or uec.",
    );
    return "roce";
  }
  warn("htsim_uec is assumed, since htsim_roce does not run without -strat. To choose, give --program roce or uec.");
  return "uec";
}

function programNamed(word: string): HtsimProgram[] {
  const name = basename(word);
  if (!name.startsWith("htsim")) {
    throw new InputError(`Expected a flag of htsim_roce or htsim_uec, such as -tm FILE, but found ${quote(word)}.`);
  }
  if (name.startsWith("htsim_roce")) return ["roce"];
  if (name.startsWith("htsim_uec")) return ["uec"];
  if (!name.startsWith("htsim_")) return [];
  throw new InputError(
    `${quote(word)} is another of htsim's programs. Only experiments of htsim_roce and htsim_uec can be imported.`,
  );
}

function ownersOf([word, value = ""]: readonly string[]): HtsimProgram[] {
  const name = flagName(word);
  if (name === "goal") throw new InputError(`${word} names a GOAL schedule, which cannot be imported. Give -tm FILE.`);
  return (["roce", "uec"] as const).filter(
    (program) => Object.hasOwn(OWN[program], name) || OWN_VALUES[program].test(`${name} ${value.toLowerCase()}`),
  );
}
