import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const run = promisify(execFile);
const repository = fileURLToPath(new URL("../..", import.meta.url));

/** The commit that wrote each format version of what users have stored. */
const releases = { 1: "52a8348" };

/**
 * The folder of a released package, built from this repository's history with the dependencies that it locked.
 * A program inside that folder imports it as "trimtab", and its command is `dist/cli/main.js`.
 */
export async function releasedPackage(format: keyof typeof releases = 1): Promise<string> {
  const cache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "trimtab-tests");
  const folder = join(cache, releases[format]);
  if (existsSync(folder)) return folder;
  await mkdir(cache, { recursive: true });
  const draft = await mkdtemp(`${folder}-`);
  try {
    await run("git", ["archive", "--output", join(draft, "source.tar"), releases[format]], { cwd: repository });
    await run("tar", ["-xf", "source.tar"], { cwd: draft });
    await run("npm", ["ci", "--include=dev", "--no-audit", "--no-fund"], { cwd: draft });
    await rename(draft, folder);
  } catch (error) {
    // Another test may have built it meanwhile.
    if (!existsSync(folder)) throw error;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  return folder;
}
