import { Document, isMap, isScalar, isSeq, visit, type YAMLMap } from "yaml";
import { isMapping } from "../settings/schema.js";
import { type Algorithms, named } from "../simulation/algorithms.js";
import { checkScenario, type Scenario } from "../simulation/scenario.js";

const HEADING = ` Every setting in force. Running this file repeats the run.
 Under fabric and transport, a value without a comment differs from the default.`;

/** The text of scenario.yaml. Its comments depend only on the values, so that a repeated run writes the same bytes. */
export function recordScenario(scenario: Scenario, algorithms: Algorithms): string {
  const { fabric, transport } = scenario;
  const defaults = checkScenario(
    {
      topology: scenario.topology,
      fabric: fabric.kind === "roce" && fabric.pfc.kind === "off" ? { pfc: "off" } : fabric.kind,
      transport: { congestion: transport.congestion.kind, balancing: transport.balancing.kind },
      jobs: [{ workload: "flows" }],
    },
    algorithms,
  );
  const algorithm = named(algorithms.congestion, transport.congestion.kind);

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
