import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { z } from "zod";
import { controller, Manager, type ManagerOptions, operator } from "../../../src/index.js";
import { chooseControllers } from "../../../src/manager/config/controllers.js";
import { resolveSettings } from "../../../src/manager/config/settings.js";
import { configurationFrom, logOptionsFrom, managerOptionsFrom } from "../../../src/manager/index.js";

const directory = mkdtempSync(join(tmpdir(), "trimtab-config-"));
const path = join(directory, "config.yaml");
afterAll(() => rmSync(directory, { recursive: true }));

function configured(file: string | Buffer, flags: Record<string, string> = {}) {
  writeFileSync(path, file);
  return configurationFrom([["--config", path], ...Object.entries(flags)]);
}

// Users have stored files like this one, so it must keep its meaning.
const whole = `apiVersion: config.trimtab.dev/v1
kind: OperatorConfiguration
clientConnection: { kubeconfig: hub.kubeconfig, context: hub, qps: 2.5, burst: 10 }
namespaces: [shop, blog]
controllers: ["*", -certs]
tuning:
  website: { workers: 4, resyncEvery: 10m }
leaderElection:
  leaderElect: yes
  resourceLock: leases
  resourceName: websites
  resourceNamespace: operators
  leaseDuration: 30s
  renewDeadline: 20s
  retryPeriod: 4s
shards: 8
gracefulShutdownTimeout: 1m
health: { healthProbeBindAddress: ":8081" }
metrics: { bindAddress: 0, secure: true, certDir: /certs }
logging: { level: debug, format: json }
settings:
  region: nörd
`;

describe("the config file", () => {
  it.each([
    ["clean", whole],
    ["with a BOM and CRLF", `\ufeff${whole.replaceAll("\n", "\r\n")}`],
    ["between document markers", `---\n${whole}---`],
  ])("is read whole when it is %s", async (_, text) => {
    const configuration = await configured(text);
    expect(logOptionsFrom(configuration)).toEqual({ level: "debug", format: "json" });
    expect(managerOptionsFrom(configuration)).toMatchObject({
      kubeconfig: join(directory, "hub.kubeconfig"),
      context: "hub",
      qps: 2.5,
      burst: 10,
      namespaces: ["shop", "blog"],
      controllers: ["*", "-certs"],
      tuning: { website: { workers: 4, resyncEvery: "10m" } },
      leaderElection: {
        id: "websites",
        namespace: "operators",
        leaseDuration: "30s",
        renewDeadline: "20s",
        retryPeriod: "4s",
      },
      shards: 8,
      gracePeriod: "1m",
      healthProbeBindAddress: ":8081",
      metricsBindAddress: "0",
      metricsSecure: true,
      metricsCertDir: "/certs",
      settings: { region: "nörd" },
    });
  });

  it("may be empty, or have sections that are", async () => {
    const warning = `config file ${path} is empty, so only flags and defaults apply`;
    for (const text of ["", "# nothing\n", "---\n", "{}"]) {
      expect(await configured(text)).toEqual({ values: {}, tuning: {}, warning });
    }
    const sections = "leaderElection:\n  # leaderElect: true\nshards:\ntuning:\nsettings:\n";
    expect(await configured(sections)).toEqual({ values: {}, tuning: {} });
    expect((await configurationFrom([["--config", ""]])).warning).toContain("--config names no file");
  });

  it("loses to flags one value at a time", async () => {
    const flags = {
      "--leader-elect-resource-name": "other",
      "--workers": "website=1,certs=2",
      "--namespaces": "a, b",
      "--metrics-secure": "false",
    };
    expect(managerOptionsFrom(await configured(whole, flags))).toMatchObject({
      leaderElection: { id: "other", namespace: "operators" },
      tuning: { website: { workers: 1, resyncEvery: "10m" }, certs: { workers: 2 } },
      namespaces: ["a", "b"],
      metricsSecure: false,
    });
  });

  it.each([
    ["leaderElecton: {}", 'there is no key leaderElecton; did you mean "leaderElection"?'],
    [
      "leaderElection: { leaseDuraton: 5s }",
      'there is no key leaderElection.leaseDuraton; did you mean "leaseDuration"?',
    ],
    ["leaderElect: true", 'there is no key leaderElect; did you mean "leaderElection.leaderElect"?'],
    ["tuning: { website: { worker: 2 } }", 'there is no key tuning.website.worker; did you mean "workers"?'],
    [
      "leaderElection: { leaseDuration: 15 }",
      'leaderElection.leaseDuration must be a duration such as "15s", but is 15',
    ],
    ["leaderElection: true", "leaderElection must be a map"],
    ["logging: { level: warning }", 'logging.level cannot be "warning"; did you mean "warn"?'],
    ["metrics: { bindAddress: 8080 }", 'metrics.bindAddress must be an address such as ":8080"'],
    ["kind: Deployment", "kind must be OperatorConfiguration"],
    ["- shards", "the top level must be a map"],
  ])("refuses %j", async (text, message) => {
    await expect(configured(text)).rejects.toThrow(`config file ${path}, line 1: ${message}`);
  });

  it.each([
    ["shards: 1\n---\nshards: 2", "line 3: it holds 2 documents"],
    [whole.replace("workers: 4", "workers: many"), "line 7: tuning.website.workers must be"],
    [whole.replace("renewDeadline", "renewDedline"), "line 14: there is no key leaderElection.renewDedline"],
    [whole.replace("region: nörd", "region: 7"), "line 22: settings.region: "],
    [`${whole}  zone: a`, "line 23: there is no key settings.zone"],
  ])("names the line of mistake %#", async (text, message) => {
    const declared = operator({ name: "tuned", settings: z.object({ region: z.string() }) });
    const read = configured(text).then(({ settings }) => resolveSettings(declared, settings));
    await expect(read).rejects.toThrow(`config file ${path}, ${message}`);
  });

  it("reads the same from UTF-16", async () => {
    expect(await configured(Buffer.from(`\ufeff${whole}`, "utf16le"))).toEqual(await configured(whole));
  });

  it("must exist", async () => {
    await expect(configurationFrom([["--config", `${path}.gone`]])).rejects.toThrow(/config file .* does not exist/);
  });
});

describe("flags", () => {
  it("add up the repeats of a list", async () => {
    const given = [
      ["--controllers", "*"],
      ["--controllers", "-a"],
    ] as const;
    expect((await configurationFrom(given)).values).toEqual({ controllers: ["*", "-a"] });
  });

  it.each([
    ["--shards", "many", '--shards must be a whole number, but is "many"'],
    ["--workers", "4", '--workers cannot read "4"; write CONTROLLER=VALUE'],
    ["--resync", "website=10", "--resync for website must be a duration"],
    ["--health-probe-bind-address", "8081", '--health-probe-bind-address cannot be "8081"'],
  ])("refuse %s %s", async (flag, text, message) => {
    await expect(configurationFrom([[flag, text]])).rejects.toThrow(message);
  });

  it("refuse shards without Leases", async () => {
    const configuration = await configured("shards: 2", { "--leader-elect": "false" });
    expect(() => managerOptionsFrom(configuration)).toThrow("--shards needs Leases");
  });
});

describe("a manager's options", () => {
  const declared = operator({
    name: "two",
    controllers: ["website", "certs"].map((name) => controller(name).sync(() => {})),
  });

  it.each([
    [["*"], ["website", "certs"]],
    [["*", "-certs"], ["website"]],
    [["-certs", "*"], ["website"]],
    [["certs"], ["certs"]],
  ])("pick %j", (controllers, names) => {
    expect(chooseControllers(declared, { controllers }).map(({ name }) => name)).toEqual(names);
  });

  it("tune one controller", () => {
    expect(chooseControllers(declared, { tuning: { certs: { workers: 2, resyncEvery: "1m" } } })).toMatchObject([
      { workers: 8, resyncEvery: undefined },
      { workers: 2, resyncEvery: 60_000 },
    ]);
  });

  it.each<[ManagerOptions, string]>([
    [{ controllers: ["-certs"] }, "picks no controller"],
    [{ tuning: { websit: {} } }, 'no controller "websit"; did you mean "website"?'],
    [{ tuning: { website: { workers: 0 } } }, "1 worker or more"],
    [{ leaderElection: { leaseDuration: "10s" } }, "two replicas could lead at once"],
    [{ leaderElection: { retryPeriod: "9s" } }, "could not renew in time"],
    [{ leaderElection: { id: "My Lease" } }, '--leader-election-id cannot be "My Lease"'],
    [{ leaderElect: true } as ManagerOptions, 'no option "leaderElect"'],
    [{ shards: 1.5 }, "--shards must be a whole number"],
  ])("are refused as %j", (options, message) => {
    expect(() => new Manager(declared, options)).toThrow(message);
  });
});

describe("an operator's own settings", () => {
  const settings = z.object({
    region: z.string(),
    limits: z.object({ sites: z.int().default(10) }).prefault({}),
    peers: z.array(z.object({ host: z.string() })).optional(),
    extra: z.looseObject({}).optional(),
  });
  const declared = operator({ name: "tuned", settings });

  it("get their defaults", async () => {
    const given = { region: "north", extra: { anything: 1 } };
    expect((await resolveSettings(declared, given))?.value).toEqual({ ...given, limits: { sites: 10 } });
  });

  it.each([
    [undefined, "settings.region: "],
    [{ region: "north", limits: { sites: "many" } }, "settings.limits.sites: "],
    [{ regoin: "north" }, 'there is no key settings.regoin; did you mean "region"?'],
    [{ region: "north", limits: { site: 1 } }, 'there is no key settings.limits.site; did you mean "sites"?'],
    [{ region: "north", peers: [{ hots: "a" }] }, 'there is no key settings.peers.0.hots; did you mean "host"?'],
  ])("are refused as %j", async (given, message) => {
    await expect(resolveSettings(declared, given)).rejects.toThrow(message);
  });

  it("are refused by an operator that has none", async () => {
    await expect(resolveSettings(operator({ name: "plain" }), { a: 1 })).rejects.toThrow("plain takes no settings");
  });
});
