import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { deploymentController } from "../../src/builtin/deployment/index.js";
import { replicaSetController } from "../../src/builtin/replicaset/index.js";
import { controllerOf, findCondition, mutate, operator } from "../../src/index.js";
import { Deployment, Pod, ReplicaSet, ResourceQuota } from "../../src/kinds/index.js";
import type { RunningOperator } from "../../src/testing/index.js";
import { followAudit } from "../support/audit.js";
import { bareCluster } from "../support/builtin.js";
import { answer, startRelay } from "../support/relay.js";
import { appsIn, namesOf, template } from "./support/apps.js";

const { cluster, plane, run } = await bareCluster();
const controllers = () => [deploymentController(), replicaSetController()];
const revision = "deployment.kubernetes.io/revision";
const progress = (deployment: Deployment) => findCondition(deployment, "Progressing");

describe("while both controllers run", { concurrent: true }, () => {
  let running: RunningOperator;
  beforeAll(async () => {
    running = await run(controllers());
  });
  afterAll(() => running.stop());

  test("pods become available when minReadySeconds has passed, with no further change", async () => {
    const { deploy, finish, sets } = await appsIn(cluster);
    await deploy({ minReadySeconds: 2 });
    await finish();
    expect(await sets()).toMatchObject([{ spec: { minReadySeconds: 2 }, status: { availableReplicas: 1 } }]);
  });

  test("refused pods show on the Deployment until they can be made", async () => {
    const { client, namespace, deploy, limit, finish, expectPods, expectEvent } = await appsIn(cluster);
    await limit("pods", 2);
    await deploy({ replicas: 5 });
    const refused = await namespace.waitFor(Deployment, "web", (web) => findCondition(web, "ReplicaFailure"));
    expect(findCondition(refused, "ReplicaFailure")).toMatchObject({ reason: "FailedCreate" });
    await expectEvent("FailedCreate", /^Error creating: pods "web-\S+" is forbidden: exceeded quota/);
    await expectPods(2);
    await client.delete(ResourceQuota, "limit");
    await finish();
    await namespace.waitFor(Deployment, "web", (web) => !findCondition(web, "ReplicaFailure"));
  });

  test("a refused ReplicaSet is reported, and tried again", async () => {
    const { client, namespace, deploy, limit, finish, expectEvent } = await appsIn(cluster);
    await limit("count/replicasets.apps", 0);
    await deploy();
    await namespace.waitFor(Deployment, "web", (web) => progress(web)?.reason === "ReplicaSetCreateError");
    await expectEvent("ReplicaSetCreateError", /exceeded quota/);
    await client.delete(ResourceQuota, "limit");
    await finish();
  });

  test("a stalled rollout passes its deadline with no further change", async () => {
    const { namespace, deploy } = await appsIn(cluster);
    await deploy({ progressDeadlineSeconds: 1 });
    const stalled = await namespace.waitFor(Deployment, "web", (web) => progress(web)?.status === "False");
    expect(progress(stalled)?.reason).toBe("ProgressDeadlineExceeded");
  });

  test("a rolling update stays within its limits at every moment, and trims the history", async () => {
    const { client, namespace, deploy, roll, finish, sets, expectEvent } = await appsIn(cluster);
    const strategy = { rollingUpdate: { maxSurge: 1, maxUnavailable: 1 } };
    await deploy({ replicas: 4, strategy, revisionHistoryLimit: 0 });
    await finish();
    const before = await client.list(Pod);
    await roll(2);
    await finish();

    const pods = new Map(before.items.map((pod) => [pod.metadata.uid, pod]));
    for await (const { type, object } of client.watch(Pod, { resourceVersion: before.metadata.resourceVersion })) {
      if (type === "DELETED" || object.metadata.deletionTimestamp) pods.delete(object.metadata.uid);
      else pods.set(object.metadata.uid, object);
      const ready = [...pods.values()].filter((pod) => findCondition(pod, "Ready"));
      expect(pods.size).toBeLessThanOrEqual(5);
      expect(ready.length).toBeGreaterThanOrEqual(3);
      if (ready.filter(({ metadata }) => metadata.labels?.version === "2").length === 4) break;
    }
    await expectEvent("ScalingReplicaSet", /^Scaled up replica set web-\w+ from 0 to 1$/);
    await namespace.eventually(async () => expect(await sets()).toHaveLength(1));
  });

  test("Recreate waits for a terminating pod", async () => {
    const { client, namespace, deploy, roll, finish, sets, expectPods } = await appsIn(cluster);
    const { metadata, spec } = template(1);
    await deploy({ strategy: { type: "Recreate" }, template: { metadata, spec: { ...spec, nodeName: "slow" } } });
    const [old] = namesOf(await expectPods(1));
    await roll(2);
    await namespace.waitFor(Deployment, "web", ({ status }) => status?.observedGeneration === 2 && !status.replicas);
    expect(await sets()).toHaveLength(1);
    await client.delete(Pod, String(old), { gracePeriodSeconds: 0 });
    await finish();
  });

  test("a name that is taken raises the collision count", async () => {
    const { client, namespace, deploy, finish, sets } = await appsIn(cluster);
    await deploy();
    await finish();
    await client.patch(ReplicaSet, String(namesOf(await sets())), { spec: { template: template(9) } });
    await namespace.waitFor(Deployment, "web", ({ metadata }) => metadata.annotations?.[revision] === "2");
    await finish();
    expect(await client.get(Deployment, "web")).toMatchObject({
      metadata: { generation: 1 },
      status: { collisionCount: 1 },
    });
  });

  const { kubectl } = plane.binaries;
  test.skipIf(!kubectl)("kubectl scales, restarts, lists and undoes rollouts", async () => {
    const { client, namespace, deploy, roll, finish, sets } = await appsIn(cluster);
    const flags = [`--kubeconfig=${plane.kubeconfig}`, `--cache-dir=${plane.dir}/kubectl`, "-n", namespace.name];
    const rolledOutBy = async (command: string) => {
      const { stdout } = await promisify(execFile)(String(kubectl), [...flags, ...command.split(" "), "deploy/web"]);
      await finish();
      return stdout;
    };
    await deploy();
    await client.patch(Deployment, "web", { metadata: { annotations: { "kubernetes.io/change-cause": "launch" } } });
    await rolledOutBy("scale --replicas=2");
    await roll(2);
    const [status] = await Promise.all([rolledOutBy("rollout status"), finish()]);
    expect(status).toContain("successfully rolled out");
    await rolledOutBy("rollout restart");
    await rolledOutBy("rollout undo --to-revision=1");
    expect(await rolledOutBy("rollout history")).toMatch(/\n2 +launch\n3 +launch\n4 +launch\n/);
    const annotations = { [revision]: "4", "deployment.kubernetes.io/revision-history": "1" };
    expect(await sets("version=1")).toMatchObject([{ metadata: { annotations }, spec: { replicas: 2 } }]);
  });
});

test("a new Deployment costs its creates and three status writes, and two more once its pods are ready", async () => {
  const { namespace, deploy, startPods } = await appsIn(cluster);
  const options = { namespaces: [namespace.name], userAgent: namespace.name, tuning: {} };
  const audit = followAudit(String(plane.auditLog), options.userAgent);
  const expectWrites = async (expected: Record<string, number>) => {
    const running = await run(controllers(), options);
    onTestFinished(running.stop);
    const counts = async () => {
      const lines = (await audit.writes()).map((line) => line.replace(/\/web[^/ ]*/, ""));
      const kinds = new Set(lines.filter((line) => !line.includes(" events")));
      return Object.fromEntries([...kinds].map((kind) => [kind, lines.filter((line) => line === kind).length]));
    };
    await expect.poll(counts).toEqual(expected);
    await running.stop();
    expect(await counts()).toEqual(expected);
  };
  const creates = { "create replicasets 201": 1, "create pods 201": 5 };
  await deploy({ replicas: 5 });
  await expectWrites({ ...creates, "update replicasets/status 200": 1, "update deployments/status 200": 2 });
  // While nothing runs, so that the pods are seen to be ready all at once.
  await startPods();
  await expectWrites({ ...creates, "update replicasets/status 200": 2, "update deployments/status 200": 3 });
});

test("a ReplicaSet adopts live orphans, releases a relabelled pod, and deletes the cheapest", async () => {
  const { client, namespace, replicate, expectPods, expectEvent } = await appsIn(cluster);
  for (const name of ["cheap", "debugged", "failed"]) {
    await client.create(Pod, { ...template(1), metadata: { ...template(1).metadata, name } });
  }
  await client.patch(Pod, "failed", { status: { phase: "Failed" } }, { subresource: "status" });
  await replicate(2);
  onTestFinished((await run([replicaSetController()])).stop);
  await namespace.waitFor(Pod, "debugged", controllerOf);
  await client.patch(Pod, "debugged", { metadata: { labels: { app: "debug" } } });
  await namespace.waitFor(Pod, "debugged", (pod) => !controllerOf(pod));
  await expectEvent("SuccessfulCreate", /^Created pod: web-\w+$/);

  const annotations = { "controller.kubernetes.io/pod-deletion-cost": "-1" };
  await client.patch(Pod, "cheap", { metadata: { annotations } });
  await client.patch(ReplicaSet, "web", { spec: { replicas: 1 } });
  await expectEvent("SuccessfulDelete", /^Deleted pod: cheap$/);
  await expectPods(2);
  expect(controllerOf(await client.get(Pod, "failed"))).toBeUndefined();
});

test("a webhook that rewrites the templates of ReplicaSets does not bring endless revisions", async () => {
  const { client, namespace, deploy, sets } = await appsIn(cluster);
  const rewrite = mutate(ReplicaSet, ({ spec }) => {
    if (spec.template) spec.template.spec.hostname = "rewritten";
  });
  const webhooks = await cluster.run(operator({ name: "rewriter", controllers: [], webhooks: [rewrite] }));
  onTestFinished(() => webhooks.stop());
  const { spec } = await deploy();
  const probe = { metadata: { name: "probe" }, spec: { selector: spec.selector, template: spec.template } };
  await namespace.eventually(async () => {
    expect((await client.create(ReplicaSet, probe, { dryRun: true })).spec.template?.spec.hostname).toBe("rewritten");
  });
  onTestFinished((await run(controllers())).stop);
  await namespace.waitFor(Deployment, "web", (web) => progress(web)?.message?.includes("admission changes"));
  expect(await sets()).toHaveLength(1);
  await client.delete(Deployment, "web");
});

test("a cache that still counts a deleted pod does not cost another", async () => {
  const { client, namespace, replicate, expectPods, pods } = await appsIn(cluster);
  const relay = await startRelay(plane.kubeconfig);
  onTestFinished(relay.close);
  const { kubeconfig } = relay;
  // This watch never answers, so the cache knows only of the pods that the controller has made itself.
  const podWatch = relay.holdRequests(/^GET \S*\/pods\?.*watch/);
  const running = await run([replicaSetController()], { kubeconfig, namespaces: [namespace.name], tuning: {} });
  onTestFinished(running.stop);
  await replicate(2);
  const [gone, kept] = namesOf(await expectPods(2));
  await client.delete(Pod, String(gone));
  await client.patch(ReplicaSet, "web", { spec: { replicas: 1 } });
  await namespace.waitFor(ReplicaSet, "web", ({ status }) => status?.observedGeneration === 2);
  expect(relay.requests.filter(({ method }) => method === "DELETE")).toEqual([]);
  podWatch.release();
  await namespace.waitFor(ReplicaSet, "web", ({ status }) => status?.replicas === 1);
  expect(namesOf(await pods())).toEqual([kept]);
});

test("a refused pod is soon tried again while another waits out minReadySeconds", async () => {
  const { client, namespace, replicate, expectPods, startPods } = await appsIn(cluster);
  const relay = await startRelay(plane.kubeconfig);
  onTestFinished(relay.close);
  const options = { kubeconfig: relay.kubeconfig, namespaces: [namespace.name], tuning: {} };
  onTestFinished((await run([replicaSetController()], options)).stop);
  await replicate(1);
  await expectPods(1);
  await startPods();
  await namespace.waitFor(ReplicaSet, "web", ({ status }) => status?.readyReplicas === 1);
  relay.intercept(/^POST \S*\/pods/, answer(403), { times: 4 });
  await client.patch(ReplicaSet, "web", { spec: { replicas: 2, minReadySeconds: 600 } });
  await expectPods(2);
});

test("a pass creates at most 500 pods, and the next goes on", async () => {
  const { client, namespace, replicate } = await appsIn(cluster);
  const { resourceVersion } = (await replicate(501)).metadata;
  onTestFinished((await run([replicaSetController()], { namespaces: [namespace.name] })).stop);
  const counts = [];
  for await (const { object } of client.watch(ReplicaSet, { resourceVersion })) {
    counts.push(object.status?.replicas);
    if (object.status?.replicas === 501) break;
  }
  expect(counts).toEqual([500, 501]);
});
