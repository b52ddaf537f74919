import { ConfigError, type Frozen, type KubeObject } from "../../index.js";

// Karmada's names, so that karmadactl recognises what a join made. Clusters store them, so none may change.

/** Holds a member's service accounts in the member, and their tokens on the hub. */
export const credentialsNamespace = "karmada-cluster";
/** The service account as which the proxy calls a member, its ClusterRole and the binding of the two. */
export const impersonator = "karmada-impersonator";
export const clusterFinalizer = "karmada.io/cluster-controller";
/** On a Cluster that is to go without waiting for its member. */
export const forceAnnotation = "fleet.trimtab.dev/force-unjoin";
/** On a Cluster whose member is to lose its copies. The value is the Cluster's UID, so a restored or copied one asks nothing. */
export const deleteCopiesAnnotation = "fleet.trimtab.dev/delete-copies";

export function deletesCopies({ metadata }: Frozen<KubeObject>): boolean {
  return metadata.annotations?.[deleteCopiesAnnotation] === metadata.uid;
}

/** The service account as which the fleet works in a member. */
export function accountOf(member: string): string {
  return `karmada-${member}`;
}

/** That account's ClusterRole, and the binding of the two. */
export function roleOf(member: string): string {
  return `karmada-controller-manager:${accountOf(member)}`;
}

export function impersonatorSecretOf(member: string): string {
  return `${member}-impersonator`;
}

/** Throws unless a member can join under this name. */
export function checkMemberName(name: string): void {
  const refuse = (problem: string): never => {
    throw new ConfigError(`a member cannot be named ${JSON.stringify(name)}: ${problem}`);
  };
  if (typeof name !== "string" || !/^[a-z0-9]([-a-z0-9]{0,46}[a-z0-9])?$/.test(name)) {
    refuse('use at most 48 lower-case letters and digits, with "-" only between them');
  }
  if (name === "hub") refuse("controllers know the hub by that name");
  if (/(^|-)impersonator$/.test(name)) refuse("the proxy's accounts and Secrets have names that end so");
}
