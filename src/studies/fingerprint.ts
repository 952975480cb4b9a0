import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import manifest from "../../package.json" with { type: "json" };
import { getOrCreate } from "../base/collections/maps.js";
import { InputError } from "../base/settings/errors.js";
import type { Checked } from "../runtime/load.js";
import { mapPaths, pathsIn } from "../runtime/stored-paths.js";

export function digest(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** Identifies all that decides a run's results but its seed. The folders in which its files lie do not count. */
export interface Fingerprint {
  /** Such as `0.1.0+5f3a9c01d2e4`: the version, and a digest of the code. */
  readonly build: string;
  /** A digest of every setting in force. */
  readonly settings: string;
  /** A digest of the input files and plug-ins. */
  readonly inputs: string;
}

/** It reads each file once. */
export class Fingerprinter {
  private readonly digests = new Map<string, string>();
  private readonly build: string;

  constructor() {
    const folder = fileURLToPath(new URL(".", import.meta.url));
    const bundles = readdirSync(folder).filter((name) => name.endsWith(".js"));
    const code = bundles.sort().map((name) => this.ofFile(join(folder, name)));
    this.build = `${manifest.version}+${digest(code.join()).slice(0, 12)}`;
  }

  /** The scenario's file counts only through its settings, so that a new comment or axis value repeats nothing. */
  of({ scenario, files }: Checked, alsoRead: readonly string[]): Fingerprint {
    const paths = pathsIn(scenario);
    // Files of one name are told apart by their order.
    const uses: number[] = [];
    const named = mapPaths(scenario, (path) => {
      uses.push(paths.indexOf(path));
      return basename(path);
    });
    const contents = [...new Set([...files.slice(1), ...alsoRead])].map((file) => this.ofFile(file));
    return {
      build: this.build,
      settings: digest(JSON.stringify({ ...named, seed: undefined })),
      inputs: digest(JSON.stringify([uses, contents])),
    };
  }

  private ofFile(file: string): string {
    try {
      return getOrCreate(this.digests, file, () => digest(readFileSync(file)));
    } catch (error) {
      throw new InputError(`This cannot be read: ${(error as Error).message}.`, { file });
    }
  }
}
