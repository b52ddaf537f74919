import { join } from "node:path";
import { isMissingFile, podAccountDirectory, readText } from "../../client/index.js";

/** The namespace of the pod that this process runs in, found as controller-runtime finds it. */
export async function podNamespace(): Promise<string | undefined> {
  try {
    return (await readText(join(podAccountDirectory, "namespace"), "namespace file")).trim() || undefined;
  } catch (error) {
    if (isMissingFile(error)) return undefined;
    throw error;
  }
}
