// npm runs this after `npm ci`, before `npm pack`, and in its own clone of a git dependency.
import { existsSync } from "node:fs";

if (!existsSync(new URL("../node_modules/typescript", import.meta.url))) {
  console.error(`fabricsim cannot be built, since its development dependencies are not installed.
In a clone, run npm ci first.
npm install -g leaves them out for a git URL. Install it with: npm install -g "./$(npm pack --silent URL)"`);
  process.exit(1);
}
await import("./build.js");
