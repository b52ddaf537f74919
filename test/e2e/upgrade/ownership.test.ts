import { copyFile, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { garbageCollectorController } from "../../../src/builtin/index.js";
import { ConfigMap, Deployment, Namespace, Secret } from "../../../src/kinds/index.js";
import { followAudit } from "../../support/audit.js";
import { bareCluster } from "../../support/builtin.js";
import { startCommand, startNode } from "../../support/command.js";
import { releasedPackage } from "../../support/released.js";
import shops, { Shop } from "./shops.mjs";

const { cluster, plane, run } = await bareCluster();
const { client } = cluster;
const entry = fileURLToPath(new URL("shops.mjs", import.meta.url));
const inShops = client.inNamespace("shops");
const inStorage = client.inNamespace("storage");

/** The same server, as the member `east`. */
async function memberKubeconfig() {
  const config = parse(await readFile(plane.kubeconfig, "utf8"));
  config.contexts[0].name = config["current-context"] = "east";
  const path = join(plane.dir, "members.kubeconfig");
  await writeFile(path, JSON.stringify(config));
  return path;
}

const args = ["--kubeconfig", plane.kubeconfig, "--metrics-bind-address=0", "--health-probe-bind-address=0"];
const env = { MEMBER_KUBECONFIG: await memberKubeconfig() };

async function startReleased() {
  const released = await releasedPackage();
  const copy = join(released, `shops-${process.pid}.mjs`);
  await copyFile(entry, copy);
  onTestFinished(() => rm(copy, { force: true }));
  return startNode([join(released, "dist/cli/main.js"), "run", copy, ...args], { env });
}

const startPresent = () => startCommand(["run", entry, ...args], { env });

async function stop(command) {
  command.process.kill("SIGTERM");
  expect(await command.exited).toMatchObject({ code: 0 });
}

async function stored() {
  const lists = await Promise.all([Shop, Deployment, ConfigMap, Secret].map((kind) => client.list(kind)));
  const objects = lists.flatMap(({ items }) => items).filter(({ metadata }) => !metadata.namespace.startsWith("kube-"));
  return new Map(
    objects.map((object) => [`${object.kind} ${object.metadata.namespace}/${object.metadata.name}`, object]),
  );
}
const namesLike = async (pattern: RegExp) => [...(await stored()).keys()].filter((name) => pattern.test(name));
const shop = (name: string, spec: object) => inShops.apply(Shop, { metadata: { name }, spec }, { force: true });
const want = (data: object) => inStorage.apply(ConfigMap, { metadata: { name: "wanted" }, data });

/** Resolves when each of these Shops has had a pass, and so have the keys that were queued before it. */
async function passed(...names: string[]) {
  for (const name of names) {
    await inShops.patch(Shop, name, { status: { pages: -1 } }, { subresource: "status" });
    await cluster.waitFor(Shop, name, ({ status }) => status.pages >= 0, { namespace: "shops" });
  }
}

test("what format 1 stored is carried over, with no loss and no rollout", async () => {
  await run([garbageCollectorController()]);
  await cluster.installCrds(shops);
  for (const name of ["shops", "far", "member", "storage"]) await client.create(Namespace, { metadata: { name } });
  await inShops.create(ConfigMap, { metadata: { name: "ledger" } });
  await want({ volumes: "kept,unwanted", changed: "old", dropped: "old" });
  const names = ["same", "shrunk", "deleted", "orphaned"];
  for (const name of names) await shop(name, { pages: ["one", "two"], account: "admin" });
  const released = await startReleased();
  await passed(...names);
  // The released version leaves this account on the pods. To take it away would restart them.
  await shop("same", { pages: ["one", "two"] });
  await passed("same");
  await cluster.waitFor(ConfigMap, "notes", undefined, { namespace: "storage" });
  await stop(released);

  await shop("shrunk", { pages: [], account: "admin" });
  await want({ volumes: "kept", changed: "new" });
  await inShops.delete(Shop, "deleted");
  await inShops.delete(Shop, "orphaned", { propagationPolicy: "Orphan" });
  await cluster.waitFor(Shop, "orphaned", ({ metadata }) => !metadata.finalizers.includes("orphan"), {
    namespace: "shops",
  });
  const before = await stored();
  expect(before.get("Shop shops/same").metadata.finalizers).toEqual([
    "trimtab.dev/shop",
    "children.trimtab.dev/shop",
    "shop.children.trimtab.dev/east",
  ]);

  const audit = followAudit(plane.auditLog, "trimtab/shops", { namespaces: true });
  const upgraded = startPresent();
  const gone = /deleted|^Shop .*orphaned|shrunk-|^Secret .*shrunk/;
  await expect.poll(() => namesLike(gone)).toEqual([]);
  await expect.poll(async () => (await inStorage.get(ConfigMap, "notes")).data).toEqual({ changed: "new" });
  await cluster.waitFor(ConfigMap, "same", ({ metadata }) => Object.keys(metadata.annotations).length > 1, {
    namespace: "member",
  });
  await stop(upgraded);

  const after = await stored();
  expect([...after.keys()]).toEqual([...before.keys()].filter((name) => !gone.test(name)));
  for (const [name, { metadata, kind, spec }] of after) {
    expect(metadata.uid, name).toBe(before.get(name).metadata.uid);
    if (kind === "Deployment") expect(spec, name).toEqual(before.get(name).spec);
  }
  expect(Object.keys(after.get("ConfigMap shops/ledger").data)).toEqual(["closed-deleted", "closed-orphaned"]);
  expect(after.get("Shop shops/same").metadata.finalizers).toEqual([
    "shops.operators.trimtab.dev/shop",
    "children.shops.operators.trimtab.dev/shop",
    "shop.children.shops.operators.trimtab.dev/east",
  ]);
  const spared = upgraded.logs.filter(({ level }) => level === "warn").map(({ object }) => object);
  expect(spared).toEqual(["Secret storage/unwanted"]);
  const written = (await audit.writes()).filter((line) => /20.$/.test(line)).map((line) => line.split(" ")[1]);
  expect(written.filter((object) => written.filter((other) => other === object).length > 2)).toEqual([]);

  const again = followAudit(plane.auditLog, "trimtab/shops");
  const restarted = startPresent();
  await passed("same", "shrunk");
  await expect.poll(again.writes).toEqual(["patch shops/same/status 200", "patch shops/shrunk/status 200"]);

  await shop("same", { pages: ["one"], account: "user" });
  await expect.poll(() => namesLike(/same-two/)).toEqual([]);
  for (const name of ["same", "shrunk"]) await inShops.delete(Shop, name);
  await expect.poll(() => namesLike(/same|shrunk/)).toEqual([]);
  await stop(restarted);
});

test("an object goes although the released version has put its finalizers back, as after a rollback", async () => {
  await shop("back", { pages: ["one"] });
  for (const start of [startPresent, startReleased]) {
    const command = await start();
    await passed("back");
    await stop(command);
  }
  const present = startPresent();
  await shop("back", { pages: ["two"] });
  await expect.poll(() => namesLike(/back-/)).toEqual(["ConfigMap far/back-two", "ConfigMap shops/back-two"]);
  expect((await inShops.get(Shop, "back")).metadata.finalizers).toHaveLength(6);
  await inShops.delete(Shop, "back");
  await expect.poll(() => namesLike(/back/), { timeout: 60_000 }).toEqual([]);
  await stop(present);
});
