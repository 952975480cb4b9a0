import { scenarioJsonSchema } from "../simulation/json-schema.js";
import { print } from "./terminal.js";

export function schema(): void {
  print(JSON.stringify(scenarioJsonSchema(), null, 2));
}
