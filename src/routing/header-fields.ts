// The bundler writes a constant's value where it is used only if it heads a file that has no imports.

/** The route word of a packet whose next hop must be looked up. */
export const NO_ROUTE = 1;
export const NO_PORT = -1;

/** An ACK has its data's two 16-bit UDP ports the other way round, and is hashed by those. */
export function ackPorts(ports: number): number {
  return (ports << 16) | (ports >>> 16);
}
