// The notation of managedFields. A member is `f:` and a field's name, `k:` and the key fields of a list's item,
// `v:` and a value in a set, or `.` for the container itself.

import { type FieldSet, getField, isJsonObject, type JsonObject, jsonEqual } from "../../api/index.js";
import { parseJson } from "../../client/index.js";
import type { Field } from "./field.js";

export const membersOf = (fields: FieldSet): string[] => Object.keys(fields).filter((member) => member !== ".");

export const isEmpty = (value: object): boolean => Object.values(value).every((part) => part === undefined);

export const identityOf = (member: string): unknown => parseJson(member.slice(2));

/** Whether a member names this stored item. */
export function identifies(member: string, identity: unknown, item: unknown): boolean {
  if (member.startsWith("v:")) return jsonEqual(identity, item);
  return Object.entries(identity as JsonObject).every(([key, value]) => jsonEqual(value, getField(Object(item), key)));
}

/** Whether a member names this desired item. A key field that the item leaves out has its default, if that is known. */
export function identifiesDesired(member: string, item: unknown, field: Field): boolean {
  if (!member.startsWith("k:") || !isJsonObject(item)) {
    return member.startsWith("v:") && jsonEqual(identityOf(member), item);
  }
  return Object.entries(identityOf(member) as JsonObject).every(([key, value]) =>
    jsonEqual(value, getField(item, key) ?? field.child(key).defaultValue ?? value),
  );
}

export function union(sets: readonly (FieldSet | undefined)[]): FieldSet | undefined {
  const given = sets.filter((fields) => fields !== undefined);
  if (given.length < 2) return given[0];
  const members = new Set(given.flatMap((fields) => Object.keys(fields)));
  // A set with no members stands for the value itself.
  if (members.size > 0 && given.some(isEmpty)) members.add(".");
  return Object.fromEntries(Array.from(members, (member) => [member, union(given.map((set) => set[member])) ?? {}]));
}

/** What is left of a set without the fields that a value gives; `undefined` for nothing. */
export function without(fields: FieldSet, value: unknown, field: Field): FieldSet | undefined {
  if (value === undefined) return fields;
  const kept = membersOf(fields).flatMap((member) => {
    const [name, parts = {}] = [member.slice(2), fields[member]];
    const item = Array.isArray(value) ? value.find((each) => identifiesDesired(member, each, field)) : undefined;
    const rest = member.startsWith("f:")
      ? without(parts, getField(Object(value), name), field.child(name))
      : without(parts, item, field);
    return rest ? [[member, rest] as const] : [];
  });
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

export function withoutPath(fields: FieldSet | undefined, [name, ...rest]: readonly string[]): FieldSet | undefined {
  if (name === undefined) return undefined;
  const { [`f:${name}`]: parts, ...others } = fields ?? {};
  const left = withoutPath(parts, rest);
  if (!parts || left === parts) return fields;
  const kept = left ? { ...others, [`f:${name}`]: left } : others;
  return isEmpty(kept) ? undefined : kept;
}

/** A manager's fields, and the empty lists in what it applied, of which the server records no owner. */
export function withEmptyLists(fields: FieldSet | undefined, value: unknown, field: Field): FieldSet | undefined {
  if (field.omitsEmptyLists || typeof value !== "object" || value === null) return fields;
  // What is owned whole has no parts to add to.
  if (fields && isEmpty(fields)) return fields;
  if (Array.isArray(value) && value.length === 0) return fields ?? {};
  const parts: [member: string, value: unknown, field: Field][] = Array.isArray(value)
    ? membersOf(fields ?? {}).map((member) => [
        member,
        value.find((item) => identifiesDesired(member, item, field)),
        field,
      ])
    : Object.entries(value).map(([name, part]) => [`f:${name}`, part, field.child(name)]);
  const added = parts.flatMap(([member, part, place]) => {
    const inner = withEmptyLists(fields?.[member], part, place);
    return inner && inner !== fields?.[member] ? [[member, inner] as const] : [];
  });
  return added.length > 0 ? { ...fields, ...Object.fromEntries(added) } : fields;
}
