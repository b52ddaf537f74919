import { afterAll, inject, onTestFinished, vi } from "vitest";
import { type Controller, Manager, type ManagerOptions, operator, type Webhook } from "../../../src/index.js";
import { connectCluster } from "../../../src/testing/index.js";
import { capturedLog, get, samplesOf } from "../../unit/monitoring/support.js";

export { get, samplesOf, startServer, why } from "../../unit/monitoring/support.js";

export const { kubeconfig } = inject("controlPlane");
export const cluster = await connectCluster({ kubeconfig });
afterAll(() => cluster.stop());

export const loopback = "127.0.0.1:0";

/** Runs controllers in one namespace, with probes and metrics on free ports, until the test ends. */
export async function monitor(
  namespace: string,
  controllers: Controller[],
  { env = {}, hooks, ...options }: ManagerOptions & { env?: Record<string, string>; hooks?: Webhook[] } = {},
) {
  // No collector of the developer's is to hear of these passes.
  for (const name of Object.keys(process.env)) if (name.startsWith("OTEL_")) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { log, lines } = capturedLog();
  const manager = new Manager(operator({ name: "monitored", controllers, webhooks: hooks }), {
    kubeconfig,
    log,
    namespaces: [namespace],
    gracePeriod: "1s",
    healthProbeBindAddress: loopback,
    metricsBindAddress: loopback,
    ...options,
  });
  const stopping = new AbortController();
  const ended = manager.run({ signal: stopping.signal });
  const stop = () => {
    stopping.abort();
    return ended;
  };
  onTestFinished(() => stop().catch(() => {}));
  while (!manager.addresses.probes) await Promise.race([ended, new Promise((resolve) => setTimeout(resolve, 5))]);
  const { probes, metrics = "" } = manager.addresses;
  const probe = async (path: string) => {
    const { code, body } = await get(`http://${probes}${path}`);
    return `${code} ${body}`.trim();
  };
  const exposition = async () => (await get(`http://${metrics}/metrics`)).body;
  return {
    manager,
    lines,
    stop,
    probe,
    exposition,
    address: metrics,
    scrape: async () => samplesOf(await exposition()),
  };
}
