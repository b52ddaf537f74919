import type { Kind, KubeObject } from "../../../src/api/index.js";
import { Compactor } from "../../../src/cache/compact.js";
import { applyObject, type Client } from "../../../src/client/index.js";
import { toChildBody } from "../../../src/controller/children/body.js";
import { appliedEntry, isApplied } from "../../../src/controller/children/unchanged.js";

const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "owner", uid: "1", controller: true }];

const compactor = new Compactor(undefined, () => {});
const cached = new WeakMap<KubeObject, KubeObject>();

function asCached(live: KubeObject) {
  const object = cached.get(live) ?? compactor.compact(live, undefined);
  cached.set(live, object);
  return object;
}

/** One object, applied and judged as `ctx.apply` does it. */
export function childOf(client: Client, kind: Kind, name: string) {
  const bodyOf = (object: { metadata?: object }) => {
    const named = { ...object, metadata: { ...object.metadata, name, ownerReferences } };
    return toChildBody(kind, named);
  };
  return {
    skips: (object: object, live: KubeObject) => isApplied(kind, bodyOf(object), asCached(live), "ours"),
    apply: async (object: object, fieldManager = "ours") =>
      (await applyObject(client.caller, kind, bodyOf(object), { fieldManager, force: true })).reply,
  };
}

/**
 * Every value, and the fields that we own. The rest moves even when one object is applied twice: the version, the times,
 * a NetworkPolicy's generation, and another manager's share in an atomic value that has defaults inside.
 */
export function substanceOf(object: KubeObject) {
  const { managedFields: _, resourceVersion: _version, generation, ...metadata } = object.metadata;
  const owned = appliedEntry(object, "ours")?.fieldsV1;
  return { ...object, metadata, owned, generation: object.kind === "NetworkPolicy" ? undefined : generation };
}
