// Finds what stands in the way of an apply that the server refuses: a field that excludes one of ours, or an item that
// has the name of one of ours. The server's complaints say where to look, and dry runs say whether removing a part helps.
// What any manager applies is never removed, and nothing is unless the child is then valid.

import { ApiError, getField, InvalidError, isJsonObject, type JsonObject } from "../../api/index.js";
import type { Merge, ForeignPart as Part } from "./merge.js";

interface Complaint {
  readonly field: string;
  readonly reason: string | undefined;
  /** The same wherever in a list the fault is. */
  readonly id: string;
}

const mostRemovals = 8;

/** Whether the fault may lie in what the child has already. */
export function mayBeConflict(error: unknown): boolean {
  if (error instanceof ApiError && /typed live object/.test(error.message)) return true;
  const complaints = error instanceof InvalidError ? complaintsOf(error) : [];
  return complaints.length > 0 && !complaints.some(({ id }) => /immutable|updates to statefulset spec/.test(id));
}

/**
 * The merged child without what conflicts with our fields. Rejects with the server's refusal if that does not help.
 * @param dryRun Asks the server whether it would store an object.
 */
export async function withoutConflicts(
  merge: Merge,
  dryRun: (object: JsonObject) => Promise<unknown>,
): Promise<JsonObject> {
  const refusalOf = (removed: readonly Part[]): Promise<InvalidError | undefined> =>
    dryRun(copyWithout(merge.result, removed) as JsonObject).then(
      () => undefined,
      (error: unknown) => (error instanceof InvalidError ? error : Promise.reject(error)),
    );
  const removed: Part[] = [];
  const first = await refusalOf(removed);
  for (let refusal = first; refusal; ) {
    const complaints = complaintsOf(refusal);
    const [complaint] = complaints;
    if (!complaint || removed.length === mostRemovals) throw first;
    const count = (among: readonly Complaint[]): number => among.filter(({ id }) => id === complaint.id).length;
    const isProgress = (next: InvalidError | undefined): boolean =>
      !next || count(complaintsOf(next)) < count(complaints);
    const suspects = suspectsOf(merge, complaint, removed);
    // Our own object is often the invalid one, and one request shows that.
    if (suspects.length > 1 && !isProgress(await refusalOf([...removed, ...suspects]))) throw first;
    const before = removed.length;
    for (const suspect of suspects) {
      refusal = await refusalOf([...removed, suspect]);
      if (!isProgress(refusal)) continue;
      removed.push(suspect);
      break;
    }
    if (removed.length === before) throw first;
  }
  return copyWithout(merge.result, removed) as JsonObject;
}

function complaintsOf({ status }: InvalidError): Complaint[] {
  return (status.details?.causes ?? []).flatMap(({ field = "", message = "", reason }) => {
    // A custom resource's `oneOf` has its place in the message.
    const place = /^(<nil>)?$/.test(field) ? /"([\w.[\]]+)" must validate/.exec(message)?.[1] : field;
    return place ? [{ field: place, reason, id: `${place.replace(/\[\d+\]/g, "")} ${message}` }] : [];
  });
}

/** The foreign parts that hold the field of a complaint, lie in it, or lie beside it or its item; in that order. */
function suspectsOf({ result, foreign }: Merge, { field, reason }: Complaint, removed: readonly Part[]): Part[] {
  const steps = field.split(/[.[\]]+/).filter(Boolean);
  // To make room is not ours to do.
  if (steps[0] === "metadata" || reason === "FieldValueTooMany" || reason === "FieldValueTooLong") return [];
  const partsOf = (container: unknown): Part[] =>
    foreign.filter((part) => part.container === container && container !== result && !removed.includes(part));
  const containers: unknown[] = [];
  let value: unknown = result;
  for (const step of steps) {
    const container = value;
    const items = Array.isArray(container) && container.filter((item) => !isAmong(removed, container, item));
    value = items ? items[Number(step)] : getField(Object(container), step);
    const holder = partsOf(container).find(({ keyOrItem }) => keyOrItem === (items ? value : step));
    if (holder) return holder.isRival || reason === "FieldValueForbidden" ? [holder] : [];
    containers.unshift(container);
    if (value === undefined) break;
  }
  const [parent, grandparent] = containers;
  const near = [value, parent, Array.isArray(grandparent) ? grandparent : undefined];
  return near.flatMap(partsOf).filter(({ isRival }) => isRival);
}

const isAmong = (parts: readonly Part[], container: object, keyOrItem: unknown): boolean =>
  parts.some((part) => part.container === container && part.keyOrItem === keyOrItem);

function copyWithout(value: unknown, removed: readonly Part[]): unknown {
  if (Array.isArray(value)) {
    return value.filter((item) => !isAmong(removed, value, item)).map((item) => copyWithout(item, removed));
  }
  if (!isJsonObject(value) || typeof value.toJSON === "function") return value;
  const kept = Object.entries(value).filter(([key]) => !isAmong(removed, value, key));
  return Object.fromEntries(kept.map(([key, part]) => [key, copyWithout(part, removed)]));
}
