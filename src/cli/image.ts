import type { Command } from "commander";
import { ConfigError, TrimtabError } from "../api/index.js";
import { type HubFlags, withClient } from "./hub.js";

interface ImageFlags extends HubFlags {
  platform?: string;
  out: string;
}

export function addImage(program: Command): void {
  program
    .command("image")
    .description("build and push the Dockerfile's image for a cluster's nodes, and keep its digest for manifests")
    .argument("<image>", "its name and tag, as manifests gets them in --image")
    .option("--platform <list>", "such as linux/amd64; default: those of the cluster's nodes")
    .option("--kubeconfig <path>", "of the cluster that runs the pods; default: KUBECONFIG, or ~/.kube/config")
    .option("--context <name>", "default: the kubeconfig's current context")
    .option("--out <dir>", "the folder of the manifests, where image.lock goes", "deploy")
    .addHelpText("after", "\nExample:\n  trimtab image example.com/shop:1.0 --out deploy")
    .action(buildAndPush);
}

async function buildAndPush(image: string, flags: ImageFlags): Promise<void> {
  if (!/^[^\s@]+$/.test(image)) {
    throw new ConfigError(`cannot push ${JSON.stringify(image)}; give a name and a tag, such as example.com/shop:1.0`);
  }
  if (!flags.out) throw new ConfigError("--out is empty; give a folder, such as deploy");
  const { platformsOf, pushImage } = await import("../deploy/index.js");
  const platform = flags.platform || (await withClient(flags, platformsOf).catch(explainNoPlatform)).join();
  console.log(`Pushed ${await pushImage(image, platform, flags.out)} for ${platform}`);
}

function explainNoPlatform(cause: unknown): never {
  if (!(cause instanceof TrimtabError)) throw cause;
  throw new ConfigError(
    `cannot tell which platform to build for (${cause.message}); ` +
      "name the cluster that runs the pods with --kubeconfig or --context, or give --platform, such as linux/amd64",
    { cause },
  );
}
