import { z } from "zod";
import { defineKind, type Kind } from "../../../src/index.js";
import * as kinds from "../../../src/kinds/index.js";
import { listMap, listSet } from "../../../src/schema/fields.js";
import { group } from "../controller/support.js";
import type { Genes } from "../skip/generators.js";

const strings = z.record(z.string(), z.string());
const port = z.object({ name: z.string(), protocol: z.string().default("TCP"), weight: z.int32().optional() });
const options = z.object({ mode: z.string().default("fast"), on: z.boolean().optional() });

export const Widget = defineKind({
  apiVersion: `${group}/v1`,
  kind: "Widget",
  spec: z.object({
    replicas: z.int32().default(1),
    note: z.string().nullable().optional(),
    word: z.string().optional(),
    tags: strings.optional(),
    extras: strings.nullable().optional(),
    selector: strings.meta({ "x-kubernetes-map-type": "atomic" }).optional(),
    options: options.optional(),
    backup: z.object({ schedule: z.string().optional(), keep: z.int32().optional() }).default({ schedule: "daily" }),
    source: z
      .object({ url: z.string().optional(), secret: z.string().optional() })
      .meta({ "x-kubernetes-validations": [{ rule: "has(self.url) != has(self.secret)" }] })
      .optional(),
    ports: listMap(z.array(port), ["name", "protocol"]).optional(),
    zones: listSet(z.array(z.string())).optional(),
    steps: z.array(port).optional(),
    groups: z.record(z.string(), strings).optional(),
  }),
});

/** The same objects, to a controller that does not have their schema. */
const ForeignWidget: Kind = { ...Widget, definition: undefined };

const map = ({ maybe }: Genes) => maybe<object | null>({}, null, { a: "1" }, { a: "2", b: "1" }, { b: "" });
const selector = { matchLabels: { app: "web" } };

function pod(genes: Genes) {
  const { one, maybe, some } = genes;
  const volumes = some<object>(
    {
      name: "one",
      ...one<object>({}, { emptyDir: {} }, { emptyDir: { sizeLimit: "1Gi" } }, { secret: { secretName: "s" } }),
    },
    { name: "two", ...one<object>({ configMap: { name: "c" } }, { hostPath: { path: "/tmp" } }) },
  );
  const mount = maybe("/a", "/b");
  const container = {
    name: "app",
    image: one("app:1", "app:2", "app:latest", "registry:5000/app"),
    imagePullPolicy: one(undefined, undefined, "Never", "Always"),
    args: some("-a", "-b"),
    ports: some({ containerPort: one(80, 8080), name: "web" }, { containerPort: 53, protocol: maybe("TCP", "UDP") }),
    env: some<object>(
      { name: "A", ...one<object>({ value: "1" }, { valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }) },
      { name: "B", value: maybe("", "2") },
    ),
    resources: maybe<object>({}, { limits: { cpu: "0.5" } }, { limits: { memory: "1Gi" }, requests: { cpu: 1 } }),
    securityContext: maybe<object>({}, { runAsUser: 1 }, { capabilities: { drop: ["ALL"] } }),
    livenessProbe: maybe<object>(
      { httpGet: { port: 80 } },
      { exec: { command: ["ok"] }, periodSeconds: 5 },
      { tcpSocket: { port: 80 } },
    ),
    lifecycle: maybe<object>({ preStop: { httpGet: { port: 80 } } }, { preStop: { exec: { command: ["bye"] } } }),
    volumeMounts: mount && volumes?.map(({ name }) => ({ name, mountPath: `${mount}/${name}` })),
  };
  const side = { name: "side", image: one("side:1", "side") };
  return {
    metadata: { labels: selector.matchLabels, annotations: map(genes) },
    spec: {
      containers: one([container], [container, side], [side, container]),
      initContainers: maybe([{ name: "init", image: one("init:1", "init") }]),
      ...one<object>({}, { serviceAccountName: "one" }, { serviceAccountName: "two" }, { serviceAccount: "three" }),
      hostNetwork: one(undefined, undefined, true),
      nodeSelector: map(genes),
      securityContext: maybe<object>({}, { fsGroup: 1 }),
      affinity: maybe<object>({}, { podAntiAffinity: {} }),
      tolerations: some({ key: "a", operator: "Exists" }),
      volumes,
    },
  };
}

const strategy = ({ maybe }: Genes, other: string, rollingUpdate: object) =>
  maybe<object>(
    {},
    { type: "RollingUpdate" },
    { type: other },
    { rollingUpdate },
    { type: "RollingUpdate", rollingUpdate },
  );

function widget(genes: Genes) {
  const { maybe, some } = genes;
  const ports = () =>
    some({ name: "a", protocol: maybe("TCP", "UDP"), weight: 1 }, { name: "b", weight: maybe(0, null) });
  return {
    spec: {
      replicas: maybe(0, 2),
      note: maybe(null, "x"),
      word: maybe(null, "x"),
      tags: map(genes),
      extras: map(genes),
      selector: map(genes),
      options: maybe<object>({}, { mode: "slow" }, { on: false }, { mode: null }),
      backup: maybe<object>({}, { keep: 3 }, { schedule: "hourly" }),
      source: maybe<object>({ url: "u" }, { secret: "s" }),
      ports: ports(),
      steps: ports(),
      zones: some("x", "y"),
      groups: maybe<object>({}, { g: {} }, { g: { a: "1" } }),
    },
  };
}

const subjects: [string, Kind, (genes: Genes) => object][] = [
  [
    "Deployment",
    kinds.Deployment,
    (genes) => ({
      spec: {
        selector,
        replicas: genes.maybe(0, 3),
        strategy: strategy(genes, "Recreate", { maxSurge: 2 }),
        template: pod(genes),
      },
    }),
  ],
  [
    "StatefulSet",
    kinds.StatefulSet,
    (genes) => ({
      spec: {
        selector,
        serviceName: "web",
        replicas: genes.maybe(0, 3),
        updateStrategy: strategy(genes, "OnDelete", { partition: 2 }),
        persistentVolumeClaimRetentionPolicy: genes.maybe({ whenDeleted: "Delete" }),
        template: pod(genes),
      },
    }),
  ],
  [
    "DaemonSet",
    kinds.DaemonSet,
    (genes) => ({
      spec: { selector, updateStrategy: strategy(genes, "OnDelete", { maxUnavailable: 2 }), template: pod(genes) },
    }),
  ],
  [
    "Job",
    kinds.Job,
    ({ one, maybe }) => ({
      spec: {
        completions: one(2, 2, 2, undefined),
        parallelism: maybe(1, 2),
        backoffLimit: maybe(0, 3),
        suspend: maybe(true, false),
        activeDeadlineSeconds: maybe(600),
        ttlSecondsAfterFinished: maybe(60),
        template: {
          metadata: { labels: { app: "web" } },
          spec: {
            restartPolicy: "Never",
            containers: [{ name: "app", image: one(..."1111112").replace(/^/, "app:") }],
          },
        },
      },
    }),
  ],
  [
    "Service",
    kinds.Service,
    (genes) => {
      const { one, maybe } = genes;
      const web = { name: "web", port: one(80, 8080), targetPort: maybe<unknown>(81, "web") };
      const dns = { name: "dns", port: 53, protocol: maybe("TCP", "UDP") };
      const policy = one(undefined, undefined, "PreferDualStack");
      const exposure = one<object>(
        {},
        { clusterIP: "" },
        { externalIPs: ["192.0.2.1"] },
        { type: "NodePort", externalTrafficPolicy: maybe("Local") },
        { type: "LoadBalancer", externalTrafficPolicy: maybe("Local"), allocateLoadBalancerNodePorts: maybe(false) },
        { type: "ExternalName", externalName: "example.com" },
      );
      const affinity = {
        sessionAffinity: "ClientIP",
        sessionAffinityConfig: maybe({ clientIP: { timeoutSeconds: 60 } }),
      };
      return {
        spec: {
          selector: map(genes),
          ports: one([web], [web, dns], [dns, web], [{ port: 443 }]),
          ipFamilyPolicy: "externalName" in exposure ? undefined : policy,
          ...exposure,
          ...one<object>({}, affinity),
        },
      };
    },
  ],
  [
    "NetworkPolicy",
    kinds.NetworkPolicy,
    ({ one, maybe }) => {
      const rules = () => maybe<object>([], [{}], [{ ports: [{ port: 80 }] }]);
      const policyTypes = one(undefined, undefined, ["Ingress"], ["Egress"]);
      return { spec: { podSelector: one({}, selector), ingress: rules(), egress: rules(), policyTypes } };
    },
  ],
  [
    "Secret",
    kinds.Secret,
    (genes) => ({ stringData: map(genes), data: genes.maybe<object>({}, { c: "MQ==" }), type: genes.maybe("Opaque") }),
  ],
  ["a defined kind", Widget, widget],
  ["a kind with no schema", ForeignWidget, widget],
];

export const cases = subjects.map(([title, kind, fields]) => ({
  title,
  kind,
  build: (genes: Genes) => ({ metadata: { labels: map(genes), annotations: map(genes) }, ...fields(genes) }),
}));
