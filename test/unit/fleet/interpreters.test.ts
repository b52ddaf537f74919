import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { interpreter, interpretersWith } from "../../../src/fleet/interpreters/index.js";
import { defineKind, operator, TerminalError } from "../../../src/index.js";
import { Deployment } from "../../../src/kinds/index.js";

const builtIn = interpretersWith();

function frozen(value) {
  if (typeof value === "object" && value !== null) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

function object(type, { metadata = {}, ...body } = {}) {
  const [apiVersion, kind] = type.split(" ");
  const stored = { name: "web", namespace: "shop", uid: "u", resourceVersion: "7", generation: 1, ...metadata };
  return frozen({ apiVersion, kind, metadata: stored, ...body });
}

const container = (requests, rest = {}) => ({ name: "c", resources: { requests }, ...rest });
const deployment = (pod, rest = {}) =>
  object("apps/v1 Deployment", { spec: { replicas: 3, template: { spec: { containers: [], ...pod } } }, ...rest });
const reports = (...statuses) => frozen(statuses.map((status, i) => ({ clusterName: `member${i + 1}`, status })));
const retained = (template, copy) => builtIn.retain(frozen(builtIn.manifest(template)), copy);

describe("a kind with no interpreter", () => {
  const kite = object("example.com/v1 Kite", {
    metadata: { labels: { a: "b" }, finalizers: ["x/y"], ownerReferences: [{ name: "o" }] },
    spec: { replicas: 2, line: 2n ** 60n },
    status: { height: 12 },
  });

  test("loses what a server sets, and nothing else", () => {
    expect(builtIn.manifest(kite)).toStrictEqual({
      apiVersion: "example.com/v1",
      kind: "Kite",
      metadata: { name: "web", namespace: "shop", labels: { a: "b" } },
      spec: kite.spec,
    });
  });

  test("reports its whole status, and is neither divided nor summed", () => {
    expect(builtIn.report(kite)).toEqual({ status: { height: 12 }, health: "Healthy" });
    expect(builtIn.replicas(kite)).toBeUndefined();
    expect(builtIn.sum(kite, reports({ height: 1 }))).toBeUndefined();
  });
});

describe("pods", () => {
  test("a pod that asks for nothing has no requirements", () => {
    expect(builtIn.replicas(deployment({ containers: [container({ cpu: "0" })] }))).toStrictEqual({ replicas: 3 });
  });

  test("requests add up over containers, sidecars and overhead, and an init container sets a floor", () => {
    const template = deployment({
      initContainers: [
        container({ cpu: "100m" }, { restartPolicy: "Always" }),
        container({ memory: "1Gi", cpu: "0.1" }),
      ],
      containers: [container({ cpu: "250m", memory: "64Mi" }), { name: "d", resources: { limits: { cpu: 1 } } }],
      overhead: { cpu: "50m" },
      nodeSelector: { disk: "ssd" },
    });
    expect(builtIn.replicas(template).requirements).toEqual({
      resourceRequest: { cpu: "1400m", memory: "1Gi" },
      nodeClaim: { nodeSelector: { disk: "ssd" } },
    });
  });

  const pod = {
    serviceAccountName: "crew",
    imagePullSecrets: [{ name: "pull" }],
    initContainers: [{ name: "i", env: [{ name: "A", valueFrom: { configMapKeyRef: { name: "env" } } }] }],
    containers: [{ name: "c", envFrom: [{ secretRef: { name: "motto" } }, { configMapRef: { name: "env" } }] }],
    volumes: [
      { name: "a", projected: { sources: [{ secret: { name: "tls" } }, { configMap: { name: "kube-root-ca.crt" } }] } },
      { name: "b", persistentVolumeClaim: { claimName: "data" } },
    ],
  };
  const needs = (template) => builtIn.dependencies(template).map((one) => `${one.kind} ${one.namespace}/${one.name}`);

  test.each([
    object("v1 Pod", { spec: pod }),
    ...["Deployment", "StatefulSet", "ReplicaSet", "DaemonSet"].map((kind) =>
      object(`apps/v1 ${kind}`, { spec: { template: { spec: pod } } }),
    ),
    object("batch/v1 Job", { spec: { template: { spec: pod } } }),
    object("batch/v1beta1 CronJob", { spec: { jobTemplate: { spec: { template: { spec: pod } } } } }),
  ])("a $kind depends on each thing that its pod names, once", (template) => {
    expect(needs(template)).toEqual([
      "ConfigMap shop/env",
      "Secret shop/pull",
      "Secret shop/motto",
      "Secret shop/tls",
      "ServiceAccount shop/crew",
      "PersistentVolumeClaim shop/data",
    ]);
  });

  test("the default account and a generated claim are no dependencies, and an Ingress's certificates are", () => {
    const spec = { containers: [], serviceAccountName: "default", volumes: pod.volumes.slice(1) };
    const volumeClaimTemplates = [{ metadata: { name: "b" } }];
    expect(needs(object("apps/v1 StatefulSet", { spec: { template: { spec }, volumeClaimTemplates } }))).toEqual([]);
    const ingress = object("networking.k8s.io/v1 Ingress", { spec: { tls: [{ secretName: "tls" }, {}] } });
    expect(needs(ingress)).toEqual(["Secret shop/tls"]);
  });

  test("a Pod takes a new image, and keeps what the member's scheduler and admission gave it", () => {
    const theirs = { nodeName: "n1", volumes: [{ name: "token" }], tolerations: [{ key: "unreachable" }] };
    const main = { name: "c", volumeMounts: [{ name: "token" }] };
    const copy = object("v1 Pod", { spec: { ...theirs, containers: [{ ...main, image: "a:1" }] } });
    const template = object("v1 Pod", { spec: { containers: [{ name: "c", image: "a:2" }] } });
    expect(retained(template, copy).spec).toStrictEqual({ ...theirs, containers: [{ ...main, image: "a:2" }] });
  });
});

describe("a Deployment", () => {
  test("keeps an autoscaler's replicas only where the template asks", () => {
    const copy = object("apps/v1 Deployment", { spec: { replicas: 9 } });
    const labels = { "resourcetemplate.karmada.io/retain-replicas": "true" };
    expect(retained(deployment({}), copy).spec.replicas).toBe(3);
    expect(retained(deployment({}, { metadata: { labels } }), copy).spec.replicas).toBe(9);
  });

  test.each([
    [{ observedGeneration: 1, updatedReplicas: 3, availableReplicas: 3 }, "Healthy"],
    [{ observedGeneration: 0, updatedReplicas: 3, availableReplicas: 3 }, "Unhealthy"],
    [{ observedGeneration: 1, updatedReplicas: 2, availableReplicas: 3 }, "Unhealthy"],
    [{ observedGeneration: 1, updatedReplicas: 3, availableReplicas: 2 }, "Unhealthy"],
  ])("with %o is %s", (status, health) => {
    expect(builtIn.report(deployment({}, { status })).health).toBe(health);
  });

  test("sums its counts, and spells a zero as the server stored it", () => {
    const template = deployment({}, { status: { readyReplicas: 4, availableReplicas: 0 } });
    expect(builtIn.sum(template, reports({ replicas: 2 }, { replicas: 3 }, undefined))).toStrictEqual({
      replicas: 5,
      availableReplicas: 0,
    });
  });

  test("has observed generation 5 only when every member has, whatever their own generations", () => {
    const template = deployment({}, { metadata: { generation: 5 }, status: { observedGeneration: 4 } });
    const member = (generation, observedGeneration, madeFrom) => {
      const annotations = { "resourcetemplate.karmada.io/generation": String(madeFrom) };
      return builtIn.report(deployment({}, { metadata: { generation, annotations }, status: { observedGeneration } }))
        .status;
    };
    const observed = (...members) => builtIn.sum(template, reports(...members)).observedGeneration;
    expect(observed(member(2, 2, 5), member(9, 9, 4))).toBe(4);
    expect(observed(member(2, 2, 5), member(9, 8, 5))).toBe(4);
    expect(observed(member(2, 1, 5), member(9, 9, 5))).toBe(4);
    expect(observed(member(2, 2, 5), undefined)).toBe(4);
    expect(observed(member(2, 2, 5), member(9, 9, 5))).toBe(5);
  });
});

describe("a Job", () => {
  const job = (uid, spec = {}, rest = {}) => {
    const labels = { app: "web", "controller-uid": uid, "batch.kubernetes.io/controller-uid": uid };
    const selector = { matchLabels: { "controller-uid": uid } };
    return object("batch/v1 Job", {
      metadata: { labels },
      spec: { selector, template: { metadata: { labels } }, ...spec },
      ...rest,
    });
  };

  test("leaves the hub's selector and its time to live behind, and keeps the member's selector", () => {
    const template = job("hub-uid", { ttlSecondsAfterFinished: 5 });
    expect(JSON.stringify(builtIn.manifest(template))).not.toMatch(/hub-uid|ttl/);
    expect(retained(template, job("theirs")).spec).toEqual(job("theirs").spec);
    expect(builtIn.manifest(job("mine", { manualSelector: true })).spec.selector).toEqual(job("mine").spec.selector);
  });

  test("divides its completions so that they add up, and repeats them when it is duplicated", () => {
    const shares = fc.array(fc.integer({ min: 1, max: 20 }), { minLength: 1 });
    const sum = (counts) => counts.reduce((all, count) => all + count, 0);
    const property = fc.property(shares, fc.nat(1000), (replicas, completions) => {
      const parallelism = sum(replicas);
      const manifest = builtIn.manifest(job("u", { parallelism, completions }));
      const divided = replicas.map((share, i) => builtIn.withReplicas(manifest, share, sum(replicas.slice(0, i))).spec);
      expect(sum(divided.map((spec) => spec.completions))).toBe(completions);
      expect(builtIn.withReplicas(manifest, parallelism, parallelism)).toEqual(manifest);
    });
    fc.assert(property, { seed: 5 });
  });

  test("asks a copy for no change of completions that the member would refuse, or that would come too late", () => {
    const indexed = (parallelism, completions, rest) =>
      job("u", { completionMode: "Indexed", parallelism, completions }, rest);
    const ended = { status: { conditions: [{ type: "Complete", status: "True" }] } };
    expect(retained(indexed(2, 2), indexed(1, 1)).spec.completions).toBe(2);
    expect(retained(indexed(1, 0), indexed(1, 1)).spec.completions).toBe(1);
    expect(retained(indexed(2, 2), indexed(1, 1, ended)).spec.completions).toBe(1);
  });

  test("ends when every member has, and never counts backwards", () => {
    const ended = (type, time) => ({
      succeeded: 1,
      startTime: "2026-01-01T00:00:00Z",
      conditions: [{ type, status: "True", lastTransitionTime: time }],
    });
    const [early, late] = ["2026-01-01T00:01:00Z", "2026-01-01T00:02:00Z"];
    const types = (status) => status.conditions?.map(({ type }) => type);
    expect(types(builtIn.sum(job("u"), reports(ended("Complete", early), { active: 1 })))).toBeUndefined();
    const done = builtIn.sum(job("u"), reports(ended("Complete", late), ended("Complete", early)));
    expect(done).toMatchObject({ succeeded: 2, completionTime: late });
    expect(types(done)).toEqual(["SuccessCriteriaMet", "Complete"]);
    const failed = builtIn.sum(job("u"), reports(ended("Complete", late), ended("Failed", early)));
    expect(failed.conditions.at(-1)).toMatchObject({ type: "Failed", message: "Failed in member2" });
    expect(builtIn.sum(job("u", {}, { status: { succeeded: 3 } }), reports({ succeeded: 1 }))).toEqual({
      succeeded: 3,
    });
  });
});

describe("a Service", () => {
  const service = (spec) => object("v1 Service", { spec });
  const balanced = { type: "LoadBalancer", externalTrafficPolicy: "Local" };
  const allotted = { clusterIP: "10.1.0.9", clusterIPs: ["10.1.0.9"], healthCheckNodePort: 30002 };
  const copy = service({ ...balanced, ...allotted, ports: [{ port: 80, nodePort: 30001 }] });

  test("leaves its cluster IP behind, unless it is headless", () => {
    expect(builtIn.manifest(service({ clusterIP: "10.0.0.1", clusterIPs: ["10.0.0.1"] })).spec).toEqual({});
    expect(builtIn.manifest(service({ clusterIP: "None" })).spec).toEqual({ clusterIP: "None" });
  });

  test("keeps what the member allotted, for as long as its type has a use for it", () => {
    expect(retained(service({ ...balanced, ports: [{ port: 81 }] }), copy).spec).toEqual({
      ...copy.spec,
      ports: [{ port: 81, nodePort: 30001 }],
    });
    expect(retained(service({ ...balanced, ports: [{ nodePort: 31000 }] }), copy).spec.ports).toEqual([
      { nodePort: 31000 },
    ]);
    expect(retained(service({ type: "ClusterIP", ports: [{ port: 80 }] }), copy).spec).toEqual({
      type: "ClusterIP",
      clusterIP: "10.1.0.9",
      clusterIPs: ["10.1.0.9"],
      ports: [{ port: 80 }],
    });
    expect(retained(service({ type: "ExternalName" }), copy).spec).toEqual({ type: "ExternalName" });
  });

  test("keeps the node port of a port that is renamed, and gives it to one port only", () => {
    const nodePorts = (...ports) =>
      retained(service({ ...balanced, ports }), copy).spec.ports.map(({ nodePort }) => nodePort);
    expect(nodePorts({ name: "tls", port: 443 }, { name: "http", port: 80 })).toEqual([undefined, 30001]);
    expect(nodePorts({ port: 81 }, { name: "http", port: 80 })).toEqual([30001, undefined]);
  });

  test("gathers its members' addresses", () => {
    const at = (...ips) => ({ loadBalancer: { ingress: ips.map((ip) => ({ ip })) } });
    expect(builtIn.sum(service(balanced), reports(at("2"), at("1", "2"), undefined))).toEqual(at("1", "2"));
    expect(builtIn.report(service(balanced)).health).toBe("Unhealthy");
    expect(builtIn.report(service({ type: "ClusterIP" }))).toEqual({ health: "Healthy" });
  });
});

test("the hub's token stays on the hub, and the member's is kept", () => {
  const secret = (token, type = "kubernetes.io/service-account-token") =>
    object("v1 Secret", { type, data: { token } });
  expect(builtIn.manifest(secret("hub")).data).toBeUndefined();
  expect(retained(secret("hub"), secret("member")).data).toEqual({ token: "member" });
  expect(retained(secret("hub", "Opaque"), secret("member", "Opaque")).data).toEqual({ token: "hub" });
  const account = (...names) => object("v1 ServiceAccount", { secrets: names.map((name) => ({ name })) });
  expect(retained(account("web-token-hub", "own"), account("web-token-m")).secrets).toEqual(
    account("web-token-m", "own").secrets,
  );
});

test("claims and volumes keep their bindings, and show the worst phase", () => {
  const claim = (spec) => object("v1 PersistentVolumeClaim", { spec });
  const bound = { volumeName: "pv-1", storageClassName: "standard" };
  expect(retained(claim({}), claim(bound)).spec).toEqual(bound);
  expect(builtIn.sum(claim({}), reports({ phase: "Bound" }, undefined))).toEqual({ phase: "Pending" });
  expect(builtIn.sum(claim({}), reports({ phase: "Bound" }, { phase: "Bound" }))).toEqual({ phase: "Bound" });
  const volume = (uid) => object("v1 PersistentVolume", { spec: { claimRef: { name: "data", uid } } });
  expect(builtIn.manifest(volume("hub")).spec.claimRef).toEqual({ name: "data" });
  expect(retained(volume("hub"), volume("member")).spec.claimRef.uid).toBe("member");
});

describe("an entry's interpreter", () => {
  const Kite = defineKind({
    apiVersion: "example.com/v1",
    kind: "Kite",
    spec: z.object({ count: z.int32() }),
    status: z.object({ flying: z.int32().optional() }),
  });
  const kite = (count, status?) => object("example.com/v1 Kite", { spec: { count }, status });
  const kites = interpreter(Kite, {
    replicas: ({ spec }) => spec.count,
    setReplicas({ spec }, replicas) {
      spec.count = replicas;
    },
    dependencies: () => [{ apiVersion: "v1", kind: "ConfigMap", name: "wind" }],
    healthy: ({ spec, status }) => status?.flying === spec.count,
    sum(members) {
      return { flying: members.reduce((all, { status }) => all + (status?.flying ?? 0), 0) };
    },
  });

  test("divides, judges and sums a custom kind", () => {
    const own = interpretersWith([kites]);
    expect(own.replicas(kite(4))).toEqual({ replicas: 4 });
    expect(own.withReplicas(frozen(own.manifest(kite(4))), 1).spec).toEqual({ count: 1 });
    expect(own.dependencies(kite(4))).toEqual([
      { apiVersion: "v1", kind: "ConfigMap", namespace: "shop", name: "wind" },
    ]);
    expect(own.report(kite(4, { flying: 3 }))).toEqual({ status: { flying: 3 }, health: "Unhealthy" });
    expect(own.sum(kite(4), reports({ flying: 3 }, { flying: 1 }))).toEqual({ flying: 4 });
  });

  test("replaces only the built-in rules that it has", () => {
    const own = interpretersWith([interpreter(Deployment, { healthy: () => true })]);
    expect(own.report(deployment({})).health).toBe("Healthy");
    expect(own.replicas(deployment({}))).toEqual({ replicas: 3 });
  });

  test("fails with its kind and task when it throws or is misused", () => {
    const using = (rules) => interpretersWith([interpreter(Kite, rules)]);
    expect(() => using({ healthy: (one) => one.status.flying }).report(kite(1))).toThrow(TerminalError);
    expect(() => interpretersWith([kites]).replicas(kite(-1))).toThrow(
      "of Kite could not count replicas: -1 is not a count",
    );
    expect(() => using({ healthy: async () => false }).report(kite(1))).toThrow("must not be async");
    expect(() => using({ strip: (one) => ({ ...one, spec: {} }) }).manifest(kite(1))).toThrow("in place");
  });

  test("is checked where it is declared", () => {
    expect(() => interpreter("Kite", {})).toThrow("needs a kind");
    expect(() => interpreter(Kite, { health: () => true })).toThrow("unknown rule health");
    expect(() => interpreter(Kite, { healthy: true })).toThrow("must be a function");
    expect(() => interpreter(Kite, { replicas: () => 1 })).toThrow("both replicas and setReplicas");
    expect(operator({ name: "kites", interpreters: [kites] }).interpreters).toEqual([kites]);
    expect(() => operator({ name: "kites", interpreters: [kites, kites] })).toThrow(
      "two interpreters of example.com/v1 Kite",
    );
    expect(() => operator({ name: "kites", interpreters: [{}] })).toThrow("interpreter(Kind");
  });
});
