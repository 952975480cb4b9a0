import { Rows } from "../base/collections/columns.js";
import { emptyTimes, type FlowList } from "./flow-list.js";

export const enum MessageField {
  StartPs,
  EndPs,
  /** In a job of ranks, as `causeOf` gives it. */
  Cause,
  /** Numbered by the program, from 0; for a reduction, `~` the host of its server. */
  Connection,
  Bytes,
  Count,
}

/** What switches hash for a host's n-th connection to a peer. The low half is left to the balancer. */
export const portsOfConnection = (connection: number): number => connection << 16;

/** What one host has sent, where messages are known only as a job runs. A message's tag is its entry here. */
export class MessageLog extends Rows {
  constructor() {
    super(MessageField.Count);
  }

  /** Returns the message's entry. */
  start(nowPs: number, connection: number, bytes: number, cause: number): number {
    const at = this.add();
    const { values } = this;
    values[at + MessageField.StartPs] = nowPs;
    values[at + MessageField.EndPs] = Number.NaN;
    values[at + MessageField.Cause] = cause;
    values[at + MessageField.Connection] = connection;
    values[at + MessageField.Bytes] = bytes;
    return this.count - 1;
  }

  end(entry: number, nowPs: number): void {
    this.values[entry * MessageField.Count + MessageField.EndPs] = nowPs;
  }
}

/** What one host sent, and the operations that it timed. */
export interface HostLog {
  readonly host: number;
  readonly messages: Float64Array;
  readonly operations: Float64Array;
}

/** What a program's numbers for connections stand for. */
interface Numbering {
  dstOf(connection: number): number;
  portsOf(connection: number): number;
}

/** The messages as flows, log by log. Each host's begin at its row in `firstRows`, in the order of sending. */
export function flowsOfLogs(
  logs: readonly { readonly host: number; readonly messages: Float64Array }[],
  jobStartPs: number,
  { dstOf, portsOf }: Numbering,
) {
  const count = logs.reduce((sum, { messages }) => sum + messages.length / MessageField.Count, 0);
  const [src, dst, ports, line] = Array.from({ length: 4 }, () => new Int32Array(count));
  const bytes = new Float64Array(count);
  const times = emptyTimes(count);
  const firstRows = new Map<number, number>();
  let isReduction: Uint8Array | undefined;
  let row = 0;
  for (const { host, messages } of logs) {
    firstRows.set(host, row);
    for (let at = 0; at < messages.length; at += MessageField.Count, row++) {
      const connection = messages[at + MessageField.Connection];
      src[row] = host;
      dst[row] = connection < 0 ? ~connection : dstOf(connection);
      bytes[row] = messages[at + MessageField.Bytes];
      times.startPs[row] = messages[at + MessageField.StartPs];
      times.endPs[row] = messages[at + MessageField.EndPs];
      if (connection >= 0) ports[row] = portsOf(connection);
      else {
        isReduction ??= new Uint8Array(count);
        isReduction[row] = 1;
      }
    }
  }
  const startPs = times.startPs.map((atPs) => atPs - jobStartPs);
  const flows: FlowList = { count, src, dst, bytes, startPs, line, ports, isReduction };
  return { flows, times, firstRows };
}
