// node scripts/example-matrices.js: rewrites the size matrices in examples/.
import { writeFileSync } from "node:fs";

/** Park and Miller's generator, so that the files never change with a library. */
function uniformFrom(seed) {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

const listOf = (length, of) => Array.from({ length }, (_, index) => of(index));

function write(name, rows) {
  writeFileSync(new URL(`../examples/${name}.csv`, import.meta.url), rows.map((row) => `${row.join()}\n`).join(""));
}

const uniform = uniformFrom(2016);
const cornerTurn = (bytesOf) => listOf(24, (sender) => listOf(36, (receiver) => bytesOf(sender, receiver)));
const CORNER_TURNS = {
  "by-receiver-2": (_, receiver) => (receiver % 2 === 0 ? 4096 : 2048),
  "by-receiver-4": (_, receiver) => (receiver % 2 === 0 ? 4096 : 1024),
  "by-sender": (sender) => (sender % 2 === 0 ? 4096 : 1024),
  random: () => 256 * Math.floor(17 * uniform()),
};
for (const [name, bytesOf] of Object.entries(CORNER_TURNS)) write(`sizes-${name}`, cornerTurn(bytesOf));

const [EXPERTS, TOKENS, TOKEN_BYTES] = [32, 1024, 8192];
const weights = listOf(EXPERTS, (place) => ({ weight: 1 / Math.sqrt(place + 1), key: uniform() }))
  .sort((a, b) => a.key - b.key)
  .map(({ weight }) => weight);
const totalWeight = weights.reduce((sum, weight) => sum + weight);

function drawExpert() {
  let left = uniform() * totalWeight;
  let expert = 0;
  while (expert < EXPERTS - 1 && left >= weights[expert]) left -= weights[expert++];
  return expert;
}

function dispatchOf(rank) {
  const bytes = listOf(EXPERTS, () => 0);
  for (let token = 0; token < TOKENS; token++) {
    const chosen = new Set();
    while (chosen.size < 2) chosen.add(drawExpert());
    for (const expert of chosen) if (expert !== rank) bytes[expert] += TOKEN_BYTES;
  }
  return bytes;
}

write("expert-dispatch", listOf(EXPERTS, dispatchOf));
