import { describe, expect, test } from "vitest";
import { createKind, ForbiddenError, NotServedError } from "../../../src/api/index.js";
import { ConfigMap, CustomResourceDefinition } from "../../../src/kinds/index.js";
import { installCrds } from "../../../src/local/index.js";
import { answer, throttle } from "../../support/relay.js";
import type { SeenRequest } from "../../support/scripted-server.js";
import { eventually, unique } from "../client/support.js";
import { accountIn, cached } from "./support.js";

const isList = ({ watch, path }: SeenRequest) => !watch && path.includes("/configmaps");

describe.concurrent("a relist", () => {
  test("after a 410 swaps first, then reports a delete, and a delete and an add for a new UID", async (context) => {
    const { relay, client, namespace, watching, create } = await cached(context);
    for (const name of ["deleted", "reborn", "same"]) await create(name);
    const { view, get, heard, hears } = await watching();
    const same = get("same");
    heard.length = 0;
    const shown = new Set<string>();
    view.informers[0]?.listeners.add({
      changed: () => shown.add(`${view.keys()} ${get("reborn")?.metadata.uid}`),
      stateChanged() {},
    });
    relay.holdWatches();
    for (const name of ["deleted", "reborn"]) await client.delete(ConfigMap, name);
    const { metadata } = await create("reborn");
    relay.expireWatches();
    relay.releaseWatches();
    await hears("delete deleted", "delete reborn", "add reborn");
    expect([...shown]).toEqual([`${namespace}/reborn,${namespace}/same ${metadata.uid}`]);
    expect(get("same")).toBe(same);
  });

  test("infers nothing from half a list, or from a first page whose second has expired", async (context) => {
    const { relay, client, watching, create } = await cached(context);
    const a = await create("a");
    await create("b");
    const { hears } = await watching();
    relay.holdWatches();
    await create("c");
    const { metadata } = await client.list(ConfigMap);
    const page = JSON.stringify({ metadata: { ...metadata, continue: "next" }, items: [a] });
    const bodies = [page.slice(0, -2), page];
    relay.intercept(isList, ({ response }) => response.end(bodies.shift()), { times: 2 });
    const expired = relay.intercept(/continue=next/, ({ response }) => response.writeHead(410).end());
    relay.expireWatches();
    relay.releaseWatches();
    await hears("initial a", "initial b", "add c");
    expect(expired.requests).toHaveLength(1);
  });

  test("that is older than an own write does not undo it", async (context) => {
    const { relay, cache, watching, create } = await cached(context);
    const { get, hears } = await watching();
    relay.holdWatches();
    await create("listed");
    let deliver: (() => void) | undefined;
    relay.intercept(
      isList,
      async ({ forward }) => {
        deliver = await forward();
      },
      { times: 1 },
    );
    relay.expireWatches();
    await eventually(() => expect(deliver).toBeDefined());
    cache.record(ConfigMap, await create("ours"));
    deliver?.();
    await hears("add listed");
    expect(get("ours")).toBeDefined();
    relay.releaseWatches();
    await hears("add listed", "add ours");
  });
});

describe.concurrent("a catch-up", () => {
  test("shows one object, or all, past a watch that lags", async (context) => {
    const { relay, cache, client, namespace, watching, create } = await cached(context);
    for (const name of ["a", "b"]) await create(name);
    const { view, get, hears } = await watching();
    relay.holdWatches();
    await create("brief");
    for (const name of ["a", "b", "brief"]) await client.delete(ConfigMap, name);
    await create("c");
    await cache.catchUp(ConfigMap, { namespace, name: "a" }, context.signal);
    expect(view.keys()).toEqual([`${namespace}/b`]);
    await cache.catchUp(ConfigMap, {}, context.signal);
    expect(view.keys()).toEqual([`${namespace}/c`]);
    const briefs: unknown[] = [];
    view.informers[0]?.listeners.add({ changed: () => briefs.push(get("brief")), stateChanged() {} });
    relay.releaseWatches();
    await hears("initial a", "initial b", "add brief", "delete a", "delete b", "delete brief", "add c");
    expect(new Set(briefs)).toEqual(new Set([undefined]));
  });

  test.for([
    ["has gone back", (restored: string) => restored],
    ["has overtaken the cache since", () => "9".repeat(12)],
  ] as const)("replaces the cache after a restore, if the revision %s", async ([, versionOf], context) => {
    const { relay, cache, client, namespace, watching, create } = await cached(context);
    const old = await create("kept");
    await client.patch(ConfigMap, "kept", { data: { key: "edited" } });
    await create("lost");
    const { view, get, heard } = await watching();
    const backup = { metadata: { resourceVersion: versionOf(old.metadata.resourceVersion) }, items: [old] };
    relay.holdWatches();
    relay.intercept(isList, answer(200, {}, backup));
    await cache.catchUp(ConfigMap, {}, context.signal);
    expect([view.synced, view.keys(), get("kept")]).toMatchObject([true, [`${namespace}/kept`], { data: old.data }]);
    expect(heard.slice(2)).toEqual(["change kept", "delete lost"]);
  });

  test("during the first list is made up for before the cache counts as synced", async (context) => {
    const { relay, cache, client, namespace, open, create } = await cached(context);
    await create("old");
    let deliver: (() => void) | undefined;
    relay.intercept(
      isList,
      async ({ forward }) => {
        deliver = await forward();
      },
      { times: 1 },
    );
    relay.holdWatches();
    const { view } = open();
    await eventually(() => expect(deliver).toBeDefined());
    await client.delete(ConfigMap, "old");
    await create("new");
    await cache.catchUp(ConfigMap, {}, context.signal);
    deliver?.();
    await eventually(() => expect(view.synced).toBe(true));
    expect(view.keys()).toEqual([`${namespace}/new`]);
  });
});

describe.concurrent("an informer waits, says why once, and recovers", () => {
  test("under repeated 429s", async (context) => {
    const { relay, open, lines } = await cached(context);
    const throttled = relay.intercept(isList, throttle(0));
    const { view } = open();
    await eventually(() => expect(throttled.requests.length).toBeGreaterThan(3));
    expect(view.failure).toMatchObject({ code: 429 });
    expect(view.synced).toBe(false);
    throttled.remove();
    await eventually(() => expect([view.synced, view.failure]).toEqual([true, undefined]));
    expect(lines.map(({ level }) => level)).toEqual(["warn", "info"]);
  });

  test("when every watch ends at once", async (context) => {
    const { relay, open, create, lines } = await cached(context);
    const ended = relay.intercept(
      ({ watch }) => watch,
      ({ response }) => response.end(),
      { times: 3 },
    );
    const { view, hears } = open();
    await eventually(() => expect(ended.requests).toHaveLength(3));
    await create("a");
    await hears("add a");
    await eventually(() => expect(view.failure).toBeUndefined());
    expect(lines.map(({ level }) => level)).toEqual(["warn", "info"]);
    expect(relay.requests.filter(isList)).toHaveLength(1);
  });

  test("for a forbidden kind", async (context) => {
    const { relay, client, open, create, lines } = await cached(context);
    await create("a");
    const account = await accountIn(client);
    const { requests } = account.impersonate(relay);
    const { view, hears } = open();
    await eventually(() => expect(requests.length).toBeGreaterThan(2));
    expect(view.synced).toBe(false);
    expect(view.failure).toBeInstanceOf(ForbiddenError);
    await account.grant("configmaps", ["list", "watch"]);
    await hears("initial a");
    await eventually(() => expect(view.failure).toBeUndefined());
    expect(lines).toMatchObject([
      { level: "error", msg: expect.stringMatching(/cannot list .*configmaps/) },
      { level: "info" },
    ]);
  });

  test("for a CRD that is missing, installed and removed", async (context) => {
    const { client, open, lines } = await cached(context);
    const group = `${unique("cache")}.example.com`;
    const names = { kind: "Widget", plural: "widgets" };
    const Widget = createKind({ ...names, apiVersion: `${group}/v1`, namespaced: true, statusSubresource: false });
    const versions = [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }];
    const crd = { metadata: { name: `widgets.${group}` }, spec: { group, names, scope: "Namespaced", versions } };
    const { view, hears } = open({}, Widget);
    const waiting = () =>
      eventually(() => expect([view.synced, view.failure]).toEqual([false, expect.any(NotServedError)]));
    await waiting();
    expect(lines).toMatchObject([{ level: "warn", msg: expect.stringContaining("Widget") }]);
    await installCrds(client, [crd]);
    await eventually(() => expect([view.synced, view.failure]).toEqual([true, undefined]));
    await client.apply(Widget, { metadata: { name: "a" } });
    await hears("add a");
    await client.delete(CustomResourceDefinition, crd.metadata.name);
    await waiting();
  });
});
