import { expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { controller, createLogger, defineKind, findCondition, Manager, operator } from "../../../src/index.js";
import { cluster, group, scenario } from "./support.js";

/** One kind as two releases define it. The cluster has the older CRD. */
async function releases(kind: string, added: { spec?: object; status?: object }) {
  const names = { apiVersion: `${group}/v1`, kind };
  const [spec, status] = [{ size: z.int32() }, { seen: z.string().optional() }];
  const Old = defineKind({ ...names, spec: z.object(spec), status: z.object(status) });
  const New = defineKind({
    ...names,
    spec: z.object({ ...spec, ...added.spec }),
    status: z.object({ ...status, ...added.status }),
  });
  await cluster.installCrds(Old);
  const parts = await scenario();
  await parts.client.apply(Old, { metadata: { name: "a" }, spec: { size: 1 } });
  /** Runs the newer release's controller, and leaves the CRD as it is. */
  const run = async (reconcile) => {
    const stop = new AbortController();
    const declared = operator({ name: "test", controllers: [controller("upgraded").for(New).reconcile(reconcile)] });
    const log = createLogger({ write() {} });
    const manager = new Manager(declared, { kubeconfig: cluster.kubeconfig, namespaces: [parts.namespace], log });
    const running = manager.run({ signal: stop.signal });
    onTestFinished(() => {
      stop.abort();
      return running;
    });
    await manager.ready;
  };
  return { ...parts, New, run };
}

it("reconciles stored objects once the CRD arrives with the default that they lacked", async () => {
  const { New, run, test } = await releases("Defaulted", { spec: { tier: z.string().default("gold") } });
  await run(({ spec }, ctx) => ctx.setStatus({ seen: spec.tier }));
  await test.waitFor(New, "a", (object) => findCondition(object, "upgraded.test/Reconciled"));
  await cluster.installCrds(New);
  const { status } = await test.waitFor(New, "a", ({ status }) => status?.seen === "gold");
  expect(status.conditions).toEqual([]);
});

it("sees a field that an object sets as soon as the CRD has it", async () => {
  const { New, run, test, client } = await releases("Extended", { spec: { note: z.string().optional() } });
  await run(({ spec }, ctx) => spec.note && ctx.setStatus({ seen: spec.note }));
  await cluster.installCrds(New);
  await test.eventually(async () => (await client.patch(New, "a", { spec: { note: "new" } })).spec.note === "new");
  await test.waitFor(New, "a", ({ status }) => status?.seen === "new");
});

it("writes a status field again that the older CRD dropped", async () => {
  const { New, run, test } = await releases("Reported", { status: { extra: z.string().optional() } });
  await run((_, ctx) => ctx.setStatus({ seen: "yes", extra: "kept" }));
  expect((await test.waitFor(New, "a", ({ status }) => status?.seen)).status.extra).toBeUndefined();
  await cluster.installCrds(New);
  await test.waitFor(New, "a", ({ status }) => status?.extra === "kept");
});
