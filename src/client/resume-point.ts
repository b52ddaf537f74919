import { compareVersions } from "../api/index.js";

/**
 * The version from which a watch resumes: that of its last event, or with an overlap, that of the last one which is so
 * much older than the watch's end. The events after it then come again, and are recognised.
 */
export class ResumePoint {
  version: string;
  /** Of the last event. */
  latest: string;
  /** What has come since `version`, oldest first. */
  readonly #recent = new Map<string, { readonly version: string; readonly at: number }>();

  /** @param overlap In milliseconds. */
  constructor(
    start: string,
    private readonly overlap: number,
  ) {
    this.version = this.latest = start;
  }

  /** Takes an event or a bookmark, and says whether it is new. */
  note(
    type: string,
    { uid, resourceVersion: version }: { uid?: string; resourceVersion: string },
    now: number,
  ): boolean {
    if (this.overlap === 0) {
      this.version = this.latest = version;
      return true;
    }
    const id = `${type} ${uid} ${version}`;
    // A server that lags can send a bookmark from before events that another has sent.
    if (this.#recent.has(id) || (type === "BOOKMARK" && compareVersions(version, this.latest) < 0)) return false;
    this.#recent.set(id, { version, at: now });
    this.latest = version;
    this.advance(now);
    return true;
  }

  /** Call it only when the watch is known to have been alive until now, and is not in the middle of a repeat. */
  advance(now: number): void {
    for (const [id, { version, at }] of this.#recent) {
      if (now - at < this.overlap) return;
      this.#recent.delete(id);
      this.version = version;
    }
  }
}
