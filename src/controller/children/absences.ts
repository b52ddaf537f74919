import { type Kind, type KubeObject, keyOf, kindId } from "../../api/index.js";

interface Listing {
  readonly kind: string;
  readonly matches: (object: KubeObject) => boolean;
  readonly found: ReadonlyMap<string, unknown>;
}

/** What one pass was told does not exist. What it made of that, such as a new password, must not replace an object that does. */
export class Absences {
  readonly #keys = new Set<string>();
  /** Those that an apply has shown to it since. */
  readonly #seen = new Set<string>();
  readonly #listings: Listing[] = [];

  missed(kind: Kind, key: string): void {
    this.#keys.add(`${kindId(kind)}/${key}`);
  }

  listed(kind: Kind, matches: Listing["matches"], found: Listing["found"]): void {
    this.#listings.push({ kind: kindId(kind), matches, found });
  }

  saw(kind: Kind, object: KubeObject): void {
    if (this.#keys.size > 0 || this.#listings.length > 0) this.#seen.add(`${kindId(kind)}/${keyOf(object)}`);
  }

  clear(): void {
    this.#seen.clear();
    this.#keys.clear();
    this.#listings.length = 0;
  }

  include(kind: Kind, object: KubeObject): boolean {
    const [id, key] = [kindId(kind), keyOf(object)];
    if (this.#seen.has(`${id}/${key}`)) return false;
    return (
      this.#keys.has(`${id}/${key}`) ||
      this.#listings.some((listing) => listing.kind === id && !listing.found.has(key) && listing.matches(object))
    );
  }
}
