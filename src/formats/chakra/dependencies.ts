/** The dependencies that a rank's file spells out. */
import { InputError } from "../../base/settings/errors.js";
import type { ChakraNode, NodeId } from "./nodes.js";
import type { TraceNotes } from "./notes.js";
import { addControlEdges } from "./order.js";

/** By row, the rows that it waits for. */
export function dependenciesOf(nodes: readonly ChakraNode[], file: string, notes: TraceNotes): number[][] {
  const rows = new Map<NodeId, number>();
  nodes.forEach(({ id, label }, row) => {
    if (rows.has(id)) throw new InputError(`Two nodes have one id: ${nodes[row - 1].label} and ${label}.`, { file });
    rows.set(id, row);
  });
  const rowsOf = ({ label }: ChakraNode, ids: readonly NodeId[]): number[] => {
    const found: number[] = [];
    for (const id of ids) {
      const row = rows.get(id);
      if (row === undefined) notes.note("dangling", file, `${label} on node ${id}`);
      else found.push(row);
    }
    return found;
  };
  const edges = nodes.map((node) => rowsOf(node, node.dataDependencies));
  // PyTorch's ctrl_deps are the call stack, which its converter has turned into data_deps. In early traces they also
  // hold ids from before it renumbered the nodes, which would make kernels wait for unrelated nodes.
  const isCallStack = nodes.some((node) => node.isFromPyTorch) && edges.some(({ length }) => length > 0);
  if (!isCallStack && nodes.some((node) => node.controlDependencies.length > 0)) {
    const control = nodes.map((node, row) =>
      rowsOf(node, node.controlDependencies).filter((earlier) => earlier !== row),
    );
    for (const [row, earlier] of addControlEdges(edges, control)) {
      notes.note("control", file, `${nodes[row].label} on ${nodes[earlier].label}`);
    }
  }
  for (const { length } of edges) notes.totals.dependencies += length;
  return edges;
}
