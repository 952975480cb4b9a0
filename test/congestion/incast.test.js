import { expect, test } from "vitest";
import { CONGESTION_CONTROLS } from "../../src/congestion/registry.js";
import { simulate } from "../support/simulate.js";
import { sampleOrAll } from "../support/size.js";

const FABRICS = {
  "RoCE with PFC": { kind: "roce" },
  "RoCE without PFC": { kind: "roce", pfc: "off" },
  "RoCE with a small buffer": { kind: "roce", pfc: "off", buffer: "1MB" },
  "Ultra Ethernet": { kind: "ultra-ethernet" },
  "Ultra Ethernet with short queues": { kind: "ultra-ethernet", queue: "0.5bdp" },
  "Ultra Ethernet without trimming": { kind: "ultra-ethernet", trimming: false },
  InfiniBand: { kind: "infiniband" },
  RapidIO: { kind: "rapidio" },
};

/** Senders, packets from each, and Gb/s. Every flow outlasts the few round trips that the slowest control needs. */
const INCASTS = sampleOrAll(
  [[3, 300, 25]],
  [
    [2, 1000, 100],
    [3, 300, 25],
    [8, 500, 100],
    [4, 4000, 400],
    [24, 1000, 100],
  ],
);

const CONTROLS = CONGESTION_CONTROLS.map(({ name }) => name).filter((name) => name !== "none");

test.each(Object.keys(FABRICS).flatMap((fabric) => INCASTS.map((incast) => [fabric, ...incast])))(
  "on %s, every control beats none with %i senders of %i packets at %i Gb/s",
  (name, senders, packets, gbps) => {
    const fabric = FABRICS[name];
    // RapidIO's links are slower, and its seven packets of credit could not fill these.
    const [rateGbps, mtuBytes] = fabric.kind === "rapidio" ? [gbps / 10, 256] : [gbps, 4096];
    const harm = (congestion) => {
      const { summary } = simulate({
        topology: { kind: "star", hosts: senders + 1, rate: `${rateGbps}Gbps` },
        fabric,
        transport: { congestion },
        workload: { kind: "incast", size: packets * mtuBytes },
      });
      expect(summary.status).toBe("complete");
      return { lost: summary.packets.dropped + summary.packets.trimmed, delayUs: summary.packets.delayUs.mean };
    };
    const none = harm("none");
    const measure = none.lost > 0 ? "lost" : "delayUs";
    for (const control of CONTROLS) expect(harm(control)[measure] / none[measure], control).toBeLessThan(0.9);
  },
);
