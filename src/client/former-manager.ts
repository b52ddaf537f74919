import { ConflictError, InvalidError, type Kind, type KubeObject } from "../api/index.js";
import type { Caller } from "./caller.js";
import type { ApplyOptions, Target } from "./options.js";
import { getObject } from "./reads.js";
import { applyObject, type Written } from "./writes.js";

/**
 * An apply by a caller whose field manager had another name in format 1. What that one applied passes to the present
 * one by applies alone, since the caller may have no other right to write.
 */
export async function applyAsSuccessor(
  caller: Caller,
  kind: Kind,
  object: unknown,
  options: ApplyOptions,
): Promise<Written> {
  const former = caller.settings.formerFieldManager;
  const apply = (body: unknown, more?: ApplyOptions): Promise<Written> =>
    applyObject(caller, kind, body, { ...options, ...more });
  if (former === undefined || options.fieldManager !== undefined) return apply(object);
  const hasFormerEntry = ({ metadata }: KubeObject): boolean =>
    (metadata.managedFields ?? []).some(
      ({ manager, operation, subresource }) =>
        manager === former && operation === "Apply" && subresource === options.subresource,
    );

  const written = await apply(object).catch(async (error: unknown) => {
    const causes = error instanceof ConflictError ? error.status.details?.causes : undefined;
    if (causes?.every(({ message }) => message?.startsWith(`conflict with "${former}"`))) {
      return apply(object, { force: true });
    }
    if (!(error instanceof InvalidError)) throw error;
    // A field that only the former manager can drop may exclude a new one.
    const reading = { namespace: options.namespace, signal: options.signal, metadataOnly: true };
    if (!(await getObject(caller, kind, object as Target, reading).then(hasFormerEntry, () => false))) throw error;
    await apply(object, { fieldManager: former });
    return apply(object);
  });
  if (options.dryRun || !hasFormerEntry(written.reply)) return written;
  const { name, namespace, uid } = written.reply.metadata;
  return apply({ metadata: { name, namespace, uid } }, { fieldManager: former });
}
