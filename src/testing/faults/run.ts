import { formatDuration, messageOf } from "../../api/index.js";
import type { Operator } from "../../manager/index.js";
import { sleep, systemClock } from "../../runtime/index.js";
import { RecentLog } from "../recent-log.js";
import { Expectation } from "./expectation.js";
import { Footprint } from "./footprint.js";
import { Referee } from "./invariants.js";
import type { Journal } from "./journal.js";
import { Life } from "./life.js";
import { PassCounts } from "./pass-counts.js";
import type { Places } from "./places.js";
import { FaultError, indented } from "./report.js";
import type { Scenario } from "./scenario.js";
import { describeChange, type Shape, shapesOf } from "./shapes.js";
import type { Patience, Stillness } from "./stillness.js";
import { type Sabotage, Tap } from "./tap.js";
import { User } from "./user.js";

/** What the runs of one exploration share. */
export interface Stage {
  readonly name: string;
  readonly operator: () => Operator;
  readonly scenario: Scenario;
  /** In milliseconds, for each settling. */
  readonly timeout: number;
  readonly places: Places;
  readonly journal: Journal;
  readonly stillness: Stillness;
  /** Whether a requeue after more than the usual patience does work. Unknown until a run with no fault has shown it. */
  slow?: boolean;
}

const usual: Patience = { operator: 1000, others: 250 };
/** Before a state is called wrong, slower timers get their chance to put it right. */
const utmost: Patience = { operator: 5000, others: 5000 };
const forSlowOperator: Patience = { ...usual, operator: utmost.operator };
const pollInterval = 4;

/** The scenario, played once in a namespace of its own, with one fault or none. */
export class Run {
  readonly tap: Tap;
  /** By step, the state in which it ended. */
  readonly states = new Map<string, Shape[]>();
  readonly #stage: Stage;
  readonly #sabotage: Sabotage | undefined;
  readonly #footprint: Footprint;
  readonly #referee: Referee;
  readonly #log = new RecentLog();
  readonly #passes: PassCounts;
  readonly #user: User;
  #life: Life;

  constructor(stage: Stage, namespace: string, sabotage?: Sabotage) {
    const { places, journal, scenario, stillness } = stage;
    journal.changes = [];
    this.#stage = stage;
    this.#sabotage = sabotage;
    this.#footprint = new Footprint(namespace, places, journal, stillness);
    this.#passes = new PassCounts(() => stillness.stir());
    this.#referee = new Referee(scenario.invariants ?? {}, places.hub, journal, this.#footprint);
    this.#user = new User(places.hub.client, this.#footprint, this.#log);
    this.tap = new Tap(places, this.#footprint, sabotage);
    this.#life = this.#start();
  }

  /** Resolves to whether the fault got its chance. Rejects with a `FaultError` if the operator fails. */
  async play(expectations?: ReadonlyMap<string, Expectation>): Promise<boolean> {
    const steps = Object.entries(this.#stage.scenario.steps);
    await this.#recover();
    for (const [name, step] of steps) {
      this.tap.enter(name);
      this.#passes.reset();
      const thrown = await this.#user.take(step, () => this.#recover());
      // It may need something that the silent watch has kept the operator from doing.
      if (thrown && this.tap.holding) return false;
      if (thrown) throw this.failure(`The step "${name}" threw: ${messageOf(thrown.error)}`, thrown.error);
      // A watch stays silent through the next step too, so that this step's state is stale or never seen.
      if (this.tap.holding && name === this.#sabotage?.fault.step && name !== steps.at(-1)?.[0]) {
        await this.#settle();
        continue;
      }
      await this.#recover();
      if (this.#stage.slow === undefined) await this.#findPace();
      await this.#judge(name, expectations?.get(name));
    }
    return this.tap.struck;
  }

  /** Stops the operator, and removes what the run created. */
  async clear(): Promise<void> {
    this.#user.leave();
    this.#life.end();
    await this.#untilStill();
    await this.#footprint.remove();
    await this.#untilStill();
    await this.#footprint.release();
  }

  failure(problem: string, cause?: unknown): FaultError {
    const fault = this.#sabotage?.fault.name;
    const failure = { operator: this.#stage.name, fault, problem, trace: this.tap.trace, log: this.#log };
    return new FaultError(failure, cause === undefined ? undefined : { cause });
  }

  get #patience(): Patience {
    return this.#stage.slow ? forSlowOperator : usual;
  }

  /** Lets the timers that count as polling fire once. If the state then differs, they were work. */
  async #findPace(): Promise<void> {
    const now = systemClock.monotonic();
    const delays = this.#life.runners.flatMap(({ timers }) => timers.map(({ due }) => due - now));
    const near = delays.filter((delay) => delay <= forSlowOperator.operator);
    if (near.length === 0) return;
    const settled = this.#state();
    await sleep(systemClock, Math.max(...near));
    await this.#recover();
    if (new Expectation(settled, settled).objections(this.#state()).length === 0) return;
    this.#stage.slow = true;
    await this.#recover();
  }

  #state(): Shape[] {
    return shapesOf(this.#footprint.entries, this.#footprint.namespace, this.#stage.scenario.ignore ?? []);
  }

  #start(): Life {
    const { operator, places, scenario, stillness } = this.#stage;
    stillness.stir();
    return new Life(operator(), this.tap, places.hub.client, {
      log: this.#log.logger(),
      namespaces: scenario.allNamespaces ? undefined : [this.#footprint.namespace],
      settings: scenario.settings,
      observers: [this.#passes],
    });
  }

  /** Lets the fault do its worst, ends it, and waits for what follows. */
  async #recover(patience = this.#patience): Promise<void> {
    await this.#settle(patience);
    while (this.#life.ended || this.tap.holding) {
      if (this.#life.ended) this.#life = this.#start();
      this.tap.release();
      this.#stage.stillness.stir();
      await this.#settle(patience);
    }
    this.#stage.stillness.forgetWrites();
  }

  async #settle(patience = this.#patience): Promise<void> {
    const unrest = await this.#untilStill(patience);
    if (unrest) throw this.failure(this.#describeUnrest(unrest));
    const breach = this.#referee.breach();
    if (breach) throw this.failure(breach);
  }

  /** Resolves to what is still going on, if it gives up. */
  async #untilStill(patience = this.#patience): Promise<string | undefined> {
    const { journal, stillness } = this.#stage;
    const deadline = systemClock.monotonic() + this.#stage.timeout;
    for (; ; await sleep(systemClock, pollInterval)) {
      const { failure, ended, ready, runners } = this.#life;
      if (failure ?? journal.failure) throw failure ?? journal.failure;
      const subject = {
        runners,
        isBlindTo: this.tap.isBlindTo.bind(this.tap),
        holds: this.#footprint.holds.bind(this.#footprint),
      };
      const unrest = ended || ready ? await stillness.unrest(subject, patience) : "its caches have not synced";
      if (!unrest) return undefined;
      if (systemClock.monotonic() > deadline || (this.#passes.runaway && !ended)) return unrest;
    }
  }

  #describeUnrest(unrest: string): string {
    const { loop, runaway } = this.#passes;
    const late = `It had not settled after ${formatDuration(this.#stage.timeout)}: ${unrest}.`;
    if (!loop) return late;
    const changes = this.#stage.journal.changes.filter(({ object }) => this.#footprint.holds(object)).slice(-4);
    const hot = `It is in a hot loop: ${loop}. The last changes:\n${indented(changes.map(describeChange))}`;
    return runaway ? hot : `${late}\n${hot}`;
  }

  async #judge(step: string, expectation: Expectation | undefined): Promise<void> {
    const look = (): string[] => {
      const state = this.#state();
      this.states.set(step, state);
      return expectation?.objections(state) ?? [];
    };
    if (look().length === 0) return;
    await this.#recover(utmost);
    const objections = look();
    if (objections.length === 0) return;
    throw this.failure(
      `After the step "${step}", the state is not that of a run with no fault:\n${indented(objections)}`,
    );
  }
}
