import type { PlainKind } from "../../index.js";
import { PersistentVolumeClaim, StatefulSet } from "../../kinds/index.js";
import { isBuiltInGroup } from "../shared/reserved.js";
import { groupKindOf } from "../shared/templates/index.js";
import type { Copy, WorkPass } from "./context.js";
import { Blocked } from "./obstacles.js";

const isStatefulSet = (kind: PlainKind): boolean => groupKindOf(kind) === groupKindOf(StatefulSet);

/** A Pod owns claims too, but only those that are meant to end with it. */
export function mayOwnClaims(kind: PlainKind): boolean {
  return kind.namespaced && (isStatefulSet(kind) || !isBuiltInGroup(kind.group));
}

/** Takes a copy off its claims' owners, so that the member's garbage collector spares them when it is deleted. */
export async function detachClaims(ctx: WorkPass, copy: Copy, report: (claim: string) => void): Promise<void> {
  const { client } = ctx.dynamic;
  const { namespace, uid } = copy.object.metadata;
  const { items } = await client.list(PersistentVolumeClaim, { namespace, metadataOnly: true });
  const owned = items.filter(({ metadata }) => metadata.ownerReferences?.some((owner) => owner.uid === uid));
  const retains = !isStatefulSet(copy.kind) || (await retainClaims(ctx, copy.object as unknown as StatefulSet));
  if (retains && owned.length === 0) return;
  for (const claim of owned) {
    const { name, resourceVersion } = claim.metadata;
    const ownerReferences = claim.metadata.ownerReferences?.filter((owner) => owner.uid !== uid);
    report(`${PersistentVolumeClaim.kind} ${namespace}/${name}`);
    await client.patch(PersistentVolumeClaim, claim, { metadata: { ownerReferences, resourceVersion } });
  }
  if (!isStatefulSet(copy.kind)) return;
  // Its controller may have been a step behind, so only a pass that finds nothing left to do deletes it.
  ctx.requeueAfter("500ms");
  throw new Blocked("its claims are being detached from it");
}

/** Whether the set's controller knows that the claims are to outlive it. Until then it would put the owner back. */
async function retainClaims(ctx: WorkPass, set: StatefulSet): Promise<boolean> {
  const { metadata, spec, status } = set;
  if (spec?.persistentVolumeClaimRetentionPolicy?.whenDeleted !== "Delete") {
    return (status?.observedGeneration ?? Infinity) >= (metadata.generation ?? 0);
  }
  const persistentVolumeClaimRetentionPolicy = { whenDeleted: "Retain" };
  await ctx.dynamic.client.patch(StatefulSet, set, { spec: { persistentVolumeClaimRetentionPolicy } });
  return false;
}
