import { afterAll, test } from "vitest";
import { ConfigMap, Secret } from "../../../src/kinds/index.js";
import { startCluster } from "../../../src/testing/index.js";
import { operatorOf, set, Widget, widgets } from "../../support/planted-bugs.js";
import { expectToSurvive, timeout } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
const { name: elsewhere } = await cluster.namespace();

const spreader = operatorOf(
  widgets
    .owns(ConfigMap)
    .owns(Secret, { namespaces: [elsewhere] })
    .reconcile(async ({ spec }, ctx) => {
      await ctx.apply(ConfigMap, { metadata: { name: "beside" }, data: { spec: JSON.stringify(spec) } });
      await ctx.apply(Secret, {
        metadata: { name: "far", namespace: elsewhere },
        stringData: { spec: JSON.stringify(spec) },
      });
      await ctx.prune(ConfigMap);
    }),
);

/** Once it has been seen with an owner of this run, an object must be in every later state until `mayGo`. */
function lasts(find, mayGo) {
  const seen = new WeakSet();
  return (state) => {
    if (find(state)) seen.add(state);
    return !seen.has(state) || !!find(state) || mayGo(state);
  };
}

test("an orphaning delete leaves every child, and the owner takes them back", { timeout }, () => {
  const isFinal = (state) => state.get(ConfigMap, "finale") !== undefined;
  return expectToSurvive(cluster, spreader, {
    steps: {
      create: set("a"),
      async "change and orphan"(it) {
        await it.waitFor(Secret, "far", undefined, { namespace: elsewhere });
        await set("b")(it);
        await it.client.delete(Widget, "w", { propagationPolicy: "Orphan" });
        await it.waitForGone(Widget, "w");
        await set("c")(it);
      },
      async delete(it) {
        await it.waitFor(ConfigMap, "beside", ({ metadata }) => metadata.ownerReferences);
        await it.waitFor(Widget, "w", ({ metadata }) => metadata.finalizers);
        await it.client.create(ConfigMap, { metadata: { name: "finale" } });
        await it.client.delete(Widget, "w");
      },
    },
    invariants: {
      "the child beside it stays": lasts((state) => state.get(ConfigMap, "beside"), isFinal),
      "the child elsewhere stays": lasts((state) => state.get(Secret, "far"), isFinal),
    },
    only: /^change and orphan: (crash|lost|lagging|relist)/,
  });
});

test("a child that someone else made for the owner is never pruned", { timeout }, () =>
  expectToSurvive(cluster, spreader, {
    steps: {
      async create(it) {
        const { apiVersion, kind, metadata } = await set("a")(it);
        const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
        await it.client.create(ConfigMap, { metadata: { name: "foreign", ownerReferences } });
      },
      change: set("b"),
    },
    invariants: {
      "it stays": lasts(
        (state) => state.get(ConfigMap, "foreign"),
        () => false,
      ),
    },
    only: /crash|lost|lagging|relist/,
  }),
);
