import { beforeAll, describe, expect, it } from "vitest";
import { z } from "zod";
import { defineKind, InvalidError, TerminalError } from "../../../src/index.js";
import {
  ClusterRole,
  ConfigMap,
  Deployment,
  Job,
  PersistentVolumeClaim,
  Pod,
  ReplicationController,
  Secret,
  Service,
  ServiceAccount,
} from "../../../src/kinds/index.js";
import { listMap } from "../../../src/schema/fields.js";
import { cluster, controlledBy, group, unique } from "../controller/support.js";
import { Widget } from "./objects.js";
import { applier } from "./support.js";

const Database = defineKind({
  apiVersion: `${group}/v1`,
  kind: "Database",
  spec: z
    .object({
      version: z.string().default("1"),
      locked: z.boolean().optional(),
      instances: z.int32().default(1),
      users: listMap(z.array(z.object({ name: z.string(), role: z.string().optional() })).max(3000), [
        "name",
      ]).optional(),
      replicas: z.array(z.string()).optional(),
    })
    .meta({ "x-kubernetes-validations": [{ rule: "!has(self.locked) || self.version == oldSelf.version" }] }),
  status: z.object({ instances: z.int32().optional() }),
  scale: { specReplicasPath: ".spec.instances", statusReplicasPath: ".status.instances" },
});

beforeAll(() => cluster.installCrds(Widget, Database));

function deployment({
  container = {},
  pod = {},
  ...spec
}: { container?: object; pod?: object } & Record<string, unknown> = {}) {
  const labels = { app: "web" };
  const containers = [{ name: "web", image: "web:1", ...container }];
  return {
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers, ...pod } },
      ...spec,
    },
  };
}
const podOf = ({ spec }) => spec.template.spec;
const env = (...names: string[]) => ({ container: { env: names.map((name) => ({ name, value: "1" })) } });
const byHand = { fieldManager: "kubectl-edit" };

describe("what we drop", () => {
  it("goes though a Go operator created it, and what we never applied stays", async () => {
    const { apply, client, site } = await applier(Deployment);
    const theirs = deployment({ ...env("OURS", "DROPPED", "THEIRS"), pod: { serviceAccountName: "theirs" } });
    const metadata = { name: "web", ownerReferences: controlledBy(await site("web")) };
    await client.create(Deployment, { ...theirs, metadata }, { fieldManager: "manager" });
    const taken = await apply("web", deployment(env("OURS", "DROPPED")));
    const child = await apply("web", deployment(env("OURS")));
    expect(podOf(child).containers[0].env.map(({ name }) => name)).toEqual(["OURS", "THEIRS"]);
    expect(podOf(child).serviceAccountName).toBe("theirs");
    expect([taken, child].map(({ metadata }) => metadata.generation)).toEqual([1, 2]);
  });

  it("goes from an adopted Secret, unless another manager applies it too", async () => {
    const { apply, client } = await applier(Secret);
    const stringData = { kept: "1", dropped: "1", shared: "1" };
    await client.create(Secret, { metadata: { name: "login" }, stringData: { ...stringData, theirs: "1" } });
    await apply("login", { stringData }, { adopt: true });
    await client.apply(Secret, { metadata: { name: "login" }, stringData: { shared: "1" } }, { fieldManager: "other" });
    const { data } = await apply("login", { stringData: { kept: "1" } });
    expect(Object.keys(data)).toEqual(["kept", "shared", "theirs"]);
  });

  it("takes the service account from the pods, in one rollout", async () => {
    const { apply } = await applier(Deployment);
    await apply("web", deployment({ pod: { serviceAccountName: "admin" } }));
    const child = await apply("web", deployment({ container: { image: "web:2" } }));
    expect(JSON.stringify(child.spec)).not.toContain("admin");
    expect(child.metadata.generation).toBe(2);
  });

  it.each([
    [Deployment, (replicas?: number) => deployment({ replicas })],
    [Widget, (replicas?: number) => ({ spec: { replicas, word: "x" } })],
  ])("keeps its value if it is replicas (%#)", async (kind, build) => {
    const { apply, restart, writes } = await applier(kind);
    await apply("web", build(12));
    expect((await apply("web", build())).spec.replicas).toBe(12);
    await restart();
    expect(await writes()).toEqual([]);
  });
});

it("keeps the value at a kind's own scale path, and drops replicas that are no count", async () => {
  const { apply } = await applier(Database);
  await apply("db", { spec: { version: "1", instances: 12, replicas: ["eu"] } });
  expect((await apply("db", { spec: { version: "1" } })).spec).toEqual({ version: "1", instances: 12 });
});

describe("a derived value", () => {
  const ports = [{ port: 80 }];
  const template = (app: string) => ({
    spec: { template: { ...deployment().spec.template, metadata: { labels: { app } } } },
  });
  const pod = (image: string) => ({ spec: { containers: [{ name: "web", image }] } });

  it.each([
    [
      Service,
      { spec: { ports, clusterIP: "None" } },
      { spec: { ports, clusterIP: "None", selector: { a: "b" } } },
      { ipFamilyPolicy: "SingleStack" },
    ],
    [
      Service,
      { spec: { ports, clusterIP: "None", selector: { a: "b" } } },
      { spec: { ports, clusterIP: "None" } },
      { ipFamilyPolicy: "RequireDualStack" },
    ],
    [ReplicationController, template("a"), template("b"), { selector: { app: "b" } }],
    [Pod, pod("web:1"), pod("web:latest"), { containers: [{ image: "web:latest", imagePullPolicy: "IfNotPresent" }] }],
  ])("follows a change, unless it is immutable (%#)", async (kind, first, second, spec) => {
    const { apply, client, restart, writes } = await applier(kind);
    await client.apply(ServiceAccount, { metadata: { name: "default" } });
    await apply("web", first);
    expect((await apply("web", second)).spec).toMatchObject(spec);
    await restart();
    expect(await writes()).toEqual([]);
  });

  it("is named if it cannot follow", async () => {
    const { apply } = await applier(Service);
    await apply("web", { spec: { ports, clusterIP: "None" } });
    await expect(apply("web", { spec: { ports } })).rejects.toThrow("clusterIP is immutable");
  });
});

describe("what others added", () => {
  const other = { fieldManager: "other" };
  const users = (...names: string[]) => ({ spec: { users: names.map((name) => ({ name })) } });
  const many = (count: number) => Array.from({ length: count }, (_, position) => `user-${position}`);
  const sidecar = { name: "audit", image: "audit:1", volumeMounts: [{ name: "logs", mountPath: "/logs" }] };
  const named = (port: number) => ({ spec: { clusterIP: "None", ports: [{ name: "metrics", port }] } });

  it.each([
    [
      "room in a Secret",
      Secret,
      { stringData: { ours: "" } },
      "update",
      { stringData: { theirs: "x".repeat(300_000) } },
      { stringData: { more: "x".repeat(800_000) } },
    ],
    ["room in a list", Database, users("ours"), "update", users("ours", ...many(2999)), users("ours", "more")],
    ["a lock", Database, { spec: { version: "1" } }, "update", { spec: { locked: true } }, { spec: { version: "2" } }],
    [
      "a volume that a sidecar mounts",
      Deployment,
      deployment({ pod: { volumes: [{ name: "logs" }] } }),
      "apply",
      { spec: { template: { spec: { containers: [sidecar] } } } },
      deployment(),
    ],
    [
      "the name of a port that another applies",
      Service,
      { spec: { clusterIP: "None" } },
      "apply",
      named(80),
      named(81),
    ],
  ])("is not removed over %s", async (_, kind, first, verb, theirs, second) => {
    const { apply, client } = await applier(kind);
    await apply("web", first);
    const body = { metadata: { name: "web" }, ...theirs };
    const before = await (verb === "apply" ? client.apply(kind, body, other) : client.patch(kind, "web", body, other));
    await expect(apply("web", second)).rejects.toThrow(InvalidError);
    expect(await client.get(kind, "web")).toEqual(before);
  });

  it("stays in a child that has no managedFields", async () => {
    const { apply, client, site } = await applier(Deployment);
    const theirs = deployment({ ...env("THEIRS"), pod: { serviceAccountName: "theirs" } });
    await client.create(Deployment, {
      ...theirs,
      metadata: { name: "web", ownerReferences: controlledBy(await site("web")) },
    });
    await client.patch(Deployment, "web", [{ op: "replace", path: "/metadata/managedFields", value: [{}] }]);
    const { serviceAccountName, containers } = podOf(await apply("web", deployment(env("OURS"))));
    expect([serviceAccountName, containers[0].env.length]).toEqual(["theirs", 2]);
  });

  it("stays if admission put it in a list that we drop", async () => {
    const { apply } = await applier(PersistentVolumeClaim);
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    await apply("data", { metadata: { finalizers: ["example.com/ours"] }, spec });
    expect((await apply("data", { spec })).metadata.finalizers).toEqual(["kubernetes.io/pvc-protection"]);
  });

  it("stays if it only looks like a default", async () => {
    const { apply, client } = await applier(Job);
    const { template } = deployment({ pod: { restartPolicy: "Never" } }).spec;
    await apply("once", { metadata: { labels: { version: "1" } }, spec: { template } });
    await client.patch(Job, "once", { metadata: { labels: { app: "web" } } }, byHand);
    const { metadata } = await apply("once", { metadata: { labels: { version: "2" } }, spec: { template } });
    expect(metadata.labels).toEqual({ version: "2", app: "web" });
  });
});

it("sends nothing at a restart for a kind with no schema, whose atomic values have defaults", async () => {
  const { apply, restart, writes } = await applier({ ...Widget, definition: undefined });
  await apply("web", { spec: { selector: { a: "b" }, steps: [{ name: "a" }], ports: [], word: null } });
  await restart();
  expect(await writes()).toEqual([]);
});

it("changes a child with one request where the server's merge is enough", async () => {
  const { apply, requests } = await applier(Deployment);
  await apply("web", deployment({ strategy: {} }));
  await apply("web", deployment({ strategy: {}, replicas: 2, container: { image: "web:2", env: [{ name: "A" }] } }));
  const sent = async () => (await requests()).filter((line) => line.includes("deployments/"));
  await expect.poll(sent).toEqual(["patch deployments/web 201", "patch deployments/web 200"]);
});

describe("a hand edit while the operator is down", () => {
  it("is repaired in a list's key, and another's item stays", async () => {
    const { apply, client, restart } = await applier(Service);
    await apply("web", { spec: { clusterIP: "None", ports: [{ name: "web", port: 80 }] } });
    const ports = [
      { name: "debug", port: 9000 },
      { name: "web", port: 81 },
    ];
    await restart(() => client.patch(Service, "web", { spec: { ports } }, byHand));
    const { spec } = await client.get(Service, "web");
    expect(spec.ports.map(({ name, port }) => `${name}:${port}`)).toEqual(["debug:9000", "web:80"]);
  });

  const container = "/spec/template/spec/containers/0";
  it.each([
    ["an unnamed port", Service, { spec: { clusterIP: "None", ports: [{ port: 80 }] } }, "/spec/ports/0/port", 81],
    [
      "a variable's source",
      Deployment,
      deployment(env("A")),
      `${container}/env/0`,
      { name: "A", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
    ],
    [
      "a probe's handler",
      Deployment,
      deployment({ container: { livenessProbe: { tcpSocket: { port: 80 } } } }),
      `${container}/livenessProbe`,
      { exec: { command: ["ok"] } },
    ],
    [
      "a volume's source",
      Deployment,
      deployment({ pod: { volumes: [{ name: "v", secret: { secretName: "s" } }] } }),
      "/spec/template/spec/volumes/0",
      { name: "v", emptyDir: {} },
    ],
    [
      "a strategy",
      Deployment,
      deployment({ strategy: { rollingUpdate: { maxSurge: 2 } } }),
      "/spec/strategy",
      { type: "Recreate" },
    ],
    [
      "a named container port",
      Deployment,
      deployment({ container: { ports: [{ name: "web", containerPort: 80 }] } }),
      `${container}/ports/0/containerPort`,
      81,
    ],
    ["a choice in a custom kind", Widget, { spec: { source: { url: "u" } } }, "/spec/source", { secret: "s" }],
  ])("is repaired in %s", async (_, kind, object, path, value) => {
    const { apply, client, restart } = await applier(kind);
    const { spec } = await apply("web", object);
    await restart(() => client.patch(kind, "web", [{ op: "replace", path, value }], byHand));
    expect((await client.get(kind, "web")).spec).toEqual(spec);
  });
});

it("removes nothing of others' for the sake of an invalid object", async () => {
  const { apply, client } = await applier(Deployment);
  await apply("web", deployment());
  const edit = [{ op: "add", path: "/spec/template/spec/containers/0/workingDir", value: "/theirs" }];
  const edited = await client.patch(Deployment, "web", edit, byHand);
  await expect(apply("web", deployment({ container: { image: "" } }))).rejects.toThrow(InvalidError);
  expect(await client.get(Deployment, "web")).toEqual(edited);
});

it("leaves the rules of an aggregated ClusterRole to the aggregator", async () => {
  const { apply, client, restart, writes } = await applier(ClusterRole);
  const name = unique("aggregate");
  const role = { aggregationRule: { clusterRoleSelectors: [{ matchLabels: { [name]: "yes" } }] }, rules: [] };
  await apply(name, role);
  const rules = [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }];
  await client.apply(ClusterRole, { metadata: { name }, rules }, { fieldManager: "aggregator", force: true });
  expect((await apply(name, role)).rules).toEqual(rules);
  expect((await writes()).filter((line) => line.includes("clusterroles"))).toHaveLength(1);
  await restart();
  expect(await writes()).toEqual([]);
});

describe("a repeated key", () => {
  it("gives a variable its last value", async () => {
    const { apply } = await applier(Deployment);
    const given = [
      ["A", "1"],
      ["PATH", "/bin"],
      ["B", "$(A)"],
      ["A", "2"],
      ["PATH", "$(PATH):$(B)"],
    ];
    const child = await apply(
      "web",
      deployment({ container: { env: given.map(([name, value]) => ({ name, value })) } }),
    );
    expect(podOf(child).containers[0].env.map(Object.values)).toEqual([
      ["A", "2"],
      ["B", "$(A)"],
      ["PATH", "/bin:$(B)"],
    ]);
  });

  it.each([
    [
      Deployment,
      deployment({ pod: { volumes: [{ name: "data" }, { name: "data" }] } }),
      /volumes has two items with name="data"/,
    ],
    [Widget, { spec: { zones: ["x", "x"] } }, /zones has two items with .*"x"/],
    [ConfigMap, { metadata: { finalizers: ["example.com/a", "example.com/a"] } }, /finalizers has two items/],
  ])("is otherwise a terminal error that names it (%#)", async (kind, object, message) => {
    const { apply } = await applier(kind);
    const error = await apply("web", object).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(TerminalError);
    expect(error.message).toMatch(message);
  });
});
