import {
  type FieldSet,
  getField,
  isJsonObject,
  type JsonObject,
  jsonEqual,
  type Kind,
  type KubeObject,
  type ManagedFieldsEntry,
} from "../api/index.js";
import { type Body, parseJson } from "../client/index.js";
import type { JSONSchemaProps } from "../kinds/index.js";
import { schemaOf } from "../schema/index.js";
import { BuiltInField, isBuiltIn } from "./built-in.js";

const selectorFields = ["matchLabels", "matchExpressions"];

export function appliedEntry(object: KubeObject, manager: string): ManagedFieldsEntry | undefined {
  return object.metadata.managedFields?.find(
    (entry) => entry.manager === manager && entry.operation === "Apply" && !entry.subresource,
  );
}

/**
 * Whether an apply would change nothing: the manager's entry names exactly the desired fields, and their values are equal.
 * It needs no memory, so it holds across a restart. Where it cannot tell, it says no.
 */
export function isApplied(kind: Kind, desired: Body, live: KubeObject, manager: string): boolean {
  const entry = appliedEntry(live, manager);
  if (!entry?.fieldsV1 || entry.apiVersion !== kind.apiVersion) return false;
  // The server records no owner for an object's identity.
  const { apiVersion: _, kind: _kind, metadata, ...fields } = desired;
  const { name: _name, namespace: _namespace, ...owned } = metadata;
  const comparable = Object.values(owned).some((value) => value !== undefined)
    ? { metadata: owned, ...fields }
    : fields;
  const ours = entry.fieldsV1;
  const entries = kind.definition || isBuiltIn(kind) ? [] : (live.metadata.managedFields ?? []);
  if (entries.some(({ fieldsV1 = {} }) => hasPartsInLeaf(ours, fieldsV1))) return false;
  return sameObject(comparable, live, ours, rootOf(kind));
}

/**
 * In someone else's kind, a list or a label selector that we own without its parts passes for atomic, unless another
 * manager owns parts of it.
 */
function hasPartsInLeaf(ours: FieldSet, theirs: FieldSet): boolean {
  const members = membersOf(ours);
  if (members.length === 0)
    return membersOf(theirs).some((member) => !member.startsWith("f:") || selectorFields.includes(member.slice(2)));
  return members.some((member) => hasPartsInLeaf(ours[member] ?? {}, theirs[member] ?? {}));
}

/** What is known of one place in a kind. A list's items have the place of the list. */
interface Field {
  /** Whether an empty list is stored as absent. */
  readonly omitsEmptyLists: boolean;
  /** Whether applying anything here gives it an owner, as it does to a key of a map. */
  readonly alwaysOwned: boolean;
  child(name: string): Field;
  /** Whether a map or a list here is owned and replaced whole; `undefined` if that is not known. */
  isAtomic(shape: "map" | "list"): boolean | undefined;
  storesTheSame(desired: unknown, live: unknown): boolean;
}

function rootOf(kind: Kind): Field {
  // A ControllerRevision holds someone else's JSON.
  if (isBuiltIn(kind) && kind.kind !== "ControllerRevision") return new BuiltInField("", kind.kind);
  return new CustomField(schemaOf(kind), false);
}

/** A place in a custom resource, whose schema we may not have. */
class CustomField implements Field {
  readonly omitsEmptyLists = false;

  constructor(
    private readonly schema: JSONSchemaProps | undefined,
    readonly alwaysOwned: boolean,
  ) {}

  child(name: string): CustomField {
    const { properties = {}, additionalProperties } = this.#itemSchema;
    const declared = getField(properties, name);
    const schema = declared ?? additionalProperties;
    return new CustomField(isJsonObject(schema) ? schema : undefined, !declared);
  }

  isAtomic(shape: "map" | "list"): boolean | undefined {
    if (!this.schema) return undefined;
    if (shape === "map") return this.schema["x-kubernetes-map-type"] === "atomic";
    return (this.schema["x-kubernetes-list-type"] ?? "atomic") === "atomic";
  }

  storesTheSame(desired: unknown, live: unknown): boolean {
    return jsonEqual(desired, live) || jsonEqual(this.#defaulted(desired), live);
  }

  get #itemSchema(): JSONSchemaProps {
    return isJsonObject(this.schema?.items) ? this.schema.items : (this.schema ?? {});
  }

  #defaulted(value: unknown): unknown {
    const given = value === undefined ? this.schema?.default : value;
    if (Array.isArray(given))
      return given.map((item) => new CustomField(this.schema && this.#itemSchema, false).#defaulted(item));
    if (!isJsonObject(given)) return given;
    const keys = Object.keys({ ...given, ...this.#itemSchema.properties });
    return Object.fromEntries(keys.map((key) => [key, this.child(key).#defaulted(getField(given, key))]));
  }
}

const membersOf = (fields: FieldSet): string[] => Object.keys(fields).filter((member) => member !== ".");
const isEmpty = (value: object): boolean => Object.values(value).every((part) => part === undefined);
const isLabelSelector = (value: object): boolean =>
  !isEmpty(value) && Object.keys(value).every((key) => selectorFields.includes(key));

function sameObject(desired: JsonObject, live: object, fields: FieldSet, field: Field): boolean {
  let named = 0;
  for (const key of Object.keys(desired)) {
    const [value, stored, owned] = [desired[key], getField(live, key), fields[`f:${key}`]];
    if (value === undefined) continue;
    if (owned) named++;
    const child = field.child(key);
    if (!(owned ? sameValue(value, stored, owned, child) : leavesNoTrace(value, stored, child))) return false;
  }
  return named === membersOf(fields).length;
}

function sameValue(desired: unknown, live: unknown, fields: FieldSet, field: Field): boolean {
  if (membersOf(fields).length === 0) return sameLeaf(desired, live, field);
  if (Array.isArray(desired)) return Array.isArray(live) && sameList(desired, live, fields, field);
  return isJsonObject(desired) && isJsonObject(live) && sameObject(desired, live, fields, field);
}

/** The entry names no part of the value: we own it whole, or we own none of what is in it. */
function sameLeaf(desired: unknown, live: unknown, field: Field): boolean {
  if (isJsonObject(desired)) {
    // Any other map could be one that we applied empty, and that defaults have filled.
    const atomic = field.isAtomic("map") ?? (isLabelSelector(desired) || undefined);
    if (!isEmpty(desired) && !atomic) return false;
    if (atomic === false && isJsonObject(live)) return true;
  }
  if (Array.isArray(desired) && desired.length > 0 && field.isAtomic("list") === false) return false;
  return field.storesTheSame(desired, live);
}

/** An empty list that is merged by item has nothing to own, and neither has a map of such lists. */
function leavesNoTrace(desired: unknown, live: unknown, field: Field): boolean {
  if (field.alwaysOwned) return false;
  if (Array.isArray(desired)) {
    return desired.length === 0 && field.isAtomic("list") === false && (field.omitsEmptyLists || Array.isArray(live));
  }
  const merged = isJsonObject(desired) && !isEmpty(desired) && field.isAtomic("map") === false;
  return merged && isJsonObject(live) && sameObject(desired, live, {}, field);
}

function sameList(desired: readonly unknown[], live: readonly unknown[], fields: FieldSet, field: Field): boolean {
  const unclaimed = new Map(membersOf(fields).map((member) => [member, parseJson(member.slice(2))]));
  let lastPosition = -1;
  for (const item of desired) {
    const [member, identity] = [...unclaimed].find((entry) => mayIdentify(...entry, item, fields)) ?? [];
    const owned = member === undefined ? undefined : fields[member];
    if (member === undefined || !owned) return false;
    unclaimed.delete(member);
    const isTheItem = (stored: unknown): boolean => identifies(member, identity, stored);
    const position = live.findIndex(isTheItem);
    // An apply also puts its items in its order, and folds duplicates into one.
    if (position <= lastPosition || position !== live.findLastIndex(isTheItem)) return false;
    lastPosition = position;
    // An item that is merged has its key among its parts, so one with no parts is owned whole.
    const whole = membersOf(owned).length === 0;
    if (!(whole ? field.storesTheSame(item, live[position]) : sameValue(item, live[position], owned, field)))
      return false;
  }
  return unclaimed.size === 0;
}

/** A member is `v:` and a value in a set, or `k:` and the key fields of an item. */
function identifies(member: string, identity: unknown, item: unknown): boolean {
  if (member.startsWith("v:")) return jsonEqual(identity, item);
  return Object.entries(identity as JsonObject).every(([key, value]) => jsonEqual(value, getField(Object(item), key)));
}

/** A key field that the item leaves out, and that the last apply left out too, has its default in the identity. */
function mayIdentify(member: string, identity: unknown, item: unknown, fields: FieldSet): boolean {
  if (!member.startsWith("k:") || !isJsonObject(item)) return member.startsWith("v:") && jsonEqual(identity, item);
  return Object.entries(identity as JsonObject).every(([key, value]) =>
    item[key] === undefined ? !fields[member]?.[`f:${key}`] : jsonEqual(value, item[key]),
  );
}

/** Whether a manager's fields, or their values, differ between two versions of an object. */
export function ownFieldsDiffer(before: KubeObject, after: KubeObject, manager: string): boolean {
  const [old, next] = [appliedEntry(before, manager), appliedEntry(after, manager)];
  return !jsonEqual(old, next) || (next?.fieldsV1 !== undefined && valuesDiffer(before, after, next.fieldsV1));
}

function valuesDiffer(before: unknown, after: unknown, fields: FieldSet): boolean {
  const members = membersOf(fields);
  if (members.length === 0) return !jsonEqual(before, after);
  return members.some((member) => valuesDiffer(pick(before, member), pick(after, member), fields[member] ?? {}));
}

function pick(parent: unknown, member: string): unknown {
  if (member.startsWith("f:")) return isJsonObject(parent) ? getField(parent, member.slice(2)) : undefined;
  const identity = parseJson(member.slice(2));
  return Array.isArray(parent) ? parent.find((item) => identifies(member, identity, item)) : undefined;
}
