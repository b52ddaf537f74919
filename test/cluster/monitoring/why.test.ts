import { get } from "node:http";
import { expect, it } from "vitest";
import { controller } from "../../../src/index.js";
import { ConfigMap, Secret } from "../../../src/kinds/index.js";
import { cluster, monitor, why } from "./support.js";

it("prints what changed, what was written, the error and the next retry, and no Secret value", async () => {
  const { client } = await cluster.namespace("why");
  const { namespace } = client;
  const login = controller("login")
    .for(ConfigMap)
    .reads(Secret)
    .writes(Secret)
    .reconcile(async (_, ctx) => {
      const password = atob(ctx.get(Secret, "db")?.data?.password ?? "");
      if (password === "second-password") throw new Error(`the database refused ${password}`);
      await ctx.client.create(Secret, { metadata: { name: "copy" }, stringData: { password } });
    });
  const certs = controller("certs").sync((ctx) => ctx.requeueAfter("1h"));
  await client.create(Secret, { metadata: { name: "db" }, stringData: { password: "first-password" } });
  await client.create(ConfigMap, { metadata: { name: "app" } });
  const ended: string[] = [];
  const { address } = await monitor(namespace, [login, certs], {
    observers: [{ pass: ({ key }) => ({ ended: ({ outcome }) => ended.push(`${key} ${outcome}`) }) }],
  });
  const ask = (...args: string[]) => why(...args, "--address", address);
  await expect.poll(() => ended).toContain(`${namespace}/app success`);
  await client.patch(Secret, "db", { stringData: { password: "second-password" } });
  await expect.poll(() => ended).toContain(`${namespace}/app error`);

  let report = "";
  await expect.poll(async () => (report = await ask("ConfigMap/app", "-n", namespace))).toMatch(/Next retry in/);
  expect(report).toContain(`ConfigMap ${namespace}/app, controller login`);
  expect(report).toContain(`cause   initial\n  wrote   create Secret ${namespace}/copy`);
  expect(report).toContain(
    `cause   Secret ${namespace}/db updated (data.password)\n  error   the database refused (hidden)`,
  );
  const json = await ask("configmaps/app", "-o", "json");
  expect(JSON.parse(json)).toMatchObject([{ kind: "ConfigMap", controller: "login", key: `${namespace}/app` }]);
  for (const value of ["first-password", "second-password"]) {
    for (const form of [value, btoa(value)]) expect(report + json).not.toContain(form);
  }

  for (const subject of ["CONFIGMAP/app", `configmap/${namespace}/app`, "login/app"]) {
    expect(await ask(subject)).toContain("controller login");
  }
  for (const subject of ["certs", "certs/certs"])
    expect(await ask(subject)).toMatch(/^Key certs.*Next requeue in (1h|59m)/s);
  await expect(ask("pod/app")).rejects.toThrow(
    'no controller here runs passes for "pod"; use one of: certs, configmaps',
  );
  await expect(ask("configmap/app", "-n", "other")).rejects.toThrow("no recent pass of configmap app in other; check");
});

it("answers without a token only to the operator's own loopback", async () => {
  const { name } = await cluster.namespace("why");
  const { address } = await monitor(name, [controller("certs").sync(() => {})]);
  const codeOf = (path: string, options = {}) =>
    new Promise((resolve, reject) => {
      get(`http://${address}${path}`, options, (response) => resolve(response.resume().statusCode)).on("error", reject);
    });
  await expect.poll(() => codeOf("/why?kind=certs")).toBe(200);
  const strangers = [
    { headers: { "x-forwarded-for": "192.0.2.1" } },
    { headers: { host: "page.example.com" } },
    // Only Linux has loopback addresses to spare.
    ...(process.platform === "linux" ? [{ localAddress: "127.0.0.6" }] : []),
  ];
  for (const stranger of strangers) {
    expect([await codeOf("/why?kind=certs", stranger), await codeOf("/metrics", stranger)]).toEqual([403, 200]);
  }
});

it("warns once of a key that loops, also with metrics off, and not of one that others keep changing", async () => {
  const { client } = await cluster.namespace("why");
  const passes = { looping: 0, busy: 0 };
  const stamper = controller("stamper")
    .for(ConfigMap)
    .writes(ConfigMap)
    .reconcile(async (map, ctx) => {
      const count = ++passes[map.metadata.name as keyof typeof passes];
      if (map.metadata.name === "looping" && count < 45)
        await ctx.client.patch(ConfigMap, map, { data: { stamp: `${count}` } });
    });
  const { lines, stop } = await monitor(client.namespace, [stamper], { metricsBindAddress: "0" });
  for (const name of Object.keys(passes)) await client.create(ConfigMap, { metadata: { name } });
  for (let turn = 0; passes.busy < 25; turn++) await client.patch(ConfigMap, "busy", { data: { turn: `${turn}` } });
  await expect.poll(() => passes.looping).toBeGreaterThanOrEqual(45);
  await stop();
  expect(lines.filter(({ level }) => level === "warn")).toMatchObject([
    { controller: "stamper", key: `${client.namespace}/looping`, field: "data.stamp" },
  ]);
});
