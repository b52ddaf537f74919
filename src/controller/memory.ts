import { hash } from "node:crypto";
import { type Kind, type KubeObject, keyOf, kindId } from "../api/index.js";
import type { Range, StoreChange } from "../cache/index.js";
import { stringifyJson } from "../client/index.js";
import type { FailureStreak } from "./failure-streak.js";
import type { Read } from "./tracked-reads.js";

type Write = "apply" | `apply in ${string}` | "status";

/** Where a write may have changed something that the cache does not show. */
interface Doubt {
  readonly cluster: string;
  readonly kind: Kind;
  readonly range: Range;
}

/** What a key carries from one pass to the next. */
export class KeyMemory {
  /** The key's running pass, which may take a wake-up until it knows whether that is its own echo. */
  pass: { holds(change: StoreChange, wake: () => void): boolean } | undefined;
  doubts: Map<string, Doubt> | undefined;
  /** The clusters for whose children we have put a finalizer on the object, until it is seen to hold. */
  heldFor: Set<string> | undefined;
  failures: FailureStreak | undefined;
  /** By object: the last write whose result differed from what was asked. */
  #tried: Map<string, { readonly fingerprint: string; inUse: boolean }> | undefined;
  #reads: Read[] = [];

  get empty(): boolean {
    return this.#reads.length === 0 && !this.#tried?.size && !this.doubts?.size && !this.heldFor && !this.failures;
  }

  track(read: Read): void {
    this.#reads.push(read);
    read.tracker.add(read);
  }

  forgetReads(): void {
    for (const read of this.#reads) read.tracker.delete(read);
    this.#reads = [];
  }

  doubt(doubt: Doubt): void {
    const { cluster, kind, range } = doubt;
    this.doubts ??= new Map();
    this.doubts.set(`${kindId(kind)}/${range.namespace}/${range.name}/${cluster}`, doubt);
  }

  /** Notes a write whose result does not look like the request, as when a webhook rewrites a field. */
  rememberTried(write: Write, result: KubeObject, request: unknown): void {
    this.#tried ??= new Map();
    this.#tried.set(idOf(write, result), { fingerprint: fingerprintOf(result, request), inUse: true });
  }

  /** Whether this very request was the last thing to touch this version of the object. */
  alreadyTried(write: Write, object: KubeObject, request: () => unknown): boolean {
    const tried = this.#tried?.get(idOf(write, object));
    if (!tried) return false;
    tried.inUse = tried.fingerprint === fingerprintOf(object, request());
    return tried.inUse;
  }

  /** Says whether there was any write to this kind. */
  forgetTried(kind: Kind): boolean {
    const ids = [...(this.#tried?.keys() ?? [])].filter((id) => id.includes(` ${kindId(kind)}/`));
    for (const id of ids) this.#tried?.delete(id);
    return ids.length > 0;
  }

  /** Drops the writes that nothing has asked about since the last sweep, or children that come and go would pile up. */
  sweep(): void {
    for (const [id, tried] of this.#tried ?? []) {
      if (tried.inUse) tried.inUse = false;
      else this.#tried?.delete(id);
    }
  }
}

const idOf = (write: Write, object: KubeObject): string => `${write} ${kindId(object)}/${keyOf(object)}`;

function fingerprintOf({ metadata }: KubeObject, request: unknown): string {
  const digest = hash("sha256", stringifyJson(request), "base64");
  return `${metadata.uid}/${metadata.resourceVersion}/${digest}`;
}
