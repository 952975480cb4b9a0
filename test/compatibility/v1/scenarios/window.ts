import { type Ack, defineCongestionControl, param, RateBasedControl, rateParams } from "fabricsim";

class Stepping extends RateBasedControl {
  onAck(_nowPs: number, ack: Ack): void {
    this.setRate(this.rateBps * (ack.marked ? 0.9 : 1.01));
  }
}

export default defineCongestionControl({
  name: "stepping",
  summary: "Steps down on a mark, and up without one",
  params: { ...rateParams("1bdp"), headerBytes: param.integer(4, "Added to each packet") },
  network: ({ headerBytes }) => ({ headerBytes }),
  create: (params, path) => new Stepping(params, path),
});
