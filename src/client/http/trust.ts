import { readdir, readFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import tls from "node:tls";

// Where Linux distributions and the BSDs keep their roots: one bundle, and folders of single certificates.
const systemBundles = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/pki/tls/cacert.pem",
  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
  "/etc/ssl/cert.pem",
];
const systemFolders = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

/** Node 22.15 and later can ask macOS and Windows, whose roots are in no file. */
const { getCACertificates } = tls as { getCACertificates?: (store: "default" | "system") => string[] };

/** The roots for a server whose kubeconfig names no authority: the system's, which kubectl uses, and Node's. */
export async function systemRoots(): Promise<string[]> {
  const { SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS } = process.env;
  const folders = SSL_CERT_DIR ? SSL_CERT_DIR.split(delimiter) : systemFolders;
  const singles = (await Promise.all(folders.map(filesIn))).flat();
  const bundles = SSL_CERT_FILE ? [SSL_CERT_FILE] : systemBundles;
  const texts = [...(getCACertificates?.("default") ?? tls.rootCertificates), ...(getCACertificates?.("system") ?? [])];
  // One at a time, since a folder can hold more files than a process may have open.
  for (const path of [...bundles, ...singles, NODE_EXTRA_CA_CERTS]) {
    if (path) texts.push(await readFile(path, "latin1").catch(() => ""));
  }
  // Each by itself, since OpenSSL reads a text no further than its first bad certificate.
  const roots = texts.flatMap(certificatesIn);
  return [...new Map(roots.map((root) => [root.replace(/\s/g, ""), root])).values()];
}

export function certificatesIn(text: string): string[] {
  return text.match(/-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----/gs) ?? [];
}

async function filesIn(folder: string): Promise<string[]> {
  const names = await readdir(folder).catch(() => []);
  return names.map((name) => join(folder, name));
}
