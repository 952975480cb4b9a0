import { RandomStream } from "../../base/random.js";
import type { Wiring } from "../../topology/wiring.js";
import type { Transport } from "../../transport/transport.js";
import type { Links } from "../links.js";

const enum Ramp {
  KminBytes = 0,
  KmaxBytes = 1,
  Pmax = 2,
  Values = 3,
}

/** Marks with a probability that rises from 0 at kmin to pmax at kmax, and is 1 above. */
export class EcnMarker {
  /** No shorter queue is ever marked. */
  readonly lowestKminBytes: number;
  /** By job, then by rate. */
  private readonly ramps: Float64Array;
  private readonly indexByRate: Map<number, number>;
  /** By port; -1 if its rate varies. */
  private readonly rateIndexOf: Int32Array;
  private readonly rates: number;
  private readonly streams: (RandomStream | undefined)[];

  /** `ratesBps` are all that any port ever has. */
  constructor(
    private readonly seed: number,
    wiring: Wiring,
    private readonly links: Links,
    ratesBps: ReadonlySet<number>,
    transports: readonly Transport[],
    lowestDatagramBytes = Number.POSITIVE_INFINITY,
  ) {
    const rates = new Map([...ratesBps].map((rateBps, index) => [rateBps, index]));
    this.indexByRate = rates;
    this.rateIndexOf = wiring.nodeOf.map((_, port) =>
      links.rateVaries[port] === 0 ? (rates.get(wiring.rateBps[port]) as number) : -1,
    );
    this.rates = rates.size;
    this.ramps = new Float64Array(transports.length * rates.size * Ramp.Values).fill(Number.POSITIVE_INFINITY);
    transports.forEach((transport, job) => {
      for (const [rateBps, index] of rates) {
        const ecn = transport.ecnAt(rateBps);
        if (ecn) this.ramps.set([ecn.kminBytes, ecn.kmaxBytes, ecn.pmax], (job * rates.size + index) * Ramp.Values);
      }
    });
    this.lowestKminBytes = this.ramps.reduce(
      (lowest, bytes, i) => (i % Ramp.Values === Ramp.KminBytes ? Math.min(lowest, bytes) : lowest),
      lowestDatagramBytes,
    );
    this.streams = new Array(wiring.portCount).fill(undefined);
  }

  /** `queueBytes` is what the departing packet leaves behind in its lane. */
  marks(job: number, port: number, queueBytes: number): boolean {
    let rate = this.rateIndexOf[port];
    if (rate < 0) rate = this.indexByRate.get(this.links.rateBps(port)) as number;
    const ramp = (job * this.rates + rate) * Ramp.Values;
    return queueBytes > this.ramps[ramp + Ramp.KminBytes] && this.draw(ramp, port, queueBytes);
  }

  private draw(ramp: number, port: number, queueBytes: number): boolean {
    const kminBytes = this.ramps[ramp + Ramp.KminBytes];
    const kmaxBytes = this.ramps[ramp + Ramp.KmaxBytes];
    if (queueBytes > kmaxBytes) return true;
    this.streams[port] ??= new RandomStream(this.seed, "ecn", port);
    return (
      this.streams[port].uniform() * (kmaxBytes - kminBytes) < this.ramps[ramp + Ramp.Pmax] * (queueBytes - kminBytes)
    );
  }
}
