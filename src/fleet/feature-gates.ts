import { ConfigError } from "../index.js";

/** Karmada's gates that the fleet has. Each is off by default, as in Karmada. */
export interface FeatureGates {
  /** Lets a policy with `preemption: Always` take a template from another policy. */
  readonly PropagationPolicyPreemption?: boolean;
}

const known: readonly string[] = ["PropagationPolicyPreemption"] satisfies (keyof FeatureGates)[];

export function checkFeatureGates(gates: FeatureGates): void {
  for (const [name, value] of Object.entries(gates)) {
    if (!known.includes(name))
      throw new ConfigError(`the fleet has no feature gate ${name}; it has ${known.join(", ")}`);
    if (typeof (value ?? false) !== "boolean") throw new ConfigError(`the feature gate ${name} must be true or false`);
  }
}
