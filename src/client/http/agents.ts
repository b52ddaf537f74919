import http from "node:http";
import https from "node:https";
import { createSecureContext } from "node:tls";
import type { Endpoint } from "../config/connection.js";
import { systemRoots } from "./trust.js";

const agentOptions: http.AgentOptions = { keepAlive: true, keepAliveMsecs: 15_000, noDelay: true };
const tunnels = new WeakMap<http.ClientRequest, AbortController>();

/** Makes agents that reach the server, directly or through its proxy. A proxy's package is loaded only if needed. */
export async function agentFactory({ server, proxy, tls }: Endpoint): Promise<() => http.Agent> {
  const secure = server.protocol === "https:";
  if (!proxy) return () => new (secure ? https : http).Agent(agentOptions);
  if (proxy.protocol.startsWith("socks")) {
    const { SocksProxyAgent } = await import("socks-proxy-agent");
    // As in kubectl, the proxy resolves the server's name.
    return () => new SocksProxyAgent(proxy.href.replace(/^socks5:/, "socks5h:"), agentOptions);
  }
  // kubectl checks a proxy's certificate against the cluster's authority, or against the system's roots.
  const ca = proxy.protocol === "https:" ? [...(await systemRoots()), ...(tls.ca ? [tls.ca] : [])] : undefined;
  const toProxy = {
    ...agentOptions,
    ...(ca && { secureContext: createSecureContext({ ca, allowPartialTrustChain: true }) }),
  };
  if (!secure) {
    const { HttpProxyAgent } = await import("http-proxy-agent");
    return () => new HttpProxyAgent(proxy, toProxy);
  }
  const { HttpsProxyAgent } = await import("https-proxy-agent");
  return () => {
    const agent = new HttpsProxyAgent(proxy, agentOptions);
    // The package takes a signal for each agent, and we need one for each tunnel.
    agent.connect = (request, options) => {
      const tunnel = new AbortController();
      tunnels.set(request, tunnel);
      const opener = new HttpsProxyAgent(proxy, { ...toProxy, signal: tunnel.signal });
      return opener.connect(request, options).finally(() => tunnels.delete(request));
    };
    return agent;
  };
}

/** Ends a request and its connection. `destroy` alone leaves a socket that still waits for a proxy's answer. */
export function abandon(request: http.ClientRequest): void {
  request.destroy();
  tunnels.get(request)?.abort();
}
