import { BIT_PS } from "../../base/settings/units.js";
import { LoopProgram } from "./loop-program.js";
import type { StorageTraffic } from "./loop-traffic.js";
import { Pacer } from "./pacer.js";
import { evenPieces, type Pieces, piecesOf, serverLayouts } from "./striping.js";

/** A read's request, or a write's reply. */
export const NOTICE_BYTES = 64;

/** One request of one rank. A rank numbers its requests on through all iterations. */
interface Request {
  readonly label: number;
  readonly isWrite: boolean;
  readonly bytes: number;
  readonly pieces: Pieces;
}

/** A client's timer is its rank plus 1. */
const SERVER_TIMER = 0;
/** In place of a server's place in the list. */
const NOTICE = -1;

interface Client {
  readonly pacer: Pacer;
  /** The number of the request in progress. */
  request: number;
  unanswered: number;
  /** Where that request's row begins in the log of operations. */
  logged: number;
  /** In a trace: the latest recorded end of this iteration's requests so far. */
  recordedEndPs: number;
}

interface Server {
  readonly place: number;
  busyUntilPs: number;
  /** The labels of requests that the server is working through, from `first`. */
  readonly backlog: number[];
  first: number;
}

/** Each rank has one request at a time, which ends when all its servers have answered. */
export class StorageProgram extends LoopProgram<StorageTraffic> {
  /** By rank, and by host. */
  private readonly clients: Client[] = [];
  private readonly servers = new Map<number, Server>(
    this.traffic.servers.map((host, place) => [host, { place, busyUntilPs: 0, backlog: [], first: 0 }]),
  );
  private readonly layouts =
    "ranks" in this.traffic.requests
      ? serverLayouts(this.traffic.requests, this.traffic.stripes, this.traffic.servers.length)
      : [];
  /** By rank: its latest. All of a request's servers ask for it, and it has a piece for each. */
  private readonly requests = new Map<number, Request>();

  start(): void {
    const { traffic, job, messaging } = this;
    traffic.hosts.forEach((host, rank) => {
      if (!messaging.isLocal(host) || this.countOf(rank) === 0) return;
      const pacer = new Pacer(traffic.pauses, job.name, rank);
      this.clients[rank] = { pacer, request: 0, unanswered: 0, logged: 0, recordedEndPs: 0 };
      messaging.setTimer(host, job.startPs + pacer.firstPs() + this.thinkingPs(rank, 0), rank + 1);
    });
  }

  onTimer(host: number, timer: number): void {
    if (timer !== SERVER_TIMER) {
      this.issue(host, timer - 1);
      return;
    }
    const server = this.servers.get(host) as Server;
    this.answer(host, server.backlog[server.first++]);
    if (2 * server.first >= server.backlog.length) server.first -= server.backlog.splice(0, server.first).length;
  }

  /** A label is `request * ranks + rank`, from which a server can tell what is asked of it. */
  onReceived(label: number, _src: number, dst: number): void {
    const { messaging, traffic } = this;
    const server = this.servers.get(dst);
    if (server === undefined) this.onAnswer(dst, label % traffic.hosts.length);
    else if (traffic.drainBps === Number.POSITIVE_INFINITY) this.answer(dst, label);
    else {
      const workPs = Math.ceil(
        ((this.requestOf(label).pieces.get(server.place) as number) * BIT_PS) / traffic.drainBps,
      );
      server.busyUntilPs = Math.max(server.busyUntilPs, messaging.nowPs()) + workPs;
      server.backlog.push(label);
      messaging.setTimer(dst, server.busyUntilPs, SERVER_TIMER);
    }
  }

  private issue(host: number, rank: number): void {
    const { servers, hosts } = this.traffic;
    const client = this.clients[rank];
    const iteration = Math.floor(client.request / this.countOf(rank));
    if (!this.repeats.begin(iteration)) return;
    const label = client.request * hosts.length + rank;
    const request = this.requestOf(label);
    const { isWrite, bytes, pieces } = request;
    client.unanswered = pieces.size;
    client.logged = this.logOperation(host, isWrite ? "write" : "read", rank, iteration, bytes, this.messaging.nowPs());
    for (const place of pieces.keys()) this.send(host, servers[place], request, isWrite ? place : NOTICE);
  }

  private answer(host: number, label: number): void {
    const { hosts } = this.traffic;
    const request = this.requestOf(label);
    const { place } = this.servers.get(host) as Server;
    this.send(host, hosts[label % hosts.length], request, request.isWrite ? NOTICE : place);
  }

  private onAnswer(host: number, rank: number): void {
    const client = this.clients[rank];
    if (--client.unanswered > 0) return;
    this.endOperation(host, client.logged);
    const count = this.countOf(rank);
    if (++client.request >= count * this.repeats.limit) return;
    const place = client.request % count;
    const pausePs = (place === 0 ? client.pacer.nextPs() : 0) + this.thinkingPs(rank, place);
    this.messaging.setTimer(host, this.messaging.nowPs() + pausePs, rank + 1);
  }

  /** Sends one server's piece, or a notice. The pieces of a request share the client's throttle by their sizes. */
  private send(src: number, dst: number, { label, bytes, pieces }: Request, place: number): void {
    const { hosts, throttleBps } = this.traffic;
    const own = pieces.get(place) ?? NOTICE_BYTES;
    const limitBps = place === NOTICE || own === 0 ? Number.POSITIVE_INFINITY : (throttleBps * own) / bytes;
    this.post(src, dst, label % hosts.length, own, label, limitBps);
  }

  /** Requests in an iteration. */
  private countOf(rank: number): number {
    const { requests } = this.traffic;
    return "ranks" in requests ? requests.ranks[rank].requests.count : requests.burst;
  }

  private requestOf(label: number): Request {
    const rank = label % this.traffic.hosts.length;
    const latest = this.requests.get(rank);
    if (latest?.label === label) return latest;
    const request = this.split(label);
    this.requests.set(rank, request);
    return request;
  }

  private split(label: number): Request {
    const { requests, stripes, servers, hosts } = this.traffic;
    const [rank, request] = [label % hosts.length, Math.floor(label / hosts.length)];
    if (!("ranks" in requests)) {
      const { isWrite, bytes } = requests;
      return { label, isWrite, bytes, pieces: evenPieces(bytes, rank + request * stripes, stripes, servers.length) };
    }
    const { isWrite, file, offsetBytes, bytes, count } = requests.ranks[rank].requests;
    const at = request % count;
    return {
      label,
      isWrite: isWrite[at] === 1,
      bytes: bytes[at],
      pieces: piecesOf(this.layouts[file[at]], offsetBytes[at], bytes[at]),
    };
  }

  /** Before a trace's next request: the recorded time for which none of the rank's was in progress. */
  private thinkingPs(rank: number, place: number): number {
    const { requests } = this.traffic;
    if (!("ranks" in requests)) return 0;
    const { startPs, endPs } = requests.ranks[rank].requests;
    const client = this.clients[rank];
    client.recordedEndPs = place === 0 ? 0 : Math.max(client.recordedEndPs, endPs[place - 1]);
    return Math.max(0, Math.round(startPs[place] - client.recordedEndPs));
  }
}
