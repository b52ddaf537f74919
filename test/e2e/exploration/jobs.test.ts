import { afterAll, expect, test, vi } from "vitest";
import { controller, findCondition, operator } from "../../../src/index.js";
import { ConfigMap, Job, Secret } from "../../../src/kinds/index.js";
import { exploreFaults, FaultError, startCluster } from "../../../src/testing/index.js";
import { timeout } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

/** Runs a Job for each Secret, and then writes a result: under a fixed name, or a new one until the Secret notes it. */
function migrator(naming: { name: string } | { generateName: string }) {
  const migrations = controller("migration")
    .for(Secret)
    .owns(Job)
    .writes(ConfigMap, ["create", "patch"])
    .writes(Secret, ["patch"])
    .reconcile(async (secret, ctx) => {
      const spec = { restartPolicy: "Never", containers: [{ name: "migrate", image: "migrate" }] };
      const job = await ctx.apply(Job, { metadata: { name: "migrate" }, spec: { template: { spec } } });
      if (findCondition(job, "Complete")?.status !== "True" || secret.metadata.labels?.migrated) return;
      if ("name" in naming) await ctx.client.apply(ConfigMap, { metadata: naming });
      else await ctx.client.create(ConfigMap, { metadata: naming });
      await ctx.client.patch(Secret, secret, { metadata: { labels: { migrated: "yes" } } });
    });
  return operator({ name: "migrator", controllers: [migrations] });
}

const steps = { create: (it) => it.client.create(Secret, { metadata: { name: "database" } }) };

test("a bug that comes after a Job has completed is found", { timeout }, async () => {
  const only = /crash after create ConfigMap/;
  const exploring = exploreFaults(cluster, migrator({ generateName: "result-" }), { steps, only });
  await expect(exploring).rejects.toThrow(FaultError);
  await expect(exploring).rejects.toThrow("ConfigMap result-* should not exist");
});

test("a sound operator with a Job survives, and the exploration says how far it has come", { timeout }, async () => {
  const stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  const { survived, missed } = await exploreFaults(cluster, migrator({ name: "result" }), {
    steps,
    only: /crash|Job$/,
  });
  const lines = stderr.mock.calls.map(([line]) => line);
  stderr.mockRestore();
  expect(missed).toEqual([]);
  expect(survived).toContain("create: crash after apply ConfigMap result");
  expect(lines).toContainEqual(expect.stringMatching(/^Exploring migrator for .*: fault \d+ of \d+, "create: /));
});

test("work that an operator does after a requeue of seconds is explored", { timeout }, async () => {
  const patient = controller("patient")
    .for(Secret)
    .writes(Secret, ["patch"])
    .writes(ConfigMap, ["create"])
    .reconcile(async (secret, ctx) => {
      if (secret.metadata.labels?.done) return;
      if (!ctx.causes.some(({ type }) => type === "requeue")) return ctx.requeueAfter("2s");
      await ctx.client.create(ConfigMap, { metadata: { generateName: "result-" } });
      await ctx.client.patch(Secret, secret, { metadata: { labels: { done: "yes" } } });
    });
  const only = /crash after create ConfigMap/;
  const exploring = exploreFaults(cluster, operator({ name: "patient", controllers: [patient] }), { steps, only });
  await expect(exploring).rejects.toThrow("ConfigMap result-* should not exist");
});
