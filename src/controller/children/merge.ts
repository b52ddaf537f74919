// Works out what a child should be after an apply: what a first apply would have made, plus what others have added.
//
// The server's own merge removes a field only if we were its sole owner, and it never takes back a default. So it keeps
// what we drop but the child's creator set too, what someone edited by hand before we dropped it, and what it derived
// from our last apply. This merge does the same job without those gaps, and says whether the server's would differ.
// It needs no schema: managedFields shows which lists are merged by item, and by which keys.

import { type FieldSet, getField, isJsonObject, type JsonObject, jsonEqual, setField } from "../../api/index.js";
import { isConstantDefault, staleDefaults } from "./derived-defaults.js";
import type { Field } from "./field.js";
import { identifies, identifiesDesired, identityOf, isEmpty, membersOf } from "./field-sets.js";

/** Who owns what, at one place. Each is absent where it owns nothing. */
export interface Owners {
  /** Includes what we applied last, even if a hand edit has taken it since. */
  readonly ours?: FieldSet;
  /** Other appliers. They state what they want, so what they share with us stays when we drop it. */
  readonly appliers?: FieldSet;
  /** Those who created or edited the child. They own whatever they happened to send, defaults included. */
  readonly updaters?: FieldSet;
}

interface Place {
  /** Such as `Deployment.spec.strategy`. A list's items have the path of the list. */
  readonly path: string;
  readonly field: Field;
  readonly owners: Owners;
}

interface Item {
  readonly value: unknown;
  /** Empty if no known manager owns it. */
  readonly member: string;
}

export interface MergeInput {
  readonly live: JsonObject;
  readonly desired: JsonObject;
  /** The child as it was when it last matched an apply, if that is known. */
  readonly previous: JsonObject | undefined;
  readonly owners: Owners;
  readonly field: Field;
  /** Whether our fields change outside `metadata`. If not, defaults are left alone there, so that no pod restarts. */
  readonly changesSpec: boolean;
}

export class Merge {
  readonly result: JsonObject;
  /** Whether an apply alone would give another result. */
  differsFromApply = false;
  /** Whether owners or a schema that the input lacks could make it differ. */
  mayDiffer = false;
  /** The maps and lists of the result that we do not apply, or do not apply whole, with the keys that are others'. */
  readonly foreign = new Map<object, Set<unknown>>();

  constructor(private readonly input: MergeInput) {
    const { live, desired, previous, owners, field } = input;
    this.result = this.#mergeMap(live, desired, previous, { path: String(live.kind), field, owners });
  }

  #merge(live: unknown, desired: unknown, previous: unknown, place: Place): unknown {
    if (desired === undefined) return this.#withoutOurs(live, previous, place);
    if (live === undefined) return desired;
    let merged = desired;
    if (isJsonObject(desired) && isJsonObject(live) && !isAtomicMap(place)) {
      merged = this.#mergeMap(this.#unlessDefault(live, place), desired, previous, place);
    } else if (Array.isArray(desired) && Array.isArray(live) && itemMembers(place).length > 0) {
      merged = this.#mergeItems(live, desired, previous, place);
    } else return desired;
    // The server turns a map or a list into null when it removes the last of our parts.
    const emptied = isEmpty(merged as object) && !isEmpty(live);
    if (emptied && !place.field.storesTheSame(merged, undefined)) this.differsFromApply = true;
    return merged;
  }

  #mergeMap(live: JsonObject, desired: JsonObject, previous: unknown, place: Place): JsonObject {
    const merged: JsonObject = {};
    for (const key of new Set([...Object.keys(live), ...Object.keys(desired)])) {
      const [stored, given] = [getField(live, key), getField(desired, key)];
      const value = this.#merge(stored, given, getField(Object(previous), key), fieldOf(place, key));
      if (value === undefined) continue;
      setField(merged, key, value);
      if (given === undefined) this.#noteForeign(merged, key);
    }
    if (!this.input.changesSpec && !place.path.includes(".metadata")) return merged;
    const ownerOf = (key: string): "applier" | "updater" | undefined => {
      const { appliers, updaters } = fieldOf(place, key).owners;
      return appliers ? "applier" : updaters && "updater";
    };
    for (const key of staleDefaults(place.path, { live, merged, desired, root: this.input.live, ownerOf })) {
      delete merged[key];
      this.differsFromApply = true;
    }
    return merged;
  }

  /** A map that the server made up whole, and that we now begin to give, keeps nothing of that default. */
  #unlessDefault(live: JsonObject, { field, owners, path }: Place): JsonObject {
    if (owners.ours || owners.appliers || isEmpty(live) || path.includes(".metadata")) return live;
    this.mayDiffer = true;
    if (!jsonEqual(live, field.defaultValue)) return live;
    this.differsFromApply = true;
    return {};
  }

  /** Our items come in our order, in the positions that they had. */
  #mergeItems(live: readonly unknown[], desired: readonly unknown[], previous: unknown, place: Place): unknown[] {
    const stored = itemsOf(live, place);
    const earlier = itemsOf(Array.isArray(previous) ? previous : [], place);
    const isAt = ({ member }: Item, wanted: unknown): boolean => identifiesDesired(member, wanted, place.field);
    const ours = desired.map((wanted) => {
      const match = stored.findLast((item) => isAt(item, wanted));
      if (!match) return wanted;
      const before = earlier.find(({ member }) => member === match.member);
      return this.#merge(match.value, wanted, before?.value, itemOf(place, match.member));
    });
    const vanished = earlier.filter(
      ({ member }) => place.owners.ours?.[member] && !stored.some((item) => item.member === member),
    );
    if (vanished.length > 0) this.mayDiffer = true;

    const merged: unknown[] = [];
    for (const [position, item] of stored.entries()) {
      const here = itemOf(place, item.member);
      // A value in a set is all key, so only its position tells. Finalizers come and go, and are never edited.
      const mayReplace = stored.length === earlier.length && !place.path.endsWith(".finalizers");
      const isEditOf = (lost: Item): boolean =>
        lost.member.startsWith("v:") ? mayReplace && lost === earlier[position] : differsInKeyAlone(lost, item.value);
      const isNew = (): boolean => !earlier.some(({ member }) => member === item.member);
      if (desired.some((wanted) => isAt(item, wanted))) {
        merged.push(...ours.splice(0, 1));
      } else if (!here.owners.appliers && vanished.some(isEditOf) && isNew()) {
        this.differsFromApply = true;
      } else {
        const kept = this.#withoutOurs(item.value, undefined, here, true);
        if (kept === undefined) continue;
        merged.push(kept);
        this.#noteForeign(merged, kept);
      }
    }
    merged.push(...ours);
    return merged;
  }

  /** What is left of a value that we do not apply. */
  #withoutOurs(live: unknown, previous: unknown, place: Place, isItem = false): unknown {
    const { ours, appliers, updaters } = place.owners;
    if (!ours || live === undefined) return live;
    this.mayDiffer = true;
    // The server does not know that an empty list is ours.
    if (jsonEqual(live, []) && !appliers) this.differsFromApply = true;
    if (!appliers && !updaters) return undefined;
    const isWhole = [ours, appliers, updaters].every((fields) => membersOf(fields ?? {}).length === 0);
    if (isWhole || isItem || typeof live !== "object" || live === null) {
      this.differsFromApply ||= !appliers;
      return appliers ? live : undefined;
    }
    const rest = Array.isArray(live)
      ? this.#mergeItems(live, [], previous, place)
      : this.#mergeMap(live as JsonObject, {}, previous, place);
    // The creator owns the container too, and any defaults in it.
    const isDefault = ([key, value]: [string, unknown]): boolean =>
      jsonEqual(value, place.field.child(key).defaultValue) || isConstantDefault(`${place.path}.${key}`, value);
    if (appliers || !Object.entries(rest).every(isDefault)) return rest;
    this.differsFromApply = true;
    return undefined;
  }

  #noteForeign(container: object, keyOrItem: unknown): void {
    this.foreign.set(container, (this.foreign.get(container) ?? new Set()).add(keyOrItem));
  }
}

function itemOf({ path, field, owners: { ours, appliers, updaters } }: Place, member: string): Place {
  return { path, field, owners: { ours: ours?.[member], appliers: appliers?.[member], updaters: updaters?.[member] } };
}

function fieldOf(place: Place, name: string): Place {
  return { path: `${place.path}.${name}`, field: place.field.child(name), owners: itemOf(place, `f:${name}`).owners };
}

const allMembers = ({ owners: { ours, appliers, updaters } }: Place): string[] =>
  membersOf({ ...ours, ...appliers, ...updaters });

const itemMembers = (place: Place): string[] => allMembers(place).filter((member) => /^[kv]:/.test(member));

function itemsOf(list: readonly unknown[], place: Place): Item[] {
  const members = itemMembers(place).map((member) => ({ member, identity: identityOf(member) }));
  return list.map((value) => ({
    value,
    member: members.find(({ member, identity }) => identifies(member, identity, value))?.member ?? "",
  }));
}

function isAtomicMap(place: Place): boolean {
  const { ours, appliers, updaters } = place.owners;
  if (allMembers(place).length > 0) return false;
  return place.field.isAtomic("map") ?? (ours ?? appliers ?? updaters) !== undefined;
}

/** Whether a value is this item of ours, after someone has edited its key. */
function differsInKeyAlone({ member, value }: Item, other: unknown): boolean {
  return isJsonObject(other) && jsonEqual({ ...other, ...(identityOf(member) as JsonObject) }, value);
}
