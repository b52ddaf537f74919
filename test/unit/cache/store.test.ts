import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import type { KubeObject } from "../../../src/api/index.js";
import { byLabel, resolveScope } from "../../../src/cache/index.js";
import { IndexedObjects } from "../../../src/cache/indexes.js";
import { Store } from "../../../src/cache/store.js";
import { ConfigMap, Namespace, Pod } from "../../../src/kinds/index.js";

const thing = (name: string, version: number, labels?: Record<string, string>): KubeObject => ({
  apiVersion: "v1",
  kind: "Thing",
  metadata: { name, labels, uid: name, resourceVersion: String(version), creationTimestamp: "" },
});

describe("a store", () => {
  const setUp = () => new Store(new IndexedObjects(() => {}));

  test("names the author of an echo, and not of the change before it", () => {
    const store = setUp();
    store.record("a", thing("a", 3), "3", "me");
    const changes = [2, 3].flatMap((version) => store.observe("a", thing("a", version), String(version)));
    expect(changes.map(({ author }) => author)).toEqual([undefined, "me"]);
    expect(store.unconfirmed).toBe(0);
  });

  test("compares what select has kept at a relist, even if that refers to itself", () => {
    class Tree {
      readonly root = this;
      constructor(readonly size: number) {}
    }
    const selected = (size: number) => ({ ...thing("a", 1), $partial: true, tree: new Tree(size) });
    const store = setUp();
    store.replace([selected(1)], "1", store.mark());
    expect(store.replace([selected(1)], "2", store.mark())).toEqual([]);
    expect(store.replace([selected(2)], "3", store.mark())).toHaveLength(1);
  });

  test("follows a relist back in time, as after a restore from backup", () => {
    const store = setUp();
    store.observe("a", thing("a", 90), "90");
    store.record("b", thing("b", 91), "91");
    store.recordRemoval("a", "a");
    store.replace([thing("a", 5)], "6", store.mark());
    expect([store.get("a"), store.get("b"), store.unconfirmed]).toEqual([thing("a", 5), undefined, 0]);
    store.record("a", thing("a", 7), "7");
    expect(store.get("a")).toEqual(thing("a", 7));
  });

  test("takes back a write that the watch has passed in silence, and says so", () => {
    const store = setUp();
    store.record("a", thing("a", 1), "1");
    store.observe("b", thing("b", 2), "2");
    expect(store.sweep().at(-1)).toEqual({ before: thing("a", 1) });
    expect(store.get("a")).toBeUndefined();
  });

  test("hides an object that we created and deleted, however long the watch lags", () => {
    const store = setUp();
    store.record("a", thing("a", 1), "1");
    store.recordRemoval("a", "a");
    for (let watches = 0; watches < 5; watches++) store.sweep();
    store.observe("a", thing("a", 1), "1");
    expect(store.get("a")).toBeUndefined();
  });
});

describe("an index", () => {
  test("equals a scan, whenever it was built or dropped", () => {
    const value = fc.constantFrom("x", "y", "x,y", "y,y", "throw");
    const step = fc.tuple(
      fc.constantFrom("set", "set", "delete", "read", "drop"),
      fc.constantFrom("a", "b", "c"),
      value,
    );
    const tags = ({ metadata }: KubeObject) => {
      if (metadata.labels?.tags === "throw") throw new Error("no");
      return metadata.labels?.tags?.split(",");
    };
    const property = fc.property(fc.array(step, { maxLength: 60, size: "max" }), (steps) => {
      const objects = new IndexedObjects(() => {});
      for (const [action, key, text] of steps) {
        if (action === "drop") objects.dropIndex(tags);
        else if (action !== "read") objects.set(key, action === "set" ? thing(key, 1, { tags: text }) : undefined);
        else {
          const scanned = [...objects.all].filter(([, { metadata }]) => metadata.labels?.tags?.includes("y"));
          expect(objects.keysUnder(tags, "y")).toEqual(new Set(scanned.map(([name]) => name)));
        }
      }
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test("reports the object on which its function throws", () => {
    const onError = vi.fn();
    const objects = new IndexedObjects(onError);
    objects.set("a", thing("a", 1));
    objects.set("b", thing("b", 2, { app: "web" }));
    expect(objects.keysUnder(({ metadata }) => (metadata.labels as { app: string }).app, "web")).toEqual(
      new Set(["b"]),
    );
    expect(onError).toHaveBeenCalledExactlyOnceWith(thing("a", 1), expect.any(TypeError));
  });

  test("by label reads no inherited property", () => {
    expect(byLabel("constructor")(thing("a", 1, {}))).toBeUndefined();
  });
});

describe("a scope", () => {
  test.each([
    [ConfigMap, { namespaces: [] }, /array of names/],
    [ConfigMap, { namespaces: "shop" }, /array of names/],
    [ConfigMap, { namespaces: [{ name: "shop" }] }, /array of names/],
    [Namespace, { namespaces: ["shop"] }, /cluster-scoped/],
    [ConfigMap, { select: "spec" }, /"metadata" or a function/],
    [ConfigMap, { indexes: { app: "spec.app" } }, /functions by name/],
    [ConfigMap, { fieldSelector: "name in (a)" }, /write a=b or a!=b/],
    [ConfigMap, { fieldSelector: { name: "a" } }, /must be a string/],
  ])("refuses bad input %#", (kind, scope, message) => {
    expect(() => resolveScope(kind, scope as never)).toThrow(message);
  });

  test("knows which names it can answer for", () => {
    const { covers, escapable } = resolveScope(ConfigMap, { namespaces: ["shop"], fieldSelector: "metadata.name=a" });
    const answers = [covers("shop", "a"), covers("shop"), covers("shop", "b"), covers("bank", "a")];
    expect([...answers, escapable]).toEqual([true, true, false, false, false]);
  });

  test("selects an omitted field by its zero value", () => {
    const { selects } = resolveScope(Pod, { fieldSelector: "spec.nodeName=,spec.hostNetwork=false" });
    const pods = [{}, { nodeName: "one" }, { hostNetwork: true }].map((spec) => ({ ...thing("a", 1), spec }));
    expect(pods.map(selects)).toEqual([true, false, false]);
  });
});
