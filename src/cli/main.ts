import { setFlagsFromString } from "node:v8";
import { Command, CommanderError, InvalidArgumentError, Option } from "@commander-js/extra-typings";
import manifest from "../../package.json" with { type: "json" };
import { InputError } from "../settings/errors.js";
import { Exit, tell } from "./terminal.js";

function positiveInteger(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Expected a whole number from 1.");
  return Number(text);
}

const collect = (item: string, earlier: string[] = []) => [...earlier, item];

// Each command loads its own code, so that none waits for another's.
const program = new Command("fabricsim").description(manifest.description).version(manifest.version).exitOverride();

program
  .command("run")
  .description("simulate a scenario, print a summary and write the results")
  .argument("<scenario>", "a YAML or JSON file, or the name of an example")
  .option("--out <dir>", "folder for the results (default: results/NAME)")
  .option("--set <path=value>", "change a setting, such as jobs.0.workload.size=8MB; may be repeated", collect)
  .option("--seed <n>", "replace the scenario's seed")
  .option("--threads <n>", "most threads to use", positiveInteger)
  .addOption(new Option("--engine <name>", "how to simulate").choices(["packet", "flow"] as const))
  .option("--no-report", "write only the data files")
  .addOption(new Option("--export <format>", "also write that simulator's result files").choices(["ns3"] as const))
  .action(async (scenario, options) => {
    process.exitCode = await (await import("./run.js")).run(scenario, options);
  });

program
  .command("sweep")
  .description("run every combination of settings and seeds, and compare them")
  .argument("<scenario>", "a YAML or JSON file, or the name of an example")
  .option("--vary <path=a,b,c>", "an axis, such as transport.congestion=dcqcn,hpcc; may be repeated", collect)
  .option("--set <path=value>", "change a setting in all runs; may be repeated", collect)
  .option("--seeds <n>", "seeds for each combination (default: 1)", positiveInteger)
  .option("--out <dir>", "folder for the results (default: results/NAME-sweep)")
  .option("--workers <n>", "runs at a time (default: the number of cores; with --slurm, no limit)", positiveInteger)
  .option("--no-report", "write only the data files")
  .optionsGroup("On a cluster:")
  .option("--slurm", "run as a Slurm job array; the folder must be on a shared file system")
  .option("--account <name>", "the account to charge")
  .option("--partition <name>", "the partition to run in")
  .option("--time <limit>", "time limit of each task, such as 30 (minutes) or 2:00:00")
  .option("--mem <size>", "memory of each task, such as 4G")
  .option("--sbatch <option>", "another option for sbatch, such as --sbatch=--qos=high; may be repeated", collect)
  .option("--runs-per-task <n>", "runs in each task (default: 1, or more if the array needs it)", positiveInteger)
  .option("--detach", "submit and return; the same command collects the results later")
  .action(async (scenario, options) => {
    process.exitCode = await (await import("./sweep.js")).sweep(scenario, options);
  });

program
  .command("slurm-task", { hidden: true })
  .argument("<folder>")
  .action(async (folder) => {
    process.exitCode = await (await import("./slurm.js")).slurmTask(folder);
  });

program
  .command("interference")
  .description("run each job alone and all together, and say who slows whom, where, and what would help")
  .argument("<scenario>", "a YAML or JSON file, or the name of an example")
  .option("--out <dir>", "folder for the results (default: results/NAME-interference)")
  .option("--set <path=value>", "change a setting, such as jobs.0.workload.size=8MB; may be repeated", collect)
  .option("--seed <n>", "replace the scenario's seed")
  .option("--remedies", "try each remedy that applies, rank them, and write their scenarios")
  .option("--sweep", "repeat for every combination of the axes under sweep: in the scenario")
  .option("--vary <path=a,b,c>", "repeat for each of these values; may be repeated", collect)
  .option("--seeds <n>", "repeat for this many seeds", positiveInteger)
  .option("--workers <n>", "runs at a time (default: the number of cores)", positiveInteger)
  .action(async (scenario, options) => {
    process.exitCode = await (await import("./interference.js")).interference(scenario, options);
  });

program
  .command("plan")
  .description("write a contention-free schedule, destination IDs and routing tables for an exchange")
  .argument("<scenario>", "a YAML or JSON file, or the name of an example")
  .option("--out <dir>", "folder for the plan (default: results/NAME-plan)")
  .option("--set <path=value>", "change a setting, such as jobs.0.workload.unit=1KiB; may be repeated", collect)
  .option("--job <name>", "the job to plan, if several are exchanges")
  .action(async (scenario, options) => (await import("./plan.js")).plan(scenario, options));

const importCommand = program.command("import").description("turn another simulator's experiment into a scenario");
const output = ["-o, --output <file>", "the scenario to write (default: standard output)"] as const;

importCommand
  .command("ns3")
  .description("from the config.txt of the HPCC ns-3 simulator or a fork of it")
  .argument("<config>")
  .option(...output)
  .action(async (config, options) => (await import("./import.js")).importNs3(config, options));

importCommand
  .command("htsim")
  .description("from the flags of htsim_roce or htsim_uec, given after --")
  .usage("[-o FILE] [--program roce|uec] -- FLAGS...")
  .argument("<flags...>")
  .option(...output)
  .addOption(
    new Option("--program <name>", "whose flags they are (default: told from the flags)").choices([
      "roce",
      "uec",
    ] as const),
  )
  .action(async (flags, options) => (await import("./import.js")).importHtsim(flags, options));

program
  .command("inspect")
  .description("name the format of an input file and print its facts")
  .argument("<file>")
  .option("--json", "print JSON")
  .option("--nodes", "print the numbers and names of a topology's nodes")
  .action(async (file, options) => (await import("./inspect.js")).inspect(file, options));

program
  .command("list")
  .description("show the algorithms, their parameters and the examples")
  .action(async () => (await import("./list.js")).list());

program
  .command("schema")
  .description("print the JSON Schema of scenario files, for editors")
  .action(async () => (await import("./schema.js")).schema());

program
  .command("init")
  .description("copy an example into this folder, to edit")
  .argument("<example>")
  .action(async (example) => (await import("./init.js")).init(example));

// A reader that has seen enough, like `head`, is no reason to stop or to complain.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") process.exitCode ||= Exit.BadInput;
  });
}

// A packet's way through a switch is many small functions, more than V8 inlines by default. It holds for all threads.
setFlagsFromString("--max-inlined-bytecode-size-cumulative=2000");

// Plug-ins run in this process, where an exit would end the command without a word, and perhaps with status 0.
process.exit = () => {
  throw new InputError("A plug-in must not call process.exit.");
};

program.parseAsync().catch((error: unknown) => {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? Exit.Finished : Exit.BadInput;
  else if (error instanceof InputError) {
    tell(`error: ${error.message}`);
    process.exitCode = Exit.BadInput;
  } else {
    tell(`This is a fault in fabricsim. Please report it with your scenario.\n${(error as Error).stack}`);
    process.exitCode = Exit.Fault;
  }
});
