import type { Context, Dynamic, PlainKind, UnknownObject } from "../../index.js";
import type { Cluster, Work } from "../../karmada/index.js";
import type { CustomResourceDefinition } from "../../kinds/index.js";

/** A pass for one Work, in the runner of its member. */
export type WorkPass = Context<typeof Work, typeof Cluster, never, typeof Work | typeof CustomResourceDefinition> & {
  readonly dynamic: Dynamic;
};

/** An object as the member has just given it. */
export interface Copy {
  readonly kind: PlainKind;
  readonly object: UnknownObject;
}
