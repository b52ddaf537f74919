import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { statefulSetController } from "../../src/builtin/statefulset/index.js";
import { controllerOf, operator, timestamp } from "../../src/index.js";
import { ControllerRevision, PersistentVolumeClaim, Pod, ResourceQuota, StatefulSet } from "../../src/kinds/index.js";
import type { RunningOperator } from "../../src/testing/index.js";
import { followAudit } from "../support/audit.js";
import { bareCluster } from "../support/builtin.js";
import { answer, hang, startRelay } from "../support/relay.js";
import { realManagerOf } from "./support/real-manager.js";
import { scene, templateWith, withClaim } from "./support/statefulsets.js";

const { cluster, plane, run } = await bareCluster();
const parallel = { podManagementPolicy: "Parallel" } as const;
const rolledOut = ({ metadata, status }: StatefulSet) =>
  status?.observedGeneration === metadata.generation && status?.currentRevision === status?.updateRevision;

describe.concurrent("a StatefulSet", () => {
  let running: RunningOperator;
  beforeAll(async () => {
    running = await run([statefulSetController()]);
  });
  afterAll(() => running.stop());

  test("gets its pods in order, each with its identity and claim", async ({ expect }) => {
    const db = await scene(cluster);
    await db.create({ ...withClaim, ordinals: { start: 4 }, minReadySeconds: 2 });
    const readyAt = timestamp(Date.now());
    const first = await db.start("db-4", "db:1", readyAt);
    expect(first.metadata.labels).toMatchObject({
      "statefulset.kubernetes.io/pod-name": "db-4",
      "apps.kubernetes.io/pod-index": "4",
    });
    expect(first.spec).toMatchObject({ hostname: "db-4", subdomain: "peers" });
    expect(first.spec.volumes?.[0]).toEqual({ name: "data", persistentVolumeClaim: { claimName: "data-db-4" } });
    expect((await db.client.get(PersistentVolumeClaim, "data-db-4")).metadata.labels).toEqual({ app: "db" });
    const second = await db.namespace.waitFor(Pod, "db-5");
    expect(Date.parse(second.metadata.creationTimestamp) - Date.parse(readyAt)).toBeGreaterThanOrEqual(2000);
    await db.namespace.waitFor(
      StatefulSet,
      "db",
      ({ status }) => status?.replicas === 2 && status.availableReplicas === 1,
    );
    await expect.poll(db.events).toContain("SuccessfulCreate: create Pod db-5 in StatefulSet db successful");
  });

  test("replaces a failed pod below the partition as it was, and trims its history after the rollout", async ({
    expect,
  }) => {
    const db = await scene(cluster);
    await db.create({ revisionHistoryLimit: 0, updateStrategy: { rollingUpdate: { partition: 1 } } });
    const first = await db.start("db-0");
    await db.start("db-1");
    await db.change({ template: templateWith("db:2") });
    await db.start("db-1", "db:2");
    await db.client.patch(Pod, "db-0", { status: { phase: "Failed" } }, { subresource: "status" });
    await db.namespace.waitForGone(Pod, first);
    await db.start("db-0", "db:1");
    expect(await db.history()).toHaveLength(2);
    await db.change({ updateStrategy: { rollingUpdate: { partition: 0 } } });
    await db.start("db-0", "db:2");
    await expect.poll(db.history).toMatchObject([{ revision: 2 }]);
  });

  test("hands its claims to the garbage collector as its policy says, and waits for them to go", async ({ expect }) => {
    const db = await scene(cluster);
    const claimOwner = async (name: string) => controllerOf(await db.client.get(PersistentVolumeClaim, name))?.uid;
    const persistentVolumeClaimRetentionPolicy = { whenDeleted: "Delete", whenScaled: "Delete" };
    const set = await db.create({ ...parallel, ...withClaim, persistentVolumeClaimRetentionPolicy });
    const last = await db.start("db-1");
    await db.change({ replicas: 1 });
    await db.namespace.waitForGone(Pod, last);
    expect([await claimOwner("data-db-0"), await claimOwner("data-db-1")]).toEqual([
      set.metadata.uid,
      last.metadata.uid,
    ]);
    await db.change({ replicas: 2 });
    expect(await db.pods()).toHaveLength(1);
    await db.client.delete(PersistentVolumeClaim, "data-db-1");
    await db.client.patch(PersistentVolumeClaim, "data-db-1", { metadata: { finalizers: null } });
    await db.namespace.waitFor(Pod, "db-1");
    expect(await claimOwner("data-db-1")).toBe(set.metadata.uid);
    await db.change({ persistentVolumeClaimRetentionPolicy: { whenDeleted: "Retain" } });
    await expect.poll(() => claimOwner("data-db-0")).toBeUndefined();
  });

  test("adopts what a namesake left behind, and lets go of a pod that is relabelled", async ({ expect }) => {
    const db = await scene(cluster);
    await db.create(parallel);
    await db.namespace.waitFor(StatefulSet, "db", ({ status }) => status?.replicas === 2);
    const uids = await db.uids();
    await db.client.delete(StatefulSet, "db");
    const orphaned = { metadata: { ownerReferences: null } };
    for (const pod of await db.pods()) await db.client.patch(Pod, pod, orphaned);
    for (const revision of await db.history()) await db.client.patch(ControllerRevision, revision, orphaned);
    const set = await db.create(parallel);
    await db.namespace.waitFor(StatefulSet, "db", ({ status }) => status?.updatedReplicas === 2);
    expect(await db.uids()).toEqual(uids);
    await expect
      .poll(async () => (await db.history()).map((each) => controllerOf(each)?.uid))
      .toEqual([set.metadata.uid]);

    await db.client.patch(Pod, "db-0", { metadata: { labels: { app: "debug" } } });
    await db.client.delete(Pod, await db.namespace.waitFor(Pod, "db-0", (pod) => !controllerOf(pod)));
    await db.namespace.waitFor(Pod, "db-0", controllerOf);
  });

  test("counts a collision when its revision's name is taken", async ({ expect }) => {
    const [first, db] = [await scene(cluster), await scene(cluster)];
    await first.create();
    const name = (await first.namespace.waitFor(StatefulSet, "db", rolledOut)).status?.updateRevision;
    const squatter = await db.client.create(ControllerRevision, { metadata: { name }, revision: 1, data: {} });
    await db.create();
    const { status } = await db.namespace.waitFor(StatefulSet, "db", rolledOut);
    expect(status?.collisionCount).toBe(1);
    expect(status?.updateRevision).not.toBe(name);
    expect(await db.client.get(ControllerRevision, squatter)).toEqual(squatter);
  });

  test("reports refused pods, and makes them once they are allowed", async ({ expect }) => {
    const db = await scene(cluster);
    const hard = { pods: "0" };
    const quota = await db.client.create(ResourceQuota, { metadata: { name: "none" }, spec: { hard } });
    await db.client.update(ResourceQuota, { ...quota, status: { hard, used: hard } }, { subresource: "status" });
    const probe = { metadata: { name: "probe" }, spec: templateWith("db:1").spec };
    await db.namespace.eventually(() =>
      expect(db.client.create(Pod, probe, { dryRun: true })).rejects.toThrow("exceeded quota"),
    );
    await db.create({ ...parallel, replicas: 5 });
    await db.namespace.waitFor(StatefulSet, "db", ({ status }) => status?.observedGeneration === 1);
    await expect.poll(db.events).toEqual([expect.stringMatching(/^FailedCreate: create Pod db-0 .*exceeded quota/)]);
    await db.client.delete(ResourceQuota, quota);
    await expect.poll(db.pods).toHaveLength(5);
  });

  test.skipIf(!plane.binaries.kubectl)("answers to kubectl rollout", async ({ expect }) => {
    const db = await scene(cluster);
    const flags = [`--kubeconfig=${plane.kubeconfig}`, `--cache-dir=${plane.dir}/kubectl`, "-n", db.namespace.name];
    const rollout = async (...words: string[]) =>
      (await promisify(execFile)(String(plane.binaries.kubectl), [...flags, "rollout", ...words, "sts/db"])).stdout;
    await db.create({ replicas: 1 });
    const first = await db.start("db-0");
    // kubectl compares the revision's bytes with its own.
    expect(await rollout("undo", "--to-revision=1")).toContain("skipped rollback");
    await rollout("restart");
    await db.namespace.waitForGone(Pod, first);
    const restarted = await db.start("db-0");
    await rollout("undo");
    await db.namespace.waitForGone(Pod, restarted);
    expect((await db.start("db-0")).metadata.labels).toEqual(first.metadata.labels);
    expect(await rollout("status")).toContain("complete");
    expect((await rollout("history")).match(/^\d+/gm)).toEqual(["2", "3"]);
  });
});

test("no pod is deleted on the word of a stale cache", async () => {
  const db = await scene(cluster);
  const namespaces = [db.namespace.name];
  const first = await run([statefulSetController()], { namespaces });
  await db.create();
  await db.start("db-0");
  await db.start("db-1");
  await first.stop();

  const relay = await startRelay(plane.kubeconfig);
  relay.intercept(/\/pods\?.*watch=/, hang);
  const controllers = [statefulSetController()];
  const running = await cluster.run(operator({ name: "stale", controllers }), {
    kubeconfig: relay.kubeconfig,
    namespaces,
  });
  onTestFinished(() => running.stop().finally(relay.close));
  const uids = await db.uids();
  await db.client.patch(
    Pod,
    "db-0",
    { status: { conditions: [{ type: "Ready", status: "False" }] } },
    { subresource: "status" },
  );
  const { status } = await db.change({ template: templateWith("db:2") });
  expect(status?.readyReplicas).toBe(2);
  expect(await db.uids()).toEqual(uids);
});

const real = realManagerOf(plane);

test.skipIf(!real)("a rollout passes to the real manager and back, with each pod replaced once", async () => {
  const db = await scene(cluster);
  const options = { namespaces: [db.namespace.name], userAgent: "statefulset-takeover" };
  const ours = await run([statefulSetController()], options);
  await db.create({ ...withClaim, replicas: 3 });
  for (const name of ["db-0", "db-1", "db-2"]) await db.start(name);
  await db.change({ template: templateWith("db:2") });
  await db.namespace.waitFor(StatefulSet, "db", ({ status }) => status?.updatedReplicas === 1);
  await ours.stop();
  const history = await db.history();

  // Without its semantic comparison, which older versions lack, it goes by the bytes alone.
  const gates = "--feature-gates=StatefulSetSemanticRevisionComparison=false";
  const { stdout: help } = await promisify(execFile)(String(real?.program), ["--help"]);
  const flags = help.includes("StatefulSetSemanticRevisionComparison") ? [gates] : [];
  const theirs = real?.start(["--controllers=statefulset", "--leader-elect=false", "--kube-api-qps=200", ...flags]);
  onTestFinished(() => theirs?.stop());
  const top = await db.start("db-2", "db:2");
  const middle = await db.start("db-1", "db:2");
  expect(await db.history()).toEqual(history);
  const bottom = await db.namespace.waitFor(Pod, "db-0", ({ spec }) => spec.containers[0]?.image === "db:2");
  // The revision that it makes in place of ours has the name that the pods carry.
  await db.client.delete(ControllerRevision, String(history[1]?.metadata.name));
  // It looks at revisions only when the set changes.
  let revisionHistoryLimit = 10;
  await db.namespace.eventually(async () => {
    const { status } = await db.change({ revisionHistoryLimit: ++revisionHistoryLimit });
    return status?.updateRevision === history[1]?.metadata.name && (await db.history()).length === 2;
  });
  await theirs?.stop();

  const audit = followAudit(String(plane.auditLog), options.userAgent);
  await run([statefulSetController()], options);
  await db.start("db-0", "db:2");
  await db.namespace.waitFor(StatefulSet, "db", rolledOut);
  expect(await db.uids()).toEqual([bottom, middle, top].map(({ metadata }) => metadata.uid));
  expect((await audit.writes()).filter((line) => !/^(update statefulsets|create serviceaccounts)/.test(line))).toEqual(
    [],
  );
});

test("a refused pod is soon tried again while another waits out minReadySeconds", async () => {
  const db = await scene(cluster);
  const relay = await startRelay(plane.kubeconfig);
  onTestFinished(relay.close);
  const options = { kubeconfig: relay.kubeconfig, namespaces: [db.namespace.name], tuning: {} };
  onTestFinished((await run([statefulSetController()], options)).stop);
  await db.create({ ...parallel, replicas: 1, minReadySeconds: 600 });
  await db.start("db-0", "db:1", timestamp(Date.now()));
  await db.namespace.waitFor(StatefulSet, "db", ({ status }) => status?.readyReplicas === 1);
  relay.intercept(/^POST \S*\/pods/, answer(403), { times: 4 });
  await db.client.patch(StatefulSet, "db", { spec: { replicas: 2 } });
  await db.namespace.waitFor(Pod, "db-1");
});
