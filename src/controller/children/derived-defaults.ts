// Defaults of built-in kinds that follow from other fields. The server fills one in only while it is missing, so it
// outlives the field that it came from. A property test looks for any that this table lacks.

import { getField, isJsonObject, type JsonObject, jsonEqual } from "../../api/index.js";
import { isEmpty } from "./field-sets.js";

/** The whole child. */
interface Roots {
  readonly live: JsonObject;
  readonly desired: JsonObject;
}

interface Source {
  /** The map that holds the default. */
  readonly parent: JsonObject;
  /** The keys of that map that no one owns, and that are therefore defaults too. */
  readonly unowned: readonly string[];
  /** What we apply of that map. */
  readonly applied: JsonObject;
  readonly roots: Roots;
  readonly key: string;
  /** Whether we applied nothing of that map before. */
  readonly isNew: boolean;
}

interface DerivedDefault {
  /** The path of the map that holds it. */
  readonly within: RegExp;
  /** Absent for each key of the map. */
  readonly key?: string;
  derive(source: Source): unknown;
}

const at = (value: unknown, ...path: string[]): unknown =>
  path.reduce((parent, key) => (isJsonObject(parent) ? getField(parent, key) : undefined), value);

function pullPolicyOf(image: unknown): string {
  const [name = "", digest] = String(image).split("@");
  const tag = /:([^/:]+)$/.exec(name)?.[1] ?? (digest ? "" : "latest");
  return tag === "latest" ? "Always" : "IfNotPresent";
}

const rolling = ({ parent }: Source): boolean => (parent.type || "RollingUpdate") === "RollingUpdate";
/** The server gives each of two names for one field the value of the other. */
const aliasOf =
  (name: string) =>
  ({ parent, unowned }: Source): unknown =>
    unowned.includes(name) ? undefined : parent[name] || undefined;
const usesHostNetwork = (root: JsonObject): boolean =>
  at(at(root, "spec", "jobTemplate") ?? root, "spec", "template", "spec", "hostNetwork") === true;
const podTemplate = /\.template\.spec$/;

const table: readonly DerivedDefault[] = [
  {
    within: /\.template\.spec\.(initC|c)ontainers$/,
    key: "imagePullPolicy",
    derive: ({ parent }) => pullPolicyOf(parent.image),
  },
  {
    within: /\.template\.spec\.volumes\.image$/,
    key: "pullPolicy",
    derive: ({ parent }) => pullPolicyOf(parent.reference),
  },
  {
    // Before 1.28 the server derives it in a template, and not only in a Pod.
    within: /\.template\.spec\.(initC|c)ontainers\.ports$/,
    key: "hostPort",
    derive: ({ parent, applied, roots }) =>
      !isEmpty(applied) && usesHostNetwork(roots.live) && !usesHostNetwork(roots.desired) ? undefined : parent.hostPort,
  },
  { within: podTemplate, key: "serviceAccount", derive: aliasOf("serviceAccountName") },
  { within: podTemplate, key: "serviceAccountName", derive: aliasOf("serviceAccount") },
  {
    within: /^Deployment\.spec\.strategy$/,
    key: "rollingUpdate",
    derive: (source) => (rolling(source) ? { maxSurge: "25%", maxUnavailable: "25%" } : undefined),
  },
  {
    within: /^DaemonSet\.spec\.updateStrategy$/,
    key: "rollingUpdate",
    derive: (source) => (rolling(source) ? { maxUnavailable: 1 } : undefined),
  },
  {
    within: /^StatefulSet\.spec\.updateStrategy$/,
    key: "rollingUpdate",
    derive: ({ applied }) => (applied.type ? undefined : { partition: 0 }),
  },
  {
    // Only together with a missing type does the server fill in `rollingUpdate`.
    within: /^StatefulSet\.spec\.updateStrategy$/,
    key: "type",
    derive: ({ parent }) => (parent.rollingUpdate ? "RollingUpdate" : undefined),
  },
  {
    within: /^Service\.spec\.ports$/,
    key: "targetPort",
    derive: ({ parent }) => parent.port,
  },
  {
    within: /^NetworkPolicy\.spec$/,
    key: "policyTypes",
    derive: ({ parent }) => (isEmpty(Object(parent.egress)) ? ["Ingress"] : ["Ingress", "Egress"]),
  },
  {
    within: /^(Job|ReplicationController)\.metadata\.labels$/,
    derive: ({ applied, roots, key, isNew }) =>
      isNew && isEmpty(applied) ? at(roots.live, "spec", "template", "metadata", "labels", key) : undefined,
  },
  {
    within: /^ReplicationController\.spec$/,
    key: "selector",
    derive: ({ parent }) => at(parent, "template", "metadata", "labels"),
  },
];

/** By the end of their path. A creator owns these without having set them. */
const constants: readonly (readonly [string, readonly unknown[]])[] = [
  ["rollingUpdate.maxSurge", [0, "25%"]],
  ["rollingUpdate.maxUnavailable", [1, "25%"]],
  ["Probe.timeoutSeconds", [1]],
  ["Probe.periodSeconds", [10]],
  ["Probe.successThreshold", [1]],
  ["Probe.failureThreshold", [3]],
  ["httpGet.path", ["/"]],
  ["httpGet.scheme", ["HTTP"]],
];

export function isConstantDefault(path: string, value: unknown): boolean {
  return constants.some(([end, values]) => path.endsWith(end) && values.includes(value));
}

/** One map of a child, before and after a merge. */
interface Versions {
  readonly live: JsonObject;
  readonly merged: JsonObject;
  readonly desired: JsonObject;
  readonly roots: Roots;
  readonly isNew: boolean;
  ownerOf(key: string): "applier" | "updater" | undefined;
}

/** The keys of a merged map that hold a default which no longer follows from the rest. */
export function staleDefaults(path: string, { live, merged, desired, roots, isNew, ownerOf }: Versions): string[] {
  const candidates = table
    .filter(({ within }) => within.test(path))
    .flatMap((rule) => (rule.key ? [rule.key] : Object.keys(merged)).map((key) => ({ rule, key })))
    .filter(({ key }) => merged[key] !== undefined && desired[key] === undefined && ownerOf(key) !== "applier");
  const unowned = candidates.filter(({ rule, key }) => rule.key && !ownerOf(key)).map(({ key }) => key);
  return candidates
    .filter(({ rule, key }) => {
      const follows = (source: Pick<Source, "parent" | "applied" | "unowned">): boolean =>
        agrees(merged[key], rule.derive({ ...source, roots, key, isNew }));
      const wasDerived = unowned.includes(key) || follows({ parent: live, applied: {}, unowned: [] });
      return wasDerived && !follows({ parent: merged, applied: desired, unowned });
    })
    .map(({ key }) => key);
}

/** A newer server may put more in a map than the table knows of. */
function agrees(value: unknown, derived: unknown): boolean {
  if (!isJsonObject(derived)) return jsonEqual(value, derived);
  return Object.entries(derived).every(([key, part]) => jsonEqual(at(value, key), part));
}
