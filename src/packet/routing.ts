import type { RouteEpoch, RouteHistory } from "../routing/route-history.js";
import { type Router, routerOf } from "../routing/router.js";
import type { Engine } from "./events/engine.js";

/** The router that is in force now. */
export class Routing {
  readonly healthy: Router;
  private readonly changes: boolean;
  private epoch: RouteEpoch;
  private router: Router;

  constructor(
    private readonly engine: Engine,
    private readonly history: RouteHistory,
  ) {
    this.healthy = routerOf(history.healthy);
    this.changes = history.changes;
    this.epoch = { routes: history.healthy, fromPs: 0, untilPs: this.changes ? 0 : Number.POSITIVE_INFINITY };
    this.router = this.healthy;
  }

  readonly now = (): Router => (this.changes ? this.follow() : this.healthy);

  /** When `now` may next give another. */
  untilPs(): number {
    this.now();
    return this.epoch.untilPs;
  }

  private follow(): Router {
    const { nowPs } = this.engine;
    if (nowPs < this.epoch.fromPs || nowPs >= this.epoch.untilPs) {
      this.epoch = this.history.at(nowPs);
      this.router = routerOf(this.epoch.routes);
    }
    return this.router;
  }
}
