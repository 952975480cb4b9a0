import { defineBalancer } from "fabricsim";

export default defineBalancer({
  name: "sticky",
  summary: "Keeps to one random path",
  params: {},
  create(_params, flow) {
    const path = flow.random(flow.paths);
    return { choose: () => path };
  },
});
