import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Checked } from "../runtime/load.js";
import { InputError } from "../settings/errors.js";

export function digest(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** Identifies all that decides a run's results but its seed. It reads each file once. */
export class Fingerprinter {
  private readonly digests = new Map<string, string>();
  private readonly build: string[];

  constructor() {
    const folder = fileURLToPath(new URL(".", import.meta.url));
    const bundles = readdirSync(folder).filter((name) => name.endsWith(".js"));
    this.build = bundles.sort().map((name) => this.ofFile(join(folder, name)));
  }

  /** The scenario's file counts only through its settings, so that a new comment or axis value repeats nothing. */
  of({ scenario, files }: Checked): string {
    const inputs = [...new Set(files.slice(1))].sort().map((file) => [file, this.ofFile(file)]);
    return digest(JSON.stringify([this.build, { ...scenario, seed: undefined }, inputs]));
  }

  private ofFile(file: string): string {
    try {
      const known = this.digests.get(file) ?? digest(readFileSync(file));
      this.digests.set(file, known);
      return known;
    } catch (error) {
      throw new InputError(`This cannot be read: ${(error as Error).message}.`, { file });
    }
  }
}
