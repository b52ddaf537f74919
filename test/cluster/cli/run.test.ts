import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { expect, inject, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { ConfigMap } from "../../../src/kinds/index.js";
import { connectCluster } from "../../../src/testing/index.js";
import { runCommand, startCommand } from "../../support/command.js";
import { complaintOf, project, widgetEntry } from "./support.js";

const { kubeconfig } = inject("controlPlane");
const noPorts = ["--health-probe-bind-address=0", "--metrics-bind-address=0"];
const run = (entry, ...flags) => ["run", entry, ...noPorts, ...flags];

const copier = (namespace) => `
import { controller, operator } from "trimtab";
import { ConfigMap } from "trimtab/kinds";
const copies = controller("copy")
  .for(ConfigMap, { namespaces: ["${namespace}"], labelSelector: "copy" })
  .owns(ConfigMap, { namespaces: ["${namespace}"] })
  .reconcile(({ metadata, data }, ctx) => ctx.apply(ConfigMap, { metadata: { name: metadata.name + "-copy" }, data }));
export default operator({ name: "copier", controllers: [copies] });
`;

async function newNamespace() {
  const cluster = await connectCluster({ kubeconfig });
  onTestFinished(() => cluster.stop());
  return cluster.namespace("cli-run");
}

function editedKubeconfig(edit) {
  const config = parse(readFileSync(kubeconfig, "utf8"));
  edit(config);
  return JSON.stringify(config);
}

test.each(["op.ts", "op.mjs"])("run %s reconciles", async (entry) => {
  const namespace = await newNamespace();
  const cwd = project({ [entry]: copier(namespace.name) });
  const command = startCommand(run(entry), { cwd, env: { KUBECONFIG: kubeconfig } });
  await namespace.client.create(ConfigMap, { metadata: { name: "a", labels: { copy: "" } }, data: { text: "é中😀" } });
  expect((await namespace.waitFor(ConfigMap, "a-copy")).data).toEqual({ text: "é中😀" });
  expect(await command.stop("SIGINT")).toEqual({ code: 0, signal: null });
});

test("a forbidden kind is logged with the fix, and the process waits for the grant", async () => {
  const namespace = await newNamespace();
  const { status } = await namespace.client
    .request(`/api/v1/namespaces/${namespace.name}/serviceaccounts`, {
      method: "POST",
      body: { metadata: { name: "a" } },
    })
    .then(() =>
      namespace.client.request(`/api/v1/namespaces/${namespace.name}/serviceaccounts/a/token`, {
        method: "POST",
        body: {},
      }),
    );
  const config = editedKubeconfig(({ users }) => {
    users[0].user = { token: status.token };
  });
  const command = startCommand(run("op.mjs", "--kubeconfig", "config"), {
    cwd: project({ "op.mjs": copier(namespace.name), config }),
  });
  await command.waitForOutput(/configmaps is forbidden.*cannot list.*grant it with a Role or ClusterRole/);
  expect(await command.stop()).toEqual({ code: 0, signal: null });
  expect(command.stderr).not.toContain(status.token);
});

test("an empty config file gets a warning, and the operator runs", async () => {
  const { name } = await newNamespace();
  const cwd = project({ "op.mjs": copier(name), "config.yaml": "" });
  const command = startCommand(run("op.mjs", "--kubeconfig", kubeconfig, "--config", "config.yaml"), { cwd });
  await command.waitForOutput(/caches have synced/);
  expect(command.logs[0]).toMatchObject({ level: "warn", msg: expect.stringContaining("config.yaml is empty") });
});

test("an unreachable server gets one line", async () => {
  const closed = createServer().listen(0, "127.0.0.1");
  await once(closed, "listening");
  const server = `https://127.0.0.1:${closed.address().port}`;
  await once(closed.close(), "close");
  const config = editedKubeconfig(({ clusters }) => {
    clusters[0].cluster.server = server;
  });
  const cwd = project({ "op.mjs": widgetEntry(), config });
  const complaint = complaintOf(await runCommand(run("op.mjs", "--kubeconfig", "config"), { cwd }));
  expect(complaint).toContain(`cannot reach ${server}`);
  expect(complaint).toContain("check that the cluster is running");
});

test.each([
  ["a missing context", ["--kubeconfig", kubeconfig, "--context", "prod"], /context "?prod"?.*hub/],
  ["a missing kubeconfig", ["--kubeconfig", "none"], /none does not exist; /],
  ["no kubeconfig at all", [], /KUBECONFIG/],
])("%s gets one line", async (_, flags, line) => {
  const cwd = project({ "op.mjs": widgetEntry() });
  expect(complaintOf(await runCommand(run("op.mjs", ...flags), { cwd }))).toMatch(line);
});
