/** What PyTorch's record of a call says in its inputs and outputs, which are printed Python lists. */
import { decoders } from "./messages.js";
import type { ChakraNode } from "./nodes.js";

/** The bytes of a tensor in a GPU's memory. */
export interface Extent {
  readonly storage: string;
  readonly from: number;
  readonly to: number;
}

/** Id, storage, offset and length in elements, bytes in an element, and device. */
const TENSOR = /[[(]\d+, ?(\d+), ?(\d+), ?(\d+), ?(\d+), ?['"](?!cpu|meta)[a-z]/g;

/** After any tensors: a number in the group's sequence, the group, the rank, and the operation. */
const COMMS_RECORD =
  /(?:^\[|\], ?)(\d+|\[\d+, ?\w+\]), ?(?:\d+|['"]([^'"]*)['"]|\[['"]([^'"]*)['"], ?['"][^'"]*['"]\]), ?\d+, ?['"](\w+)['"]/;

/** c10d's rooted calls give the root as the first number after the group. */
const ROOT = /<Object>['"], ?(\d+)/;

const textOf = (packed: Uint8Array | undefined): string => (packed && decoders().ioValues(packed)) ?? "";

export function extentsIn(packed: Uint8Array | undefined): Extent[] {
  return [...textOf(packed).matchAll(TENSOR)].flatMap(([, storage, offset, length, elementBytes]) => {
    const [from, bytes] = [offset, length].map((elements) => Number(elements) * Number(elementBytes));
    return bytes > 0 ? { storage, from, to: from + bytes } : [];
  });
}

export interface CommsRecord {
  /** The same in the record of a transfer and in that of the wait for it. */
  readonly key: string;
  /** Early versions give an address, which names nothing. */
  readonly group: string | undefined;
  readonly isWait: boolean;
}

export function commsRecordOf({ inputs }: ChakraNode): CommsRecord | undefined {
  const [, sequence, name, group = name, operation] = COMMS_RECORD.exec(textOf(inputs)) ?? [];
  if (sequence === undefined) return undefined;
  return { key: `${sequence} ${group}`, group: group || undefined, isWait: operation === "wait" };
}

export function rootOf({ inputs }: ChakraNode): number | undefined {
  const root = ROOT.exec(textOf(inputs))?.[1];
  return root === undefined ? undefined : Number(root);
}
