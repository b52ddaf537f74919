// Runs on the released package and on this one. It uses each kind of name that a controller stores.
import { controller, defineKind, kubeconfigClusters, operator } from "trimtab";
import { ConfigMap, Deployment, Secret } from "trimtab/kinds";
import { z } from "zod";

export const Shop = defineKind({
  apiVersion: "upgrade.example.com/v1",
  kind: "Shop",
  spec: z.object({ pages: z.array(z.string()), account: z.string().optional() }),
  status: z.object({ pages: z.int32().optional() }),
});

function deployment(name, namespace, serviceAccountName) {
  const labels = { app: name };
  const template = {
    metadata: { labels },
    spec: { serviceAccountName, containers: [{ name: "web", image: "web:1" }] },
  };
  return { metadata: { name, namespace }, spec: { selector: { matchLabels: labels }, template } };
}

const shops = controller("shop")
  .for(Shop)
  .owns(ConfigMap)
  .owns(ConfigMap, { in: "members", namespaces: ["member"] })
  .owns(Deployment)
  .owns(Secret)
  .finalize((shop, ctx) => ctx.client.patch(ConfigMap, "ledger", { data: { [`closed-${shop.metadata.name}`]: "" } }))
  .reconcile(async ({ apiVersion, kind, metadata: { name, uid }, spec }, ctx) => {
    for (const namespace of ["shops", "far"]) {
      await ctx.apply(Deployment, deployment(name, namespace, spec.account));
      for (const page of spec.pages) {
        await ctx.apply(ConfigMap, { metadata: { name: `${name}-${page}`, namespace }, data: { page } });
      }
    }
    await ctx.apply(ConfigMap, { metadata: { name, namespace: "member" }, data: { name } }, { cluster: "east" });
    await ctx.prune(ConfigMap);
    if (spec.pages.length === 0) await ctx.prune(Secret);
    else if (!ctx.get(Secret, name)) {
      const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
      await ctx.client.create(Secret, { metadata: { name, ownerReferences } });
    }
    ctx.setStatus({ pages: spec.pages.length });
  });

const storage = controller("storage")
  .owns(Secret)
  .owns(ConfigMap)
  .sync(async (ctx) => {
    const { volumes, ...notes } = ctx.get(ConfigMap, "wanted", { namespace: "storage" }).data;
    for (const name of volumes.split(",")) await ctx.apply(Secret, { metadata: { name, namespace: "storage" } });
    await ctx.prune(Secret);
    const stored = ctx.get(ConfigMap, "notes", { namespace: "storage" })?.data;
    if (JSON.stringify(stored) === JSON.stringify(notes)) return;
    await ctx.client.apply(ConfigMap, { metadata: { name: "notes", namespace: "storage" }, data: notes });
  });

export default operator({
  name: "shops",
  controllers: [shops, storage],
  clusters: kubeconfigClusters({ path: process.env.MEMBER_KUBECONFIG ?? "members.kubeconfig" }),
});
