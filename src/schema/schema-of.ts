import type { Kind } from "../api/index.js";
import type { CustomResourceDefinition, JSONSchemaProps } from "../kinds/index.js";

/**
 * The OpenAPI schema of a custom kind, if it was defined from schemas or printed by `trimtab types`. The latter names
 * every field, has only the keywords in `types/structure.ts`, and may be older or newer than the installed CRD.
 */
export function schemaOf(kind: Kind): JSONSchemaProps | undefined {
  const versions = (kind.definition?.crd as CustomResourceDefinition | undefined)?.spec.versions;
  return versions?.find(({ name }) => name === kind.version)?.schema?.openAPIV3Schema ?? kind.structure;
}
