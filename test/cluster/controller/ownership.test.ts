import { hash } from "node:crypto";
import { readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { controller } from "../../../src/index.js";
import { ConfigMap, EndpointSlice, Secret, Service } from "../../../src/kinds/index.js";
import { cluster, controlledBy, deferred, group, namesOf, relayed, Site, scenario, unique } from "./support.js";

const sites = controller("site").for(Site);
const settle = async (...operators) => {
  for (const running of [...operators, ...operators]) await running.quiet();
};
const deletesOf = async (running) => (await running.writes()).filter((line) => line.startsWith("delete"));

/** A scenario with a second namespace, and a controller that applies the ConfigMaps of `spec.items` there. */
async function acrossNamespaces() {
  const scene = await scenario();
  const elsewhere = await cluster.namespace("controller");
  const spreader = (builder = sites, prefix = "") =>
    builder.owns(ConfigMap, { namespaces: [elsewhere.name] }).reconcile(async ({ spec }, ctx) => {
      for (const item of spec.items) {
        const metadata = { name: prefix + item, namespace: elsewhere.name };
        await ctx.apply(ConfigMap, { metadata, data: { [ctx.key.replace("/", ".") + prefix]: "set" } });
      }
      await ctx.prune(ConfigMap);
    });
  const namesThere = async () => namesOf((await elsewhere.client.list(ConfigMap)).items);
  return { ...scene, elsewhere, spreader, namesThere };
}

describe("prune", () => {
  it("spares what others made for the same owner, and takes what this controller created", async () => {
    const { site, run, client } = await scenario();
    const ownerReferences = controlledBy(await site("a", { text: "create" }));
    await client.create(Secret, { metadata: { name: "by-go", ownerReferences } }, { fieldManager: "manager" });
    await client.apply(Secret, { metadata: { name: "by-ssa", ownerReferences } }, { fieldManager: "manager" });
    const creating = (ctx, name: string) =>
      ctx.get(Secret, name) ?? ctx.client.create(Secret, { metadata: { name, ownerReferences } });
    const theirs = sites.owns(Secret).reconcile(async (_, ctx) => {
      await ctx.apply(Secret, { metadata: { name: "applied-by-namesake" } });
      await creating(ctx, "created-by-namesake");
    });
    const ours = sites.owns(Secret).reconcile(async ({ spec }, ctx) => {
      if (spec.text === "prune") await ctx.prune(Secret);
      else await creating(ctx, "ours");
    });
    const operators = [await run(theirs, { operator: "theirs" }), await run(ours)];
    await settle(...operators);
    for (const items of [[], ["again"]]) {
      await site("a", { text: "prune", items });
      await settle(...operators);
    }
    expect(await deletesOf(operators[1])).toEqual(["delete secrets/ours 200"]);
    expect((await operators[1].requests()).filter((line) => line.startsWith("get secrets/by-go"))).toHaveLength(1);
  });

  it("spares the EndpointSlices that Kubernetes made for a Service", async () => {
    const { run, client } = await scenario();
    const service = await client.create(Service, { metadata: { name: "web" }, spec: { clusterIP: "None" } });
    const slice = {
      metadata: { name: "web-1", ownerReferences: controlledBy(service) },
      addressType: "IPv4",
      endpoints: [],
    };
    await client.create(EndpointSlice, slice, { fieldManager: "kube-controller-manager" });
    const running = await run(
      controller("slices")
        .for(Service)
        .owns(EndpointSlice)
        .reconcile((_, ctx) => ctx.prune(EndpointSlice)),
    );
    await running.quiet();
    expect(running.passes).toMatchObject([{ end: { outcome: "success" } }]);
    expect(await running.writes()).toEqual([]);
  });

  it("spares a child whose apply was refused before it was sent", async () => {
    const { site, run } = await scenario();
    await site("a", { text: "ours" });
    const running = await run(
      sites.owns(ConfigMap, { labelSelector: "by=ours" }).reconcile(async ({ spec }, ctx) => {
        await ctx.apply(ConfigMap, { metadata: { name: "one", labels: { by: spec.text } } }).catch(() => {});
        await ctx.prune(ConfigMap);
      }),
    );
    await running.quiet();
    await site("a", { text: "typo" });
    await running.quiet();
    expect(await running.writes()).toEqual(["patch configmaps/one 201"]);
  });

  it("leaves a shared child that cannot do without this controller's fields", async () => {
    const { site, run, client, test } = await scenario();
    const claiming = (name: string, more: object) =>
      controller(name)
        .for(Site)
        .owns(Secret)
        .reconcile(async ({ spec }, ctx) => {
          if (spec.items.includes(name)) await ctx.apply(Secret, { metadata: { name: "one" }, ...more });
          await ctx.prune(Secret);
        });
    const running = await run([
      claiming("maker", { type: "example.com/immutable" }),
      claiming("user", { data: { a: "" } }),
    ]);
    for (const items of [["maker"], ["maker", "user"], ["user"]]) {
      await site("a", { items });
      await running.quiet();
    }
    expect(await deletesOf(running)).toEqual([]);
    expect((await client.get(Secret, "one")).type).toBe("example.com/immutable");
    await site("a");
    await test.waitForGone(Secret, "one");
  });

  it("leaves what other managers share with a child of format 1", async () => {
    const { site, run, client, namespace } = await scenario();
    const suffix = hash("sha256", `Site.${group}/${namespace}/a`).slice(0, 8);
    const metadata = { name: "one", ownerReferences: controlledBy(await site("a", { items: ["one"] })) };
    await client.apply(ConfigMap, { metadata, data: { ours: "", shared: "" } }, { fieldManager: `site-${suffix}` });
    await client.apply(ConfigMap, { metadata, data: { sibling: "" } }, { fieldManager: `sibling-${suffix}` });
    await client.apply(ConfigMap, { metadata: { name: "one" }, data: { shared: "" } }, { fieldManager: "flux" });
    const running = await run(
      sites.owns(ConfigMap).reconcile(async ({ spec }, ctx) => {
        for (const name of spec.items)
          await ctx.apply(ConfigMap, { metadata: { name }, data: { ours: "", shared: "" } });
        await ctx.prune(ConfigMap);
      }),
    );
    await running.quiet();
    await site("a");
    await running.quiet();
    expect((await client.get(ConfigMap, "one")).data).toEqual({ shared: "", sibling: "" });
  });

  it("leaves a child that two controllers apply to the last of them", async () => {
    const { site, run, client, test } = await scenario();
    const sharing = (name: string) =>
      controller(name)
        .for(Site)
        .owns(ConfigMap)
        .reconcile(async ({ spec }, ctx) => {
          if (spec.items.includes(name))
            await ctx.apply(ConfigMap, { metadata: { name: "one" }, data: { [name]: "" } });
          await ctx.prune(ConfigMap);
        });
    await site("a", { items: ["left", "right"] });
    const running = await run([sharing("left"), sharing("right")]);
    await running.quiet();
    const { uid } = (await client.get(ConfigMap, "one")).metadata;
    await site("a", { items: ["right"] });
    await running.quiet();
    const child = await client.get(ConfigMap, "one");
    expect([child.metadata.uid, child.data]).toEqual([uid, { right: "" }]);
    await site("a");
    await test.waitForGone(ConfigMap, "one");
  });
});

describe("a labelled child", () => {
  it("proves nothing when it is copied: the copy is not pruned, overwritten, or deleted with the owner", async () => {
    const { site, run, client, test, elsewhere, spreader, namesThere } = await acrossNamespaces();
    await site("a", { items: ["real"] });
    const running = await run(spreader());
    const { labels, annotations, managedFields } = (await elsewhere.waitFor(ConfigMap, "real")).metadata;
    const path = `/api/v1/namespaces/${elsewhere.name}/configmaps`;
    const copy = {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: "copy", labels, annotations, managedFields },
    };
    await client.request(path, { method: "POST", body: copy });
    await site("a", { items: ["real"], text: "prune" });
    await running.quiet();
    await site("a", { items: ["real", "copy"] });
    await expect.poll(() => running.errorsOf("a")[0]).toMatch(/^OwnershipError: .* has no owner/);
    await client.delete(Site, "a");
    await test.waitForGone(Site, "a");
    expect(await namesThere()).toEqual(["copy"]);
  });

  it("is still ours when a backup has restored it without its managedFields", async () => {
    const { site, run, elsewhere, spreader } = await acrossNamespaces();
    await site("a", { items: ["kept", "pruned"] });
    const first = await run(spreader());
    await first.quiet();
    await first.stop();
    for (const { metadata } of (await elsewhere.client.list(ConfigMap)).items) {
      const { name, labels, annotations } = metadata;
      await elsewhere.client.delete(ConfigMap, name);
      await elsewhere.client.create(ConfigMap, { metadata: { name, labels, annotations } });
    }
    await site("a", { items: ["kept"] });
    await run(spreader());
    await elsewhere.waitForGone(ConfigMap, "pruned");
    expect(Object.values((await elsewhere.client.get(ConfigMap, "kept")).data ?? {})).toEqual(["set"]);
  });

  it("is deleted by its own controller, after that one's finalizer", async () => {
    const { site, run, client, test, spreader, namesThere } = await acrossNamespaces();
    const [slow, calledSlow] = [deferred(), deferred()];
    const waiting = controller("slow")
      .for(Site)
      .finalize(() => {
        calledSlow.resolve();
        return slow.promise;
      });
    await site("a", { items: ["child"] });
    const running = await run([spreader(sites, "quick-"), spreader(waiting, "slow-")]);
    await running.quiet();
    await client.delete(Site, "a");
    await calledSlow.promise;
    await test.waitFor(Site, "a", ({ metadata }) => metadata.finalizers?.every((name) => name.endsWith("/slow")));
    expect(await namesThere()).toEqual(["slow-child"]);
    slow.resolve();
    await test.waitForGone(Site, "a");
    expect(await namesThere()).toEqual([]);
  });

  it("stays if someone takes the finalizer off its owner and deletes that, however late it is seen", async () => {
    const { site, run, client, spreader, namesThere } = await acrossNamespaces();
    const relay = await relayed();
    await site("a", { items: ["kept"] });
    const running = await run(spreader(), { kubeconfig: relay.kubeconfig });
    await running.quiet();
    relay.holdWatches();
    await client.patch(Site, "a", { metadata: { finalizers: null } });
    await client.delete(Site, "a");
    relay.releaseWatches();
    await running.quiet();
    expect(await namesThere()).toEqual(["kept"]);
  });

  it("holds its owner only for as long as there is one", async () => {
    const { site, run, client, elsewhere, spreader } = await acrossNamespaces();
    const running = await run(spreader());
    const finalizersWith = async (items: string[]) => {
      await site("a", { items });
      await running.quiet();
      return (await client.get(Site, "a")).metadata.finalizers;
    };
    const held = ["children.test.operators.trimtab.dev/site"];
    expect(await finalizersWith(["one", "two"])).toEqual(held);
    await elsewhere.client.patch(ConfigMap, "two", { metadata: { finalizers: ["example.com/slow"] } });
    expect(await finalizersWith([])).toEqual(held);
    await elsewhere.client.patch(ConfigMap, "two", { metadata: { finalizers: null } });
    expect(await finalizersWith([])).toBeUndefined();
    expect(await finalizersWith(["one"])).toEqual(held);
    expect(await finalizersWith([])).toBeUndefined();
  });
});

describe("controllers that share a name", () => {
  async function kubeconfigIn(namespace: string) {
    const config = parse(await readFile(cluster.kubeconfig, "utf8"));
    config.contexts[0].context.namespace = namespace;
    const path = join(tmpdir(), unique("kubeconfig"));
    await writeFile(path, JSON.stringify(config), { mode: 0o600 });
    onTestFinished(() => rm(path));
    return path;
  }

  it.each([
    ["two operators", async (name) => ({ operator: name })],
    ["two installs of one", async (name) => ({ kubeconfig: await kubeconfigIn(name) })],
  ])("keep their own children in %s, with no kind", async (_, optionsOf) => {
    const { run, client, namespace } = await scenario();
    const storage = (name: string) =>
      controller("storage")
        .owns(ConfigMap)
        .sync(async (ctx) => {
          await ctx.apply(ConfigMap, { metadata: { name, namespace } });
          await ctx.prune(ConfigMap);
        });
    const operators = [
      await run(storage("one"), await optionsOf("one")),
      await run(storage("two"), await optionsOf("two")),
    ];
    await settle(...operators);
    expect(namesOf((await client.list(ConfigMap)).items)).toEqual(["one", "two"]);
    for (const running of operators) expect(await running.writes()).toHaveLength(1);

    const third = await run(storage("one"), await optionsOf("three"));
    await expect.poll(() => third.errorsOf("storage")[0]).toMatch(/belongs to operator\/.*one/);
  });

  it("each have a finalizer, and fields of their own through ctx.client", async () => {
    const { site, run, client, test } = await scenario();
    const cleaned = [];
    const cleanup = (name: string) =>
      controller("cleanup")
        .for(Site)
        .writes(ConfigMap)
        .finalize(() => cleaned.push(name))
        .reconcile((_, ctx) => ctx.client.apply(ConfigMap, { metadata: { name: "shared" }, data: { [name]: "" } }));
    await site("a");
    const [quick, late] = [
      await run(cleanup("quick"), { operator: "quick" }),
      await run(cleanup("late"), { operator: "late" }),
    ];
    await settle(quick, late);
    expect((await client.get(ConfigMap, "shared")).data).toEqual({ quick: "", late: "" });
    await late.stop();
    await client.delete(Site, "a");
    await test.waitFor(
      Site,
      "a",
      ({ metadata }) => metadata.finalizers?.join() === "late.operators.trimtab.dev/cleanup",
    );
    await run(cleanup("late"), { operator: "late" });
    await test.waitForGone(Site, "a");
    expect(cleaned).toEqual(["quick", "late"]);
  });
});

describe("an apply that rests on an absent child", () => {
  const labels = { ours: "yes" };
  const passwords = (find, wait = async () => {}) =>
    sites.owns(Secret, { labelSelector: "ours=yes" }).reconcile(async (_, ctx) => {
      const password = find(ctx)?.data.password ?? btoa(unique("password"));
      await wait();
      await ctx.apply(Secret, { metadata: { name: "login", labels }, data: { password } });
    });
  const byName = (ctx) => ctx.get(Secret, "login");

  it.each([
    ["get", byName],
    ["list", (ctx) => ctx.list(Secret, { owned: true, labelSelector: "ours" })[0]],
  ])("keeps the password of a Secret that lost its label, read by %s", async (_, find) => {
    const { site, run, client, test } = await scenario();
    await site("a");
    const running = await run(passwords(find));
    const { data } = await test.waitFor(Secret, "login");
    await client.patch(Secret, "login", { metadata: { labels: null } });
    await test.waitFor(Secret, "login", ({ metadata }) => metadata.labels);
    await expect.poll(() => running.passes.at(-1)?.end?.outcome).toBe("success");
    await running.quiet();
    expect(await client.get(Secret, "login")).toMatchObject({ data, metadata: { labels } });
    expect(running.events).toEqual([]);
  });

  it.each([
    ["label", { labelSelector: "role=login" }, { labels: null }],
    ["owner", { owned: true }, { ownerReferences: null }],
  ])("keeps that of one which a list misses for want of its %s, also after a restart", async (_, options, metadata) => {
    const { site, run, client, test } = await scenario();
    const listing = sites.owns(Secret).reconcile((_, ctx) => {
      const password = ctx.list(Secret, options)[0]?.data.password ?? btoa(unique("password"));
      return ctx.apply(Secret, { metadata: { name: "login", labels: { role: "login" } }, data: { password } });
    });
    const whole = () => test.waitFor(Secret, "login", ({ metadata }) => metadata.labels && metadata.ownerReferences);
    await site("a");
    const first = await run(listing);
    const { data } = await whole();
    await client.patch(Secret, "login", { metadata });
    await whole();
    await first.stop();
    await client.patch(Secret, "login", { metadata });
    const second = await run(listing);
    await expect.poll(() => second.passes.at(-1)?.end?.outcome).toBe("success");
    expect((await whole()).data).toEqual(data);
  });

  it.each(["has yet to show", "shows only after the read"])("keeps that of one which the cache %s", async (when) => {
    const { site, run, client } = await scenario();
    const relay = await relayed();
    const [hasRead, mayApply] = [deferred(), deferred()];
    const wait = () => {
      hasRead.resolve();
      return mayApply.promise;
    };
    const ownerReferences = controlledBy(await site("a"));
    const running = await run(passwords(byName, wait), { kubeconfig: relay.kubeconfig });
    await hasRead.promise;
    if (when === "has yet to show") relay.holdWatches();
    const { data } = await client.create(Secret, {
      metadata: { name: "login", labels, ownerReferences },
      stringData: { password: "live" },
    });
    if (when !== "has yet to show") await expect.poll(running.heard).toBe(true);
    mayApply.resolve();
    await expect.poll(() => running.passes[1]?.end?.outcome).toBe("success");
    expect((await client.get(Secret, "login")).data).toEqual(data);
  });
});
