// Whether an owner was deleted with the orphan policy.
//
// The only sign of that policy is the finalizer `orphan`, which the garbage collector removes within moments, whether
// the operator is up or not. But when a value is removed, the server also takes it out of every entry in managedFields.
// So an owner of marked children gets an entry that claims that finalizer without setting it. Once the claim is gone,
// an `orphan` has come and gone. A second claim, which nothing ever sets, keeps the entry itself from going.

import type { FieldSet, KubeObject, ManagedFieldsEntry } from "../../api/index.js";

const manager = "trimtab/orphan-policy";
const orphanClaim = 'v:"orphan"';
const claims: FieldSet = { [orphanClaim]: {}, 'v:"trimtab.dev/never-set"': {} };

function claimsOf({ metadata }: KubeObject): FieldSet | undefined {
  return metadata.managedFields?.find((entry) => entry.manager === manager)?.fieldsV1?.["f:metadata"]?.["f:finalizers"];
}

export function tracksOrphaning(owner: KubeObject): boolean {
  return claimsOf(owner)?.[orphanClaim] !== undefined;
}

/** @param owner With all of its managedFields. */
export function entriesThatTrackOrphaning({ apiVersion, metadata }: KubeObject): ManagedFieldsEntry[] {
  const fieldsV1 = { "f:metadata": { "f:finalizers": claims } };
  const others = metadata.managedFields?.filter((entry) => entry.manager !== manager) ?? [];
  // As an applier's, the entry is kept by the cache and never merged with others by the server.
  return [...others, { manager, operation: "Apply", apiVersion, fieldsType: "FieldsV1", fieldsV1 }];
}

/** `undefined` if a terminating owner has no entry, as in format 1. */
export function wasOrphaned(owner: KubeObject): boolean | undefined {
  if (owner.metadata.finalizers?.includes("orphan")) return true;
  return claimsOf(owner) && !tracksOrphaning(owner);
}
