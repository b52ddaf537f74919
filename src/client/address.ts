import type { Endpoint } from "./config/connection.js";
import type { KubeconfigCluster } from "./config/kubeconfig.js";
import { certificatesIn } from "./http/trust.js";

/** How to reach a server and trust it, in a form that can be handed to another machine. */
export interface ClusterAddress
  extends Pick<
    KubeconfigCluster,
    "certificate-authority-data" | "insecure-skip-tls-verify" | "tls-server-name" | "proxy-url"
  > {
  server: string;
}

export function addressOf({ server, tls, proxyUrl }: Endpoint): ClusterAddress {
  // A CA's file may hold its key too.
  const certificates = tls.ca ? certificatesIn(tls.ca) : undefined;
  return {
    server: server.href.replace(/\/$/, ""),
    ...(certificates && { "certificate-authority-data": btoa(`${certificates.join("\n")}\n`) }),
    ...(!tls.rejectUnauthorized && { "insecure-skip-tls-verify": true }),
    ...(tls.servername && { "tls-server-name": tls.servername }),
    ...(proxyUrl && { "proxy-url": proxyUrl }),
  };
}
