import { defineBalancer } from "./api.js";

export default defineBalancer({
  name: "d-mod-k",
  summary: "One static path to each destination, as in the forwarding tables of InfiniBand and RapidIO",
  params: {},
  network: () => ({ byDestination: true }),
});
