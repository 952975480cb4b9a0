import type { Parameters, Values } from "../settings/parameters.js";

/** Chooses among equally short next hops, at switches and at hosts with several ports. */
export interface Balancer {
  /** Returns a number from 0 to `count - 1`. `ports` is `source port + 65536 * destination port`. */
  choose(node: number, src: number, dst: number, ports: number, count: number): number;
}

export interface BalancerDefinition<Declared extends Parameters = Parameters> {
  readonly name: string;
  readonly summary: string;
  readonly params: Declared;
  /** `salt` derives from the scenario's seed and the job's name. */
  create(params: Values<Declared>, salt: number): Balancer;
}

export function defineBalancer<Declared extends Parameters>(
  definition: BalancerDefinition<Declared>,
): BalancerDefinition<Declared> {
  return definition;
}
