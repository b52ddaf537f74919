import type { ServerResponse } from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ConfigError, ConnectionError, InvalidError } from "../../../src/api/index.js";
import { Client } from "../../../src/client/index.js";
import { ConfigMap, Lease } from "../../../src/kinds/index.js";
import { FakeClock } from "../../support/fake-clock.js";
import { failure, reply, type Script } from "../../support/scripted-server.js";
import { configMap, errorOf, eventually, HurriedClock, scripted, succeed } from "./support.js";

const never: Script = () => {};
const throttle: Script = (_, response) => reply(response, 429, "Too many requests\n", { "retry-after": "2" });
const cut: Script = ({ socket }) => socket.destroy();
const stored = { metadata: { name: "a", uid: "uid-a", resourceVersion: "1" } };
const fresh = { metadata: { name: "a" } };

/** Follows one script for each request, and the last from then on. */
function inTurn(...scripts: Script[]): Script {
  return (request, response) => (scripts.length > 1 ? scripts.shift() : scripts[0])?.(request, response);
}

describe("retries", () => {
  test("sit out twenty 429s as Retry-After asks, and tell the observers", async () => {
    const clock = new HurriedClock();
    const { client } = await scripted(inTurn(...Array(20).fill(throttle), succeed), { clock });
    const [codes, throttled] = [[] as unknown[], vi.fn()];
    client.caller.session.observers.add({ request: () => (code) => codes.push(code), throttled });
    await client.create(ConfigMap, fresh);
    expect(clock.waits).toEqual(Array(20).fill(2000));
    expect(codes).toEqual([...Array(20).fill(429), 200]);
    expect(throttled).toHaveBeenCalledTimes(20);
  });

  test.for<[string, boolean, (client: Client) => Promise<unknown>]>([
    ["get", true, (client) => client.get(ConfigMap, "a")],
    ["apply", true, (client) => client.apply(ConfigMap, fresh)],
    ["update with a version", true, (client) => client.update(ConfigMap, stored)],
    ["patch with a version", true, (client) => client.patch(ConfigMap, "a", stored)],
    ["delete with a UID", true, (client) => client.delete(ConfigMap, stored)],
    ["dry run", true, (client) => client.create(ConfigMap, fresh, { dryRun: true })],
    ["create", false, (client) => client.create(ConfigMap, fresh)],
    ["update", false, (client) => client.update(ConfigMap, fresh)],
    ["merge patch", false, (client) => client.patch(ConfigMap, stored, { data: {} })],
    ["JSON Patch", false, (client) => client.patch(ConfigMap, stored, [])],
    ["delete", false, (client) => client.delete(ConfigMap, "a")],
    ["deleteCollection", false, (client) => client.deleteCollection(ConfigMap)],
    ["raw POST", false, (client) => client.request("/", { method: "POST" })],
  ])("after a kept-alive connection closes under %s: %s", async ([, replayed, call]) => {
    const { client, server } = await scripted(inTurn(succeed, cut, succeed), { clock: new HurriedClock() });
    await client.get(ConfigMap, "a");
    const error = await call(client).then(
      () => undefined,
      (thrown) => thrown,
    );
    expect(server.requests[1]?.socket).toBe(server.requests[0]?.socket);
    expect(server.requests).toHaveLength(replayed ? 3 : 2);
    expect(error?.outcomeUnknown).toBe(replayed ? undefined : true);
  });

  test("report the lost attempt when a guard refuses its replay", async () => {
    const { client, server } = await scripted(cut, { clock: new HurriedClock() });
    const guard = () => {
      if (server.requests.length > 0) throw new Error("no longer the leader");
    };
    const guarded = new Client(client.caller.with({ guard }));
    expect(await errorOf(guarded.apply(ConfigMap, fresh))).toMatchObject({ outcomeUnknown: true });
    await expect(guarded.apply(ConfigMap, fresh)).rejects.toThrow("no longer the leader");
    expect(server.requests).toHaveLength(1);
  });

  test("leave the outcome of a 500 unknown only for a real write", async () => {
    const { client } = await scripted((_, response) => reply(response, 500, failure(500)));
    const calls = [
      client.create(ConfigMap, fresh),
      client.create(ConfigMap, fresh, { dryRun: true }),
      client.list(ConfigMap),
    ];
    expect((await Promise.all(calls.map(errorOf))).map((error) => error.outcomeUnknown)).toEqual([true, false, false]);
  });

  test("never deliver half a list, or a page that is no JSON", async () => {
    const half: Script = ({ socket }, response) =>
      response.write(`{"items":[${JSON.stringify(configMap("lost"))},`, () => socket.destroy());
    const whole: Script = (_, response) => reply(response, 200, { items: [configMap("a")] });
    const portal: Script = (_, response) => reply(response, 200, "<html>Sign in</html>");
    const { client } = await scripted(inTurn(half, whole, portal), { clock: new HurriedClock() });
    expect((await client.list(ConfigMap)).items).toEqual([configMap("a")]);
    await expect(client.list(ConfigMap)).rejects.toThrow("is not whole JSON");
  });
});

test.for(["{}", "null", "[{}]", '{"items":{}}', JSON.stringify(failure(403))])(
  "%s with 200 is no empty list",
  async (body) => {
    const { client } = await scripted((_, response) => reply(response, 200, body), { clock: new HurriedClock() });
    await expect(client.list(ConfigMap)).rejects.toThrow(/^list ConfigMap.* is no list$/);
  },
);

test("discovery takes Go's null for an empty list, and a server without /api", async () => {
  const group = (groupVersion: string) => ({ versions: [{ groupVersion }] });
  const documents: Record<string, object> = {
    "/apis": { groups: [group("a.io/v1"), group("b.io/v1"), { versions: null }] },
    "/apis/a.io/v1": { resources: null },
    "/apis/b.io/v1": { resources: [{ name: "things", kind: "Thing", namespaced: true, verbs: null }] },
  };
  const { client } = await scripted(({ path }, response) =>
    reply(response, documents[path] ? 200 : 404, documents[path] ?? "none"),
  );
  expect(await client.discover()).toMatchObject({ kinds: [{ kind: "Thing", verbs: [] }], failures: [] });
});

describe("deadlines", () => {
  test("cost one timeout when every pooled connection goes silent", async () => {
    const clock = new HurriedClock();
    const { client, server } = await scripted(succeed, { clock });
    await Promise.all(Array.from({ length: 8 }, () => client.get(ConfigMap, "a")));
    expect(server.sockets.size).toBe(8);
    server.freezeConnections();
    const arrived = new Promise((resolve) => server.server.once("request", resolve));
    const call = client.get(ConfigMap, "a");
    await arrived;
    clock.advance(30_000);
    expect(await call).toEqual(configMap("a"));
    await eventually(() => expect(server.sockets.size).toBe(1));
  });

  test("say that a write is unknown only if it is in flight", async () => {
    const clock = new FakeClock();
    const { client, server } = await scripted(inTurn(never, throttle), { clock });
    const silent = errorOf(client.create(ConfigMap, fresh, { timeout: "1s" }));
    await eventually(() => expect(server.requests).toHaveLength(1));
    clock.advance(1000);
    expect(await silent).toMatchObject({
      outcomeUnknown: true,
      message: "create ConfigMap default/a: no answer within the timeout of 1s",
    });

    client.caller.session.observers.add({ throttled: () => setImmediate(() => clock.advance(1000)) });
    expect(await errorOf(client.create(ConfigMap, fresh, { timeout: "1s" }))).toMatchObject({
      outcomeUnknown: false,
      message: expect.stringContaining("still throttled"),
    });
    expect(clock.pendingTimers).toBe(0);
  });

  test.for([
    ["a list", 59_000, (client) => client.list(ConfigMap)],
    ["a delete of many", 59_000, (client) => client.deleteCollection(ConfigMap)],
    ["a write", 34_000, (client) => client.create(ConfigMap, fresh)],
  ] as const)("give %s as long as the server does", async ([, wait, call]) => {
    const clock = new FakeClock();
    const { client, server } = await scripted(
      async (_, response) => {
        clock.advance(wait);
        for (let turn = 0; turn < 5; turn++) await new Promise(setImmediate);
        reply(response, 200, { ...configMap("a"), items: [] });
      },
      { clock },
    );
    await call(client);
    expect(server.requests).toHaveLength(1);
  });

  test.for<[string, (clock: FakeClock, response: ServerResponse) => void]>([
    ["times out on the server", (_, response) => reply(response, 504, failure(504))],
    ["never begins", (clock) => clock.advance(65_000)],
  ])("turn a list that %s into pages", async ([, stall]) => {
    const clock = new FakeClock();
    const { client, server } = await scripted(
      ({ query }, response) => {
        if (!query.has("limit")) return stall(clock, response);
        const last = query.has("continue");
        reply(response, 200, { metadata: last ? {} : { continue: "next" }, items: [configMap(last ? "b" : "a")] });
      },
      { clock },
    );
    expect((await client.list(ConfigMap)).items).toEqual([configMap("a"), configMap("b")]);
    expect(server.requests.map(({ query }) => query.get("limit"))).toEqual([null, "500", "500"]);
  });

  test("span all the pages of a list", async () => {
    const clock = new FakeClock();
    const slowPage: Script = (_, response) => {
      clock.advance(400);
      reply(response, 200, { items: [], metadata: server.requests.length < 10 ? { continue: "more" } : {} });
    };
    const { client, server } = await scripted(slowPage, { clock });
    await expect(client.list(ConfigMap, { pageSize: 1, timeout: "1s" })).rejects.toThrow("timeout of 1s");
    expect(server.requests).toHaveLength(3);
  });
});

test("a list keeps only what its filter picks", async () => {
  const items = ["a", "b", "c"].map((name) => ({ metadata: { name } }));
  const { client } = await scripted((_, response) => reply(response, 200, { items, metadata: {} }));
  const list = await client.list(ConfigMap, { filter: ({ metadata }) => metadata.name !== "b" });
  expect(list.items.map(({ metadata }) => metadata.name)).toEqual(["a", "c"]);
});

describe("aborts", () => {
  test("end running and queued calls with the signal's reason, and leave nothing behind", async () => {
    const clock = new FakeClock();
    const warned = vi.spyOn(process, "emitWarning");
    onTestFinished(() => warned.mockRestore());
    const { client, server } = await scripted(never, { clock });
    const stop = new AbortController();
    const calls = Array.from({ length: 70 }, () => errorOf(client.get(ConfigMap, "a", { signal: stop.signal })));
    await eventually(() => expect(server.requests).toHaveLength(64));
    stop.abort(new Error("stopped"));
    expect(new Set(await Promise.all(calls))).toEqual(new Set([stop.signal.reason]));
    await expect(client.create(ConfigMap, fresh, { signal: stop.signal })).rejects.toThrow("stopped");
    await eventually(() => expect(server.sockets.size).toBe(0));
    expect(server.requests).toHaveLength(64);
    expect(client.caller.session.lifetime.listeners.size).toBe(0);
    expect(clock.pendingTimers).toBe(0);
    expect(warned).not.toHaveBeenCalled();
  });

  test("fail discovery, and are no failure of a group", async () => {
    const stop = new AbortController();
    const { client } = await scripted(({ path }, response) =>
      path === "/api/v1"
        ? stop.abort(new Error("stopped"))
        : reply(response, 200, path === "/api" ? { versions: ["v1"] } : {}),
    );
    await expect(client.discover({ signal: stop.signal })).rejects.toThrow("stopped");
  });

  test("come to every call on close", async () => {
    const { client, server } = await scripted(never);
    const running = errorOf(client.inNamespace("other").get(ConfigMap, "a"));
    await eventually(() => expect(server.requests).toHaveLength(1));
    client.close();
    expect((await running).message).toBe("the client is closed");
    await expect(client.version()).rejects.toThrow("the client is closed");
  });
});

describe("limits", () => {
  test("let a burst through, and the rest at the given rate", async () => {
    const clock = new HurriedClock();
    const { client } = await scripted(succeed, { clock, qps: 10, burst: 3 });
    await Promise.all(Array.from({ length: 6 }, () => client.get(ConfigMap, "a")));
    expect(clock.waits).toEqual([100, 200, 300]);
    await expect(Client.connect({ qps: 5, burst: 0 })).rejects.toThrow(ConfigError);
  });

  test("never hold up a Lease", async () => {
    const held: ServerResponse[] = [];
    const script: Script = (request, response) =>
      request.path.includes("leases") ? succeed(request, response) : held.push(response);
    const { client } = await scripted(script, { clock: new FakeClock(), qps: 1, burst: 70 });
    const others = Promise.allSettled(Array.from({ length: 80 }, () => client.get(ConfigMap, "a")));
    await eventually(() => expect(held).toHaveLength(64));
    await client.get(Lease, "a");
    await client.update(Lease, stored);
    expect(held).toHaveLength(64);
    client.close();
    await others;
  });
});

describe("bad input", () => {
  test("is refused before anything is sent", async () => {
    const { client, server } = await scripted(succeed);
    for (const name of ["", ".", "..", "a/status", "a%2Fb"]) {
      await expect(client.delete(ConfigMap, name)).rejects.toThrow(InvalidError);
      await expect(client.deleteCollection(ConfigMap, { namespace: name })).rejects.toThrow(InvalidError);
    }
    await expect(client.delete(ConfigMap, undefined as never)).rejects.toThrow("delete needs a name");
    await expect(client.get("ConfigMap" as never, "a")).rejects.toThrow("get needs a kind");
    await expect(client.patch(ConfigMap, "a", [], { type: "merge" })).rejects.toThrow("a patch is");
    await expect(client.deleteCollection(ConfigMap, { labelSelector: { app: "web" } as never })).rejects.toThrow(
      "matchLabels",
    );
    await expect(client.list(ConfigMap, { timeout: 0 })).rejects.toThrow("longer than zero");
    await expect(client.request("version")).rejects.toThrow('starts with "/"');
    expect(server.requests).toEqual([]);
  });

  test("such as an unreachable server gets one line with the cause and the fix", async () => {
    const { client, server } = await scripted(succeed);
    server.refuseConnections();
    const error = await errorOf(client.create(ConfigMap, fresh));
    expect(error).toBeInstanceOf(ConnectionError);
    expect(error.outcomeUnknown).toBe(false);
    expect(error.message).toMatch(
      /^create ConfigMap default\/a: cannot reach https:\S+ \(.*ECONNREFUSED.*\); check that [^\n]+$/,
    );
  });
});
