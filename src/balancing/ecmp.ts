import { defineBalancer, param } from "./api.js";

export default defineBalancer({
  name: "ecmp",
  summary: "One path per flow, by a hash of its addresses and ports",
  params: {
    hashSeed: param.oneOf(
      ["random", "node-number"],
      "What seeds each switch's hash; node-number ignores the run's seed",
    ),
  },
  flowEngine: { uses: ["hashSeed"] },
  network: ({ hashSeed }) => ({ unsalted: hashSeed === "node-number" }),
});
