import { Document, isMap, isScalar, isSeq, visit, type YAMLMap } from "yaml";
import type { CongestionControlDefinition } from "../network/congestion-control.js";
import { isMapping } from "../settings/schema.js";
import { checkScenario, type Scenario } from "../simulation/scenario.js";

const HEADING = ` Every setting in force. Running this file repeats the run.
 Under fabric and transport, a value without a comment differs from the default.`;

/** The text of scenario.yaml. Its comments depend only on the values, so that a repeated run writes the same bytes. */
export function recordScenario(scenario: Scenario, congestionControls: readonly CongestionControlDefinition[]): string {
  const { fabric, transport } = scenario;
  const defaults = checkScenario(
    {
      topology: scenario.topology,
      fabric: { kind: fabric.kind, pfc: fabric.pfc.kind === "static" ? "dynamic" : fabric.pfc.kind },
      transport: { congestion: transport.congestion.kind, balancing: transport.balancing.kind },
      jobs: [{ workload: "flows" }],
    },
    congestionControls,
  );
  const algorithm = congestionControls.find(({ name }) => name === transport.congestion.kind);

  const document = new Document(scenario, { aliasDuplicateObjects: false });
  document.commentBefore = HEADING;
  markDefaults(document.get("fabric") as YAMLMap, defaults.fabric, " default");
  markDefaults(document.get("transport") as YAMLMap, defaults.transport, " default");
  markDefaults(document.getIn(["fabric", "ecn"]) as YAMLMap, algorithm?.ecn ?? {}, ` from ${algorithm?.name}`);
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every(isScalar);
      for (const item of list.items) if (isMap(item)) item.flow = item.items.every((pair) => isScalar(pair.value));
    },
  });
  return document.toString({ lineWidth: 120 });
}

function markDefaults(section: YAMLMap, defaults: object, comment: string): void {
  for (const [key, fallback] of Object.entries(defaults)) {
    const node = section.get(key, true);
    if (isMap(node) && isMapping(fallback)) markDefaults(node, fallback, comment);
    else if (isSeq(node) ? node.items.length === 0 : isScalar(node) && node.value === fallback && key !== "kind") {
      (node as { comment?: string }).comment = comment;
    }
  }
}
