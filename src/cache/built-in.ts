import type { Kind } from "../api/index.js";
import * as kinds from "../kinds/index.js";

const builtInGroups = new Set(Object.values(kinds).map(({ group }) => group));

export function isBuiltIn(kind: Kind): boolean {
  return builtInGroups.has(kind.group);
}
