import { formatDuration } from "../../api/index.js";
import { systemClock } from "../../runtime/index.js";

const interval = 5000;

/** Says on standard error how far an exploration has come, since one that takes minutes would look like a hang. */
export class Progress {
  /** What is being run. */
  now = "the runs with no fault";
  readonly #timer: NodeJS.Timeout;

  constructor(operator: string) {
    const startedAt = systemClock.monotonic();
    this.#timer = setInterval(() => {
      const spent = formatDuration(systemClock.monotonic() - startedAt);
      process.stderr.write(`Exploring ${operator} for ${spent}: ${this.now}\n`);
    }, interval);
  }

  close(): void {
    clearInterval(this.#timer);
  }
}
