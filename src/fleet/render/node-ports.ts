// A node port that the hub allotted means nothing in a member, which may have given that number to another Service.
// One that a user named is theirs to choose. Only `managedFields` tell them apart: an allotted port has no manager.

import { type Client, type Frozen, jsonEqual, type UnknownObject } from "../../index.js";
import { Service } from "../../kinds/index.js";
import type { Manifest } from "../interpreters/contract.js";

type Fields = { readonly [member: string]: Fields | undefined };

const known = new WeakMap<object, readonly number[]>();

/** The node ports that the hub chose for a template. Nothing if the template has changed, which brings on another pass. */
export async function allottedPorts(
  hub: Client,
  template: Frozen<UnknownObject>,
): Promise<readonly number[] | undefined> {
  if (template.apiVersion !== Service.apiVersion || template.kind !== Service.kind) return [];
  const { spec } = template as Frozen<Service>;
  if (!spec?.healthCheckNodePort && !spec?.ports?.some(({ nodePort }) => nodePort)) return [];
  if (known.has(template)) return known.get(template);
  // The cache keeps only the entries of appliers.
  const { name, namespace } = template.metadata;
  const whole = await hub.find(Service, name, { namespace });
  if (!whole || !jsonEqual(whole.spec, spec)) return undefined;
  known.set(template, unmanagedPorts(whole));
  return known.get(template);
}

function unmanagedPorts({ metadata: { managedFields = [] }, spec }: Service): number[] {
  if (managedFields.length === 0) return [];
  const specs = managedFields.map(({ fieldsV1 }) => (fieldsV1 as Fields | undefined)?.["f:spec"]);
  const ports = (spec?.ports ?? [])
    .filter(({ port, protocol }) => {
      const item = `k:${JSON.stringify({ port, protocol })}`;
      return !specs.some((fields) => fields?.["f:ports"]?.[item]?.["f:nodePort"]);
    })
    .map(({ nodePort }) => nodePort);
  const healthCheck = specs.some((fields) => fields?.["f:healthCheckNodePort"]) ? undefined : spec?.healthCheckNodePort;
  return [...ports, healthCheck].filter((port) => port !== undefined);
}

/** The manifest without these node ports. It comes after overrides, which may replace or remove one. */
export function withoutPorts(manifest: Manifest, allotted: readonly number[]): Manifest {
  if (allotted.length === 0) return manifest;
  const spec = structuredClone(manifest.spec) as Service["spec"];
  for (const port of spec?.ports ?? []) if (allotted.includes(port.nodePort ?? 0)) delete port.nodePort;
  if (allotted.includes(spec?.healthCheckNodePort ?? 0)) delete spec?.healthCheckNodePort;
  return { ...manifest, spec };
}
