import { expect, it } from "vitest";
import { controller } from "../../../src/index.js";
import { deferred, relayed, Site, scenario } from "./support.js";

const sites = controller("site").for(Site);
const theirs = "example.com/theirs";
const nothing = () => {};

it("is in place before reconcile, and goes only after a success that asks for no requeue", async () => {
  const { site, run, client, test } = await scenario();
  const calls = [];
  const steps = [(_) => Promise.reject(new Error("not yet")), (ctx) => ctx.requeueAfter(1), nothing];
  const running = await run(
    sites
      .finalize(async (_, ctx) => {
        calls.push(["finalize", (await client.get(Site, "a")).metadata.finalizers]);
        await steps.shift()?.(ctx);
      })
      .reconcile(({ metadata }) => calls.push(["reconcile", metadata.finalizers])),
  );
  await site("a");
  await running.quiet();
  await client.delete(Site, "a");
  await test.waitForGone(Site, "a");
  await running.quiet();
  expect(calls).toEqual(
    ["reconcile", "finalize", "finalize", "finalize"].map((call) => [call, ["test.operators.trimtab.dev/site"]]),
  );
});

it("is not put back when two controllers remove theirs at once", async () => {
  const { site, run, client } = await scenario();
  const relay = await relayed();
  const finalized = [];
  const cleaner = (name: string) =>
    controller(name)
      .for(Site)
      .finalize(() => finalized.push(name))
      .reconcile(nothing);
  await site("a", {}, { finalizers: [theirs] });
  const running = await run([cleaner("one"), cleaner("two")], { kubeconfig: relay.kubeconfig });
  await running.quiet();
  expect((await client.get(Site, "a")).metadata.finalizers).toHaveLength(3);
  const held = relay.holdRequests(/^PATCH /);
  await client.delete(Site, "a");
  await expect.poll(() => held.requests).toHaveLength(2);
  held.release();
  await running.quiet();
  expect((await client.get(Site, "a")).metadata.finalizers).toEqual([theirs]);
  expect(finalized.sort()).toEqual(["one", "two"]);
  expect(running.errorsOf("a")).toEqual([]);
});

it("follows `when`: added to what it picks, and run and removed when it no longer does", async () => {
  const { site, run, client } = await scenario();
  const finalized = [];
  const options = { name: "example.com/bucket", when: ({ spec }) => spec.text === "bucket" };
  const running = await run(sites.finalize(({ spec }) => finalized.push(spec.text), options).reconcile(nothing));
  const finalizers = [];
  for (const text of ["none", "bucket", "dropped"]) {
    await site("a", { text });
    await running.quiet();
    finalizers.push((await client.get(Site, "a")).metadata.finalizers);
  }
  expect(finalizers).toEqual([undefined, ["example.com/bucket"], undefined]);
  expect(finalized).toEqual(["dropped"]);
  expect(running.passes).toHaveLength(3);
});

it("runs several in order, and does not repeat one that is done while a later one fails", async () => {
  const { site, run, client, test } = await scenario();
  const calls = [];
  const running = await run(
    sites
      .finalize(() => calls.push("first"))
      .finalize(() => calls.push("second") < 3 && Promise.reject(new Error("not yet")), { name: "example.com/second" })
      .reconcile(nothing),
  );
  await site("a");
  await running.quiet();
  await client.delete(Site, "a");
  await test.waitForGone(Site, "a");
  expect(calls).toEqual(["first", "second", "second"]);
});

it.each([false, true])(
  "reconciles a terminating object if reconcileTerminating is %s",
  async (reconcileTerminating) => {
    const { site, run, client } = await scenario();
    await site("a", {}, { finalizers: [theirs] });
    await client.delete(Site, "a");
    const calls = [];
    const running = await run(
      controller("site")
        .for(Site, { reconcileTerminating })
        .finalize(() => calls.push("finalize"))
        .reconcile(() => calls.push("reconcile")),
    );
    await running.quiet();
    expect(running.passes).toHaveLength(1);
    expect(calls).toEqual(reconcileTerminating ? ["reconcile"] : []);
    expect(await running.writes()).toEqual([]);
  },
);

it("lets an object go that has lost the label which selects it, also across a restart", async () => {
  const { site, run, client, test } = await scenario();
  const calls = [];
  const selecting = controller("site")
    .for(Site, { labelSelector: "ours", reconcileTerminating: true })
    .finalize(({ spec }) => calls.push(`finalize ${spec.text}`))
    .reconcile(({ metadata }) => metadata.deletionTimestamp && calls.push("reconcile"));
  for (const name of ["now", "later"]) await site(name, { text: name }, { labels: { ours: "yes" } });
  const first = await run(selecting);
  await first.quiet();
  for (const name of ["now", "later"]) await client.patch(Site, name, { metadata: { labels: null } });
  await first.quiet();
  await client.delete(Site, "now");
  await test.waitForGone(Site, "now");
  await first.stop();
  await client.delete(Site, "later");
  await run(selecting);
  await test.waitForGone(Site, "later");
  expect(calls).toEqual(["finalize now", "finalize later"]);
});

it("runs for an object that the server deletes in spite of it, just as it is added", async () => {
  const { site, run, client } = await scenario();
  const [made, deletes] = [new Set(), new Map()];
  // The server loses about one in three of these races.
  const when = ({ metadata }) => {
    // Only one delete each: a second would make the object terminate, and its going would then look like a release by hand.
    if (!deletes.has(metadata.name)) deletes.set(metadata.name, client.delete(Site, metadata.name));
    return true;
  };
  const running = await run(
    sites
      .finalize(({ metadata }) => made.delete(metadata.name), { when })
      .reconcile(({ metadata }) => made.add(metadata.name)),
  );
  for (let race = 0; race < 30; race++) await site(`s${race}`);
  await expect.poll(async () => (await client.list(Site)).items).toEqual([]);
  await running.quiet();
  await Promise.all(deletes.values());
  await expect.poll(() => [...made]).toEqual([]);
});

it("does not reconcile an object that went while its finalizer was on the way", async () => {
  const { site, run, client } = await scenario();
  const relay = await relayed();
  const held = relay.holdRequests(/^PATCH /);
  const seen = [];
  await site("a", { text: "old" });
  const running = await run(
    sites.finalize(nothing, { when: ({ spec }) => spec.text === "old" }).reconcile(({ spec }) => seen.push(spec.text)),
    { kubeconfig: relay.kubeconfig },
  );
  await expect.poll(() => held.requests).toHaveLength(1);
  await client.delete(Site, "a");
  const namesake = await site("a", { text: "new" });
  // After the pass, the delete and the add could each get one of their own.
  await expect.poll(running.heard).toBe(true);
  held.release();
  await running.quiet();
  expect(seen).toEqual(["new"]);
  expect(await client.get(Site, "a")).toEqual(namesake);
});

it("stays on a namesake that took the object's place while its removal was on the way", async () => {
  const { site, run, client } = await scenario();
  const relay = await relayed();
  const ours = { finalizers: ["test.operators.trimtab.dev/site"] };
  const finalized = [];
  await site("a", { text: "old" }, ours);
  const running = await run(sites.finalize(({ spec }) => finalized.push(spec.text)).reconcile(nothing), {
    kubeconfig: relay.kubeconfig,
  });
  const held = relay.holdRequests(/^PATCH /);
  await client.delete(Site, "a");
  await expect.poll(() => held.requests).toHaveLength(1);
  await client.patch(Site, "a", { metadata: { finalizers: null } });
  const namesake = await site("a", { text: "new" }, ours);
  held.release();
  await running.quiet();
  expect(finalized).toEqual(["old"]);
  expect(await client.get(Site, "a")).toEqual(namesake);
});

it("reconciles a spec that admission changed along with the finalizer", async () => {
  const { site, run } = await scenario();
  const relay = await relayed();
  const mutate = async ({ request, forward }) => {
    request.body = JSON.stringify({ ...JSON.parse(request.body), spec: { text: "defaulted" } });
    request.headers["content-length"] = String(request.body.length);
    (await forward())();
  };
  relay.intercept(/^PATCH /, mutate, { times: 1 });
  const seen = deferred<string>();
  await site("a");
  await run(
    sites.finalize(nothing).reconcile(({ spec }) => seen.resolve(spec.text)),
    { kubeconfig: relay.kubeconfig },
  );
  expect(await seen.promise).toBe("defaulted");
});
