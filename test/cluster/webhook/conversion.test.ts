import { afterAll, beforeAll, expect, inject, test } from "vitest";
import { controller, findCondition, operator, validate } from "../../../src/index.js";
import { CustomResourceDefinition } from "../../../src/kinds/index.js";
import {
  connectCluster,
  type RunningOperator,
  type TestCluster,
  type TestNamespace,
} from "../../../src/testing/index.js";
import { unique, versionedSite } from "./support.js";

const { V1, V2, V3, conversions, crdName } = versionedSite();
// It watches a version that is not the stored one, so its cache cannot sync unless its own webhook answers.
const sites = controller("sites")
  .for(V1)
  .reconcile((site, ctx) => {
    if (site.metadata.name !== "early") return;
    ctx.setStatus({ address: `https://${site.spec.host}` });
    ctx.setCondition({ type: "Ready", status: "True", reason: "Served" });
  });
const noTypos = validate(V2, (site, ctx) => {
  if (site.spec.hosts.includes("typo")) ctx.deny("that is a typo");
});
const siteOperator = operator({ name: unique("sites"), controllers: [sites], webhooks: [...conversions, noTypos] });

let cluster: TestCluster;
let space: TestNamespace;
let running: RunningOperator;
let beforeTheRun: unknown;
const run = () => cluster.run(siteOperator, { namespaces: [space.name] });

beforeAll(async () => {
  cluster = await connectCluster({ kubeconfig: inject("controlPlane").kubeconfig, crds: [siteOperator] });
  space = await cluster.namespace("convert");
  await space.client.apply(V2, { metadata: { name: "early" }, spec: { hosts: ["early.example.com"] } });
  beforeTheRun = await space.client.create(V1, { metadata: { name: "old" }, spec: { host: "a" } }).catch(String);
  running = await run();
});
afterAll(async () => {
  // With its webhook gone, the kind would fail anyone who lists every kind.
  await cluster.client.delete(CustomResourceDefinition, crdName);
  await cluster.stop();
});

test("a write in another version is refused before the operator has run", () => {
  expect(beforeTheRun).toMatch(/conversion webhook .* failed/);
});

test("an operator whose watched kind needs its own conversion webhook starts, and status is converted", async () => {
  const site = await space.waitFor(V3, "early", (found) => findCondition(found, "Ready"));
  expect(site.status).toMatchObject({ url: "https://early.example.com", observedGeneration: 1 });
});

test("every version shows the same object with the same metadata", async () => {
  const metadata = { name: "all", labels: { a: "b" }, annotations: { c: "d" }, generateName: "all-" };
  const written = await space.client.apply(V3, { metadata, spec: { route: { hosts: ["a"] }, replicas: 4 } });
  const [v1, v2] = [await space.client.get(V1, "all"), await space.client.get(V2, "all")];
  expect([v1.spec, v2.spec]).toEqual([
    { host: "a", replicas: 4 },
    { hosts: ["a"], replicas: 4 },
  ]);
  expect(written.metadata).toMatchObject(metadata);
  expect([v1.metadata, v2.metadata]).toEqual([written.metadata, written.metadata]);
});

test("annotations carry what a version has no field for", async () => {
  await space.client.apply(V2, { metadata: { name: "many" }, spec: { hosts: ["a", "b", "c"] } });
  const old = await space.client.get(V1, "many");
  await space.client.update(V1, { ...old, spec: { ...old.spec, host: "z" } });
  const { spec, metadata } = await space.client.get(V2, "many");
  expect([spec.hosts, metadata.annotations]).toEqual([["z", "b", "c"], undefined]);
});

test("server-side apply works across versions, although it converts objects that lack required fields", async () => {
  const metadata = { name: "shared" };
  const scaler = { fieldManager: "scaler", force: true };
  await space.client.apply(V1, { metadata, spec: { host: "a" } });
  await space.client.apply(V3, { metadata, spec: { replicas: 4 } }, scaler);
  await space.client.apply(V3, { metadata, spec: { replicas: 5 } }, scaler);
  expect((await space.client.get(V1, "shared")).spec).toEqual({ host: "a", replicas: 5 });
  await space.client.apply(V2, { metadata, spec: { hosts: ["b"] } });
  await space.client.apply(V3, { metadata }, scaler);
  expect((await space.client.get(V1, "shared")).spec).toEqual({ host: "b", replicas: 1 });
});

test("a validator of one version guards them all", async () => {
  await expect(space.client.apply(V1, { metadata: { name: "t" }, spec: { host: "typo" } })).rejects.toThrow("a typo");
});

test("a conversion that throws fails the request and names the object", async () => {
  const write = space.client.apply(V1, { metadata: { name: "bad" }, spec: { host: "cursed" } }, { dryRun: true });
  await expect(write).rejects.toThrow(
    /cannot convert Site convert-\w+\/bad from .*v2 to .*v1: v1 cannot hold that host/,
  );
});

test("it starts again although the CRD points at the run before", async () => {
  await running.stop();
  running = await run();
  expect((await space.client.get(V1, "early")).spec.host).toBe("early.example.com");
});
