/** htsim's connection matrix (`.cm`, `.tm`). */

import { quote, suggestion, type Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatCount } from "../../base/settings/units.js";
import { type FailedLink, type FlowFile, FlowListBuilder, type StartUnit } from "../../workloads/flow-list.js";
import { Lines } from "../text/lines.js";
import { isNumber, readBytes, readTimePs, readWhole } from "../text/values.js";
import { onceEach } from "../text/warnings.js";
import { TriggerTable } from "./triggers.js";

const COUNTS = ["Nodes", "Connections", "Triggers", "Failures"] as const;
type CountName = (typeof COUNTS)[number];
const ATTRIBUTES = ["id", "start", "size", "trigger", "send_done_trigger", "recv_done_trigger", "prio", "msg"] as const;
type Attribute = (typeof ATTRIBUTES)[number];
type Attributes = Partial<Record<Attribute, string>>;

const MAX_ID = Number.MAX_SAFE_INTEGER;

/** The flow, or with `msg` the latest of the flows, that bears an id. */
interface Connection {
  readonly row: number;
  readonly line: number;
  readonly src: number;
  readonly dst: number;
  readonly isMessage: boolean;
  /** The flow cannot start before this time. */
  readonly earliestPs: number;
}

export function parseHtsimMatrix(file: string, text: string, startUnit: StartUnit, warn: Warn): FlowFile {
  return new MatrixReader(new Lines(file, text), startUnit, warn).read();
}

class MatrixReader {
  private readonly counts = new Map<CountName, { value: number; line: number }>();
  private readonly flows = new FlowListBuilder();
  private readonly connections = new Map<number, Connection>();
  private readonly triggers: TriggerTable;
  private readonly warnOnce: ReturnType<typeof onceEach>;
  private readonly failures: FailedLink[] = [];

  constructor(
    private readonly lines: Lines,
    private readonly startUnit: StartUnit,
    private readonly warn: Warn,
  ) {
    this.triggers = new TriggerTable(lines);
    this.warnOnce = onceEach(warn);
  }

  read(): FlowFile {
    while (this.lines.next()) this.readLine();
    const declaredHosts = this.required("Nodes");
    this.required("Connections");
    this.checkCount("Connections", this.flows.count, "flow");
    this.checkCount("Triggers", this.triggers.declaredCount, "trigger");
    this.checkCount("Failures", this.failures.length, "failure");
    const triggers = this.triggers.finish(this.warn);
    const flows = this.flows.finish();
    const { failures } = this;
    return {
      format: "htsim-matrix",
      flows: triggers.length > 0 ? { ...flows, triggers } : flows,
      declaredHosts,
      failures,
    };
  }

  private readLine(): void {
    const { lines } = this;
    const text = lines.fields.join(" ");
    if (/^[-+.]?\d\S* ?->/.test(text)) {
      this.readFlow(text);
      return;
    }
    const word = lines.fields[0].toLowerCase();
    const countName = COUNTS.find((name) => name.toLowerCase() === word);
    if (countName && (this.counts.size > 0 || /^[-+.]?\d/.test(lines.fields[1] ?? "0"))) this.readCount(countName);
    else if (this.counts.size === 0 && word !== "trigger" && word !== "failure") return;
    else if (word === "trigger") this.readTrigger();
    else if (word === "failure") this.readFailure();
    else if (this.flows.count === 0 && !/^\d/.test(word) && suggestion(word, COUNTS) === "") {
      this.warnOnce(lines, `The header line ${quote(lines.content)} is not read.`, "header");
    } else {
      throw lines.unexpected(`a flow such as "0->1 start 0 size 1000", a trigger, or one of ${COUNTS.join(", ")}`);
    }
  }

  private readCount(name: CountName): void {
    const { lines } = this;
    const earlier = this.counts.get(name);
    if (earlier) throw lines.error(`${name} is already given on line ${earlier.line}. Keep one.`);
    if (lines.fields.length !== 2) throw lines.unexpected(`${name} and one number`);
    const [min, max] = name === "Nodes" ? [1, LIMITS.hosts] : [0, LIMITS.flows];
    this.counts.set(name, { value: readWhole(lines, name, lines.fields[1], min, max), line: lines.line });
  }

  private required(name: CountName): number {
    const count = this.counts.get(name);
    if (!count) throw this.lines.error(`The header needs a line such as "${name} 16".`, 1);
    return count.value;
  }

  private checkCount(name: CountName, found: number, kind: string): void {
    const { value = 0, line = 1 } = this.counts.get(name) ?? {};
    if (value === found) return;
    const stated = this.counts.has(name) ? `${name} is ${formatCount(value)}` : `The header has no ${name} line`;
    throw this.lines.error(
      `${stated}, but the file has ${formatCount(found)} ${kind} lines. Write "${name} ${found}".`,
      line,
    );
  }

  private readTrigger(): void {
    const { lines } = this;
    const text = lines.fields.slice(1).join(" ").toLowerCase();
    const kind = /\b(?:oneshot|multishot|barrier)\b/.exec(text)?.[0];
    const id = /\bid (\S+)/.exec(text)?.[1];
    const count = /\bcount (\S+)/.exec(text)?.[1];
    const isBarrier = kind === "barrier";
    if (
      !kind ||
      id === undefined ||
      isBarrier !== (count !== undefined) ||
      lines.fields.length !== (isBarrier ? 6 : 4)
    ) {
      throw lines.unexpected('"trigger id N" and then "oneshot", "multishot" or "barrier count N"');
    }
    this.triggers.declare(
      readWhole(lines, "The trigger's id", id, 1, MAX_ID),
      kind === "multishot" ? kind : "barrier",
      readWhole(lines, "count", count ?? "1", 1, 2 * LIMITS.flows),
    );
  }

  private readFailure(): void {
    const { lines } = this;
    const text = lines.fields.slice(1).join(" ").toLowerCase();
    const [tier, switchId, linkId] = [/\bswitch_type (tor|agg|core)\b/, /\bswitch_id (\S+)/, /\blink_id (\S+)/].map(
      (pattern) => pattern.exec(text)?.[1],
    );
    if (!tier || !switchId || !linkId || lines.fields.length !== 7) {
      throw lines.unexpected('"failure switch_type AGG switch_id N link_id N"');
    }
    this.failures.push({
      tier: ["tor", "agg", "core"].indexOf(tier),
      switchId: readWhole(lines, "switch_id", switchId, 0, LIMITS.switches),
      uplink: readWhole(lines, "link_id", linkId, 0, LIMITS.hosts),
      line: lines.line,
    });
  }

  private readFlow(text: string): void {
    const { lines, triggers } = this;
    const arrow = text.indexOf("->");
    const words = text
      .slice(arrow + 2)
      .trimStart()
      .split(" ");
    const lastHost = this.required("Nodes") - 1;
    const src = readWhole(lines, "The source", text.slice(0, arrow).trimEnd(), 0, lastHost);
    const dst = readWhole(lines, "The destination", words[0], 0, lastHost);
    const given = this.readAttributes(words);
    if (given.size === undefined) throw lines.unexpected('a flow with a size, such as "size 1000"');
    const bytes = readBytes(lines, "size", given.size);
    if (bytes === 0)
      throw lines.error("size is 0, which in htsim means sending for ever. Give a size of 1 byte or more.");
    if (given.prio !== undefined)
      this.warnOnce(lines, "prio is not used: it only orders the pulls of an NDP receiver.");

    const row = this.flows.count;
    const use = (name: Attribute, role: "targets" | "onSent" | "onReceived"): void => {
      if (given[name] !== undefined) triggers.use(readWhole(lines, name, given[name], 1, MAX_ID), role, row);
    };
    use("trigger", "targets");
    use("send_done_trigger", "onSent");
    use("recv_done_trigger", "onReceived");
    const startPs = this.readStartPs(given);
    const isChained = this.joinConnection(given, src, dst, startPs);
    this.flows.add(src, dst, bytes, isChained ? Number.NaN : startPs, lines.line);
  }

  /** `words` begins with the destination. */
  private readAttributes(words: readonly string[]): Attributes {
    const given: Attributes = {};
    for (let i = 1; i < words.length; i++) {
      const word = words[i].toLowerCase();
      const name = ATTRIBUTES.find((known) => known === word);
      if (name === undefined) {
        const help = suggestion(word, ATTRIBUTES) || ` A flow takes ${ATTRIBUTES.join(", ")}.`;
        throw this.lines.error(`${quote(words[i])} is not an attribute of a flow.${help}`);
      }
      if (given[name] !== undefined) throw this.lines.error(`${name} is given twice on this line. Keep one.`);
      if (name === "msg" && !isNumber(words[i + 1] ?? "")) given.msg = "";
      else if (i + 1 < words.length) given[name] = words[++i];
      else throw this.lines.error(`${name} needs a value after it.`);
    }
    return given;
  }

  /** NaN for a flow that waits for a trigger. */
  private readStartPs({ start, trigger }: Attributes): number {
    const { lines, startUnit } = this;
    if (start === undefined) {
      if (trigger === undefined) throw lines.unexpected('a flow with "start" or "trigger"');
      return Number.NaN;
    }
    const startPs = readTimePs(
      lines,
      "start (whose unit is the workload's startUnit)",
      start,
      startUnit === "ignored" ? "ps" : startUnit,
      LIMITS.timePs,
    );
    if (trigger !== undefined) {
      this.warnOnce(lines, "A flow with both start and trigger waits for the trigger, and its start is not used.");
      return Number.NaN;
    }
    if (startUnit === "ignored") {
      if (startPs > 0) this.warnOnce(lines, "Start times are ignored: every flow without a trigger starts at 0.");
      return 0;
    }
    return startPs;
  }

  /** Registers the flow's id. True if the flow is a message that now waits for the one before it. */
  private joinConnection({ id: idText, msg }: Attributes, src: number, dst: number, startPs: number): boolean {
    const { lines } = this;
    const isMessage = msg !== undefined;
    if (isMessage) {
      const effect = "each message is a connection of its own, which follows the previous one with its id";
      this.warnOnce(
        lines,
        `msg (connection reuse) is not modelled: ${effect}, unless it has a trigger or a later start.`,
      );
    }
    if (idText === undefined) return false;
    const id = readWhole(lines, "id", idText, 1, MAX_ID);
    const previous = this.connections.get(id);
    if (previous && !(isMessage && previous.isMessage && previous.src === src && previous.dst === dst)) {
      const rule = "Only msg lines with the same source and destination may share one.";
      throw lines.error(`id ${id} is already used on line ${previous.line}. ${rule}`);
    }
    const row = this.flows.count;
    const isChained = previous !== undefined && startPs <= previous.earliestPs;
    if (isChained) this.triggers.chain(`msg on line ${lines.line}`, previous.row, row);
    const earliestPs = isChained ? previous.earliestPs : startPs || 0;
    this.connections.set(id, { row, line: lines.line, src, dst, isMessage, earliestPs });
    return isChained;
  }
}
