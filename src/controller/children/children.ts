import { assertKind, type Kind, type KubeObject, keyOf, kindId } from "../../api/index.js";
import type { ChildOptions } from "../context.js";
import type { Visit } from "../visit.js";
import { Apply } from "./apply.js";
import type { Parent } from "./parent.js";
import { prune } from "./prune.js";

/** `ctx.apply` and `ctx.prune`, in one cluster. */
export class Children {
  readonly #applied = new Set<string>();

  constructor(
    private readonly visit: Visit,
    private readonly parent: Parent | undefined,
  ) {}

  apply(kind: Kind, object: unknown, { adopt = false }: ChildOptions = {}): Promise<KubeObject> {
    assertKind(kind, "ctx.apply", "ctx.apply(Kind, object)");
    const apply = new Apply(this.visit, this.parent, kind, object);
    const isRepeat = this.#applied.has(apply.id);
    this.#applied.add(apply.id);
    return apply.run({ adopt, isRepeat });
  }

  prune(kind: Kind): Promise<void> {
    assertKind(kind, "ctx.prune");
    this.visit.sources.owning(kind);
    return prune(this.visit, kind, (child) => this.#applied.has(`${kindId(kind)}/${keyOf(child)}`));
  }
}
