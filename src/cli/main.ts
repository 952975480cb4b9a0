// The process: how it starts, and the status with which it ends.
import { setImmediate as nextTurn } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { CommanderError } from "@commander-js/extra-typings";
import { InputError } from "../base/settings/errors.js";
import { blamePlugins } from "../runtime/plugin-lines.js";
import { asShortage } from "../runtime/shortage.js";
import { Exit } from "./exit.js";
import { runCommand } from "./program.js";
import { finishOutput, tell } from "./terminal.js";

// A packet's way through a switch is many small functions, more than V8 inlines by default. It holds for all threads.
for (const limit of ["small=100", "cumulative=4000", "absolute=9000"]) {
  setFlagsFromString(`--max-inlined-bytecode-size-${limit}`);
}

// Plug-ins run in this process, where an exit would end the command without a word, and perhaps with status 0.
const exit = process.exit.bind(process);
process.exit = () => {
  throw new InputError("A plug-in must not call process.exit.");
};

function explain(thrown: unknown): Exit {
  const error = asShortage(thrown);
  if (error instanceof CommanderError) return error.exitCode === 0 ? Exit.Finished : Exit.BadInput;
  if (error instanceof InputError) {
    tell(`error: ${error.message}`);
    return Exit.BadInput;
  }
  tell(`This is a fault in fabricsim. Please report it with your scenario.\n${(error as Error)?.stack ?? error}`);
  return Exit.Fault;
}

/** Does not wait for the event loop to empty, since a plug-in may have left a timer running. */
async function end(status: Exit): Promise<never> {
  const isWritten = await finishOutput();
  return exit(status === Exit.Finished && !isWritten ? Exit.BadInput : status);
}

for (const event of ["uncaughtException", "unhandledRejection"]) {
  process.on(event, (error) => void end(explain(blamePlugins(error))));
}

const status = await runCommand().catch(explain);
// Failed writes and rejected promises are announced a turn late.
await nextTurn();
await end(status);
