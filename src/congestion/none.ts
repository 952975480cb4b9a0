import { defineCongestionControl, param } from "./api.js";

export default defineCongestionControl({
  name: "none",
  summary: "A fixed rate, with only the fabric's flow control",
  params: {
    rate: param.rate("100%", "Each flow's rate"),
    window: param.bytes("unlimited", "Most payload in flight"),
  },
  flowEngine: { limits: ["rate", "window"], isFixed: true },
  create: ({ rate, window }) => ({ rateBps: rate, windowBytes: window }),
});
