// This folder holds faults that users have met in other simulators, each as a small scenario whose answer is arithmetic.
// Those that need sample files, or seconds of simulation, are in test/shared/pitfalls.test.js.

export const star = (hosts, more) => ({ kind: "star", hosts, ...more });
export const NO_CONTROL = { congestion: "none" };

export const MTU = 4096;
/** A full RoCE packet on the wire. */
export const PACKET_BYTES = MTU + 82;
/** At 100 Gb/s. */
export const BYTES_PER_US = 12_500;

/** The time for which this payload holds a link of 100 Gb/s, framing included. */
export const wireUs = (payloadBytes) => (payloadBytes + 82 * Math.ceil(payloadBytes / MTU)) / BYTES_PER_US;
