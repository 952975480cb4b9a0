// npm runs this after `npm ci`, before `npm pack`, and in its own clone of a git dependency.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";

const root = new URL("..", import.meta.url);

// To give its clone the build tools, npm runs `npm install` there. That inherits -g, and so installs the clone itself,
// in the very folder that the outer install is filling. A copy there does no harm. A link, which is the default, takes
// the outer install's files into the clone, which is then deleted: so without --install-links, building would not help.
if (!existsSync(new URL("node_modules/typescript", root))) {
  if (process.env.npm_config_install_links !== "true") {
    console.error(`fabricsim cannot be built, since its development dependencies are not installed.
In a clone, run npm ci first.
From a git URL, run: npm install -g --install-links URL`);
    process.exit(1);
  }
  const ci = ["ci", "--global=false", "--location=project", "--include=dev", "--ignore-scripts"];
  execFileSync(process.execPath, [process.env.npm_execpath, ...ci], { cwd: root, stdio: "inherit" });
}
await import("./build.js");
