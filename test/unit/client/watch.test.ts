import type { ServerResponse } from "node:http";
import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { followWatch } from "../../../src/client/index.js";
import { ConfigMap } from "../../../src/kinds/index.js";
import { FakeClock } from "../../support/fake-clock.js";
import { eventLine, failure, reply, type Script } from "../../support/scripted-server.js";
import { configMap, errorOf, eventually, HurriedClock, scripted, take } from "./support.js";

/** Follows a watch from version 1. Without a script, each watch is accepted and left to the test. */
async function follow(clock: FakeClock, script?: Script, overlap?: number) {
  const streams: ServerResponse[] = [];
  const accept: Script = (_, response) => streams.push(response) && response.flushHeaders();
  const { client, server } = await scripted(script ?? accept, { clock });
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const listener = { event: vi.fn(), connected: vi.fn(), renewed: vi.fn(), failed: vi.fn() };
  const done = followWatch(client.caller, ConfigMap, { resourceVersion: "1", signal: stop.signal, overlap }, listener);
  const connected = (times: number) => eventually(() => expect(listener.connected).toHaveBeenCalledTimes(times));
  const versions = () => server.requests.map(({ query }) => query.get("resourceVersion"));
  return { server, streams, listener, stop, done, connected, versions };
}

test("a silent watch is noticed within 30 s and resumed", async () => {
  const clock = new HurriedClock();
  const { streams, listener, connected, versions } = await follow(clock);
  await connected(1);
  streams[0]?.write(eventLine("ADDED", configMap("a", "5")));
  await eventually(() => expect(listener.event).toHaveBeenCalled());
  clock.advance(29_000);
  await connected(2);
  expect(listener.failed.mock.calls).toMatchObject([[{ message: expect.stringContaining("no answer within") }]]);
  expect(versions()).toEqual(["1", "5"]);
});

test("a healthy quiet watch is left alone, and renewed on its connection from its last bookmark", async () => {
  const clock = new FakeClock();
  const { server, streams, listener, connected, versions } = await follow(clock);
  for (let round = 0; round < 3; round++) {
    await connected(round + 1);
    clock.advance(Number(server.requests[round]?.query.get("timeoutSeconds")) * 1000 + 2000);
    await nextTurn();
    streams[round]?.end(round === 1 ? eventLine("BOOKMARK", { metadata: { resourceVersion: "9" } }) : "");
  }
  await connected(4);
  expect(versions()).toEqual(["1", "1", "9", "9"]);
  expect(new Set(server.requests.map(({ socket }) => socket)).size).toBe(1);
  expect(listener.failed).not.toHaveBeenCalled();
  expect(listener.event).not.toHaveBeenCalled();
});

test("watches that end at once back off, with jitter, in one loop", async () => {
  const clock = new HurriedClock();
  const { listener, stop, done } = await follow(clock, (_, response) => response.end());
  await eventually(() => expect(clock.waits.length).toBeGreaterThan(10));
  stop.abort();
  await done;
  for (const [failures, wait] of clock.waits.entries()) {
    const ceiling = Math.min(5000, 100 * 2 ** failures);
    expect(wait).toBeGreaterThanOrEqual(ceiling / 2);
    expect(wait).toBeLessThanOrEqual(ceiling);
  }
  expect(new Set(clock.waits).size).toBe(clock.waits.length);
  expect(listener.connected.mock.calls.length - clock.waits.length).toBeLessThanOrEqual(1);
  expect(listener.renewed).not.toHaveBeenCalled();
});

test("a throttled watch waits as Retry-After asks, says so each time, and never gives up", async () => {
  const clock = new HurriedClock();
  let refusals = 20;
  const { listener, connected, versions } = await follow(clock, (_, response) =>
    refusals-- > 0 ? reply(response, 429, "Too many requests\n", { "retry-after": "7" }) : response.flushHeaders(),
  );
  await connected(1);
  expect(clock.waits).toEqual(Array(20).fill(7000));
  expect(listener.failed.mock.calls).toMatchObject(Array(20).fill([{ code: 429 }]));
  expect(versions()).toEqual(Array(21).fill("1"));
});

test("an event that comes a byte at a time is intact, and a cut-off one is never delivered", async () => {
  const { streams, listener, connected, versions } = await follow(new HurriedClock());
  await connected(1);
  const object = configMap("a", "2", { text: "é中😀" });
  for (const byte of Buffer.from(eventLine("ADDED", object))) {
    await new Promise((resolve) => streams[0]?.write(Buffer.of(byte), resolve));
  }
  streams[0]?.end(eventLine("ADDED", configMap("b", "3")).trimEnd());
  await connected(2);
  expect(listener.event.mock.calls).toEqual([[{ type: "ADDED", object }]]);
  expect(versions()).toEqual(["1", "2"]);
});

test.for([
  "<html>\n",
  "null\n",
  "{}\n",
  eventLine("ADDED", { metadata: {} }),
  eventLine("RENAMED", configMap("a", "2")),
  eventLine("ERROR", failure(500)),
])("a watch resumes from the same version after the line %j", async (line) => {
  const { streams, listener, connected, versions } = await follow(new HurriedClock());
  await connected(1);
  streams[0]?.write(line);
  await connected(2);
  expect(versions()).toEqual(["1", "1"]);
  expect(listener.failed).toHaveBeenCalledOnce();
});

test.for([
  failure(410),
  failure(403),
  failure(504, "too large", { details: { causes: [{ reason: "ResourceVersionTooLarge" }] } }),
])("a watch ends on an in-stream $code that resuming cannot cure", async (status) => {
  const { done } = await follow(new FakeClock(), (_, response) => response.end(eventLine("ERROR", status)));
  expect(await errorOf(done)).toMatchObject({ verb: "watch", code: status.code });
});

test("an event that the server cannot send ends the watch of one who can list again, and of nobody else", async () => {
  const stumble: Script = (_, response) => response.end(eventLine("ERROR", failure(500)));
  const { done, versions } = await follow(new HurriedClock(), stumble);
  expect(await errorOf(done)).toMatchObject({ code: 500 });
  expect(versions()).toEqual(["1", "1", "1"]);

  const { client, server } = await scripted(
    (request, response) =>
      server.requests.length < 6 ? stumble(request, response) : response.write(eventLine("ADDED", configMap("a", "2"))),
    { clock: new HurriedClock() },
  );
  expect((await client.watch(ConfigMap, { resourceVersion: "1" }).next()).value).toMatchObject({ type: "ADDED" });
});

test('a watch from "0" starts with a list, since the first events would be in no order to resume from', async () => {
  const list = { metadata: { resourceVersion: "9" }, items: [configMap("a", "7"), configMap("b", "3")] };
  const { client, server } = await scripted(({ watch }, response) =>
    watch ? response.write(eventLine("DELETED", configMap("a", "10"))) : reply(response, 200, list),
  );
  const events = await take(client.watch(ConfigMap, { resourceVersion: "0" }), 3);
  expect(events.map(({ type }) => type)).toEqual(["ADDED", "ADDED", "DELETED"]);
  expect(server.requests.map(({ query }) => query.get("resourceVersion"))).toEqual([null, "9"]);
});

test("however a stream is cut and resumed, each event is delivered once and in order", async () => {
  let cuts: number[] = [];
  let lines: string[] = [];
  const { client } = await scripted(
    ({ query, socket }, response) => {
      const rest = Buffer.from(lines.slice(Number(query.get("resourceVersion")) - 1).join(""));
      const cut = cuts.shift();
      if (cut === undefined) response.write(rest);
      else response.write(rest.subarray(0, cut % rest.length), () => (cut % 2 ? socket.destroy() : response.end()));
    },
    { clock: new HurriedClock() },
  );
  const types = fc.array(fc.constantFrom("ADDED", "MODIFIED", "DELETED", "BOOKMARK"), { maxLength: 8 });
  const property = fc.asyncProperty(types, fc.array(fc.nat(500), { maxLength: 3 }), async (some, at) => {
    const events = [...some, "ADDED"].map((type, index) => ({
      type,
      object: configMap("a", `${index + 2}`, { a: "é\n😀" }),
    }));
    [lines, cuts] = [events.map(({ type, object }) => eventLine(type, object)), [...at]];
    const expected = events.filter(({ type }) => type !== "BOOKMARK");
    const watch = client.watch(ConfigMap, { resourceVersion: "1" });
    expect(await take(watch, expected.length)).toEqual(expected);
    await watch.return();
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test("an iterator gives the events before an error, and leaving it closes the watch", async () => {
  const { client, server } = await scripted(({ query }, response) => {
    response.write(eventLine("ADDED", configMap("a", "2")));
    if (query.get("resourceVersion") === "1") response.end(eventLine("ERROR", failure(410)));
  });
  const expiring = client.watch(ConfigMap, { resourceVersion: "1" });
  expect((await expiring.next()).value).toMatchObject({ type: "ADDED" });
  expect(await errorOf(expiring.next())).toMatchObject({ name: "ExpiredError" });

  for await (const _ of client.watch(ConfigMap, { resourceVersion: "2" })) break;
  await eventually(() => expect(server.requests[1]?.socket.destroyed).toBe(true));
});

test("with an overlap, a watch resumes from before its last seconds, and delivers no event twice", async () => {
  const clock = new FakeClock();
  const { streams, listener, connected, versions } = await follow(clock, undefined, 5000);
  const line = (version: string) => eventLine("MODIFIED", configMap("a", version));
  const delivered = () => listener.event.mock.calls.map(([{ object }]) => object.metadata.resourceVersion);
  await connected(1);
  streams[0]?.write(line("2"));
  await eventually(() => expect(delivered()).toEqual(["2"]));
  clock.advance(10_000);
  streams[0]?.end(line("3") + line("4"));
  await connected(2);
  clock.advance(10_000);
  streams[1]?.end(line("3") + eventLine("BOOKMARK", { metadata: { resourceVersion: "3" } }) + line("4") + line("5"));
  await connected(3);
  expect(versions()).toEqual(["1", "2", "4"]);
  expect(delivered()).toEqual(["2", "3", "4", "5"]);
});

test("a watch that stays idle after an outage asks the server's version, and expires if that has gone back", async () => {
  const clock = new HurriedClock();
  const { client, server } = await scripted(
    ({ watch }, response) => {
      if (!watch) return reply(response, 200, { metadata: { resourceVersion: "7" }, items: [] });
      if (server.requests.length === 1) return reply(response, 503, failure(503));
      clock.advance(15_000);
      response.end();
    },
    { clock },
  );
  const error = await errorOf(client.watch(ConfigMap, { resourceVersion: "90" }).next());
  expect(error).toMatchObject({ name: "ExpiredError", message: expect.stringContaining("has gone back") });
  expect(server.requests.map(({ watch }) => watch)).toEqual([true, true, false]);
});
