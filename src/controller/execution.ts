import {
  findCondition,
  isTerminal,
  type KubeObject,
  type StandardStatus,
  splitKey,
  TerminalError,
  TrimtabError,
} from "../api/index.js";
import type { View } from "../cache/index.js";
import { abortable, type Cause } from "../runtime/index.js";
import { Children } from "./children.js";
import { collectAbandoned, collectChildren, finalizerFor } from "./collection.js";
import type { Controller, Finalizer } from "./declaration.js";
import { attempt, type Failure } from "./failure.js";
import { failureTypeOf, stageFailure } from "./failure-report.js";
import { Operations } from "./operations.js";
import type { Pass } from "./pass.js";
import { PassContext } from "./pass-context.js";
import { warnOfIgnoredResult } from "./slips.js";
import { StagedStatus } from "./status.js";
import { Subject } from "./subject.js";

/** The steps of one pass: finalizers, the user's functions, then status. */
export class Execution {
  /** Whether the key is finished with: its object is gone, or the handler said so. */
  forgotten = false;
  /** Whether the failure has an Event of its own. */
  announced = false;
  readonly #pass: Pass;
  readonly #controller: Controller;
  readonly #causes: () => readonly Cause[];
  readonly #operations = new Operations();
  readonly #userCode: Promise<unknown>[] = [];
  /** Finalizers whose work is done. They go last, since the object may go with them. */
  readonly #finished: string[] = [];
  readonly #children = new Map<string, Children>();
  /** The finalizers that marked children need, and the write that adds them. */
  readonly #holds = new Set<string>();
  #holding: Promise<void> | undefined;
  #confirming: Promise<void> | undefined;
  #stray = false;
  #subject: Subject | undefined;
  #status: StagedStatus | undefined;
  #context: PassContext | undefined;

  constructor(pass: Pass, causes: () => readonly Cause[]) {
    this.#pass = pass;
    this.#controller = pass.workshop.controller;
    this.#causes = causes;
  }

  /** Resolves when the user's code has returned too, which can be long after a timeout. */
  get settled(): Promise<unknown> {
    return Promise.allSettled(this.#userCode);
  }

  /** Never rejects, and returns promptly once the pass's signal aborts. The failure quotes no Secret of the pass. */
  async run(): Promise<Failure | undefined> {
    const failure = await this.#runSteps();
    return failure && { error: this.#pass.secrets.hideInError(failure.error) };
  }

  async #runSteps(): Promise<Failure | undefined> {
    const early = await attempt(() => this.#act());
    const failure = early && (await this.#report(early));
    const retried = failure !== undefined && !isTerminal(failure.error);
    const late = await attempt(() => this.#record(failure));
    if (!late) return failure;
    if (this.#pass.lifetime.aborted) return retried ? failure : late;
    if (!failure) return this.#report(late);
    // A lost write needs a retry even if the pass does not. The error that does not count is still worth a line.
    this.#pass.log.warn("the pass failed, and its status was not written", { error: (retried ? late : failure).error });
    return retried ? failure : late;
  }

  async #act(): Promise<void> {
    const pass = this.#pass;
    await pass.resolveDoubts();
    const view = pass.workshop.reach.origin.primary;
    if (!view) return this.#call((ctx) => this.#controller.handle(undefined, ctx));
    const object = await this.#findObject(view);
    if (!object) {
      await collectAbandoned(pass, view.kind);
      this.forgotten = true;
      const { onAbsent } = this.#controller;
      return onAbsent && this.#call(onAbsent);
    }
    if (object.metadata.deletionTimestamp) pass.memory.heldFor = undefined;
    pass.object = object;
    pass.secrets.note(view.kind, object);
    const subject = new Subject(pass.origin, view, object);
    this.#subject = subject;
    const observes = view.kind.definition && this.#controller.observesGeneration;
    this.#status = new StagedStatus(view.kind, observes ? object.metadata.generation : undefined);
    if (object.metadata.deletionTimestamp) return this.#terminate(view, subject, object);
    this.#validate(view, object);
    const current = await this.#addFinalizers(subject, object);
    if (!current) return;
    await this.#finalize(subject, current, ({ when }) => when !== undefined && !when(current));
    await this.#call((ctx) => this.#controller.handle(current, ctx));
  }

  async #findObject(view: View): Promise<KubeObject | undefined> {
    const { namespace, name } = splitKey(this.#pass.key);
    const cached = view.get(namespace, name);
    const stray = cached ? undefined : this.#pass.origin.sources.strays?.get(namespace, name);
    if (!stray) return cached;
    const whole = await this.#pass.origin.refresh(view.kind, namespace, name, stray);
    this.#stray = whole !== undefined && !view.scope.selects(whole);
    return whole?.metadata.uid === stray.metadata.uid ? view.project(whole) : undefined;
  }

  #validate(view: View, object: KubeObject): void {
    const problems = problemsOf(view, object);
    if (problems.length === 0) return;
    const message = `the stored object breaks its schema: ${problems.join("; ")}`;
    this.#pass.workshop.events.recorderFor(object).warning("InvalidSpec", message);
    this.announced = true;
    throw new TerminalError(message);
  }

  /** Gives the object to go on with; nothing if someone changed it meanwhile, since that brings on another pass. */
  async #addFinalizers(subject: Subject, object: KubeObject): Promise<KubeObject | undefined> {
    const wanted = this.#controller.finalizers.filter(({ when }) => !when || when(object)).map(({ name }) => name);
    if (wanted.every((name) => subject.has(name))) return object;
    await subject.addFinalizers(wanted);
    const { current } = subject;
    if (!current || current.metadata.deletionTimestamp || current.metadata.generation !== object.metadata.generation) {
      return undefined;
    }
    this.#pass.object = current;
    return current;
  }

  /** Runs, in order, the finalizers that are due, until one asks for more time. */
  async #finalize(subject: Subject, object: KubeObject, isDue: (finalizer: Finalizer) => boolean): Promise<void> {
    for (const finalizer of this.#controller.finalizers) {
      if (!subject.has(finalizer.name) || !isDue(finalizer)) continue;
      await this.#call((ctx) => finalizer.run(object, ctx));
      if (this.#pass.requeueDelay !== undefined) return;
      this.#finished.push(finalizer.name);
    }
  }

  async #terminate(view: View, subject: Subject, object: KubeObject): Promise<void> {
    const { finalizers, reconcileTerminating, handle } = this.#controller;
    await this.#finalize(subject, object, () => true);
    // An object that has left the scope or breaks its schema is here only to be let go.
    if (reconcileTerminating && !this.#stray && problemsOf(view, object).length === 0) {
      await this.#call((ctx) => handle(object, ctx));
    }
    if (finalizers.every(({ name }) => !subject.has(name) || this.#finished.includes(name))) {
      await collectChildren(this.#pass, subject, (name) => this.#finished.push(name));
    }
  }

  async #record(failure: Failure | undefined): Promise<void> {
    await this.#pass.idle();
    try {
      await this.#writeStatus(failure);
    } finally {
      // Also if status was refused: an object that breaks its schema must stay deletable.
      if (this.#finished.length > 0) await this.#subject?.removeFinalizers(this.#finished);
    }
  }

  /** A failure that is retried, or that has no status to go with, is shown after the pass. */
  async #writeStatus(failure: Failure | undefined): Promise<void> {
    const [status, subject, object] = [this.#status, this.#subject, this.#subject?.current];
    if (!status || !subject || !object) return;
    const terminal = failure !== undefined && isTerminal(failure.error);
    if (terminal && !status.empty) stageFailure(this.#pass, status, object, failure);
    const type = failure ? undefined : failureTypeOf(this.#pass.workshop);
    const recovered = type !== undefined && findCondition(object as { status?: StandardStatus }, type) !== undefined;
    if (recovered) status.withdraw(type);
    if (recovered || !status.empty) await subject.writeStatus(status, !failure || terminal);
  }

  async #report(failure: Failure): Promise<Failure> {
    const { onError, primary } = this.#controller;
    // Until the pass has found its object, there is no context to give.
    if (!onError || (primary && !this.#subject)) return failure;
    const replacement = await attempt(() => this.#call((ctx) => onError(failure.error, ctx)));
    return this.#pass.lifetime.aborted ? failure : (replacement ?? failure);
  }

  /** Calls the user's code, and sees out the applies that it left running. */
  async #call(code: (ctx: PassContext) => unknown): Promise<void> {
    this.#context ??= this.#newContext();
    const running = (async (ctx) => code(ctx))(this.#context);
    this.#userCode.push(running);
    const failure = await attempt(async () =>
      warnOfIgnoredResult(this.#pass, await abortable(running, this.#pass.lifetime)),
    );
    const unheard = await this.#operations.finish();
    const first = failure ?? unheard;
    if (first) throw first.error;
  }

  #newContext(): PassContext {
    return new PassContext(this.#pass, {
      childrenIn: (cluster) => this.#childrenIn(cluster),
      status: this.#status,
      causes: this.#causes,
      operations: this.#operations,
      forget: () => {
        this.forgotten = true;
      },
    });
  }

  #childrenIn(named: string | undefined): Children {
    const [visit, subject] = [this.#pass.at(named), this.#subject];
    const { cluster } = visit;
    const parent = subject && {
      hold: () => this.#holdOwner(subject, cluster),
      confirm: () => this.#confirmOwner(subject),
    };
    const children = this.#children.get(cluster) ?? new Children(visit, parent);
    this.#children.set(cluster, children);
    return children;
  }

  /** Word that a child has gone can outrun word that its owner has. Each new child would then be collected in turn. */
  async #confirmOwner(subject: Subject): Promise<void> {
    if (!this.#causes().some(({ type }) => type === "deleted")) return;
    this.#confirming ??= subject.refresh();
    await this.#confirming;
    const { current } = subject;
    if (current && (!current.metadata.deletionTimestamp || this.#pass.object?.metadata.deletionTimestamp)) return;
    throw new TrimtabError("the owner has been deleted, so its child is not made again");
  }

  /** One write at a time, since each names the version that it follows. Applies that start together share one. */
  async #holdOwner(subject: Subject, cluster: string): Promise<void> {
    const finalizer = finalizerFor(this.#pass, cluster);
    const isNew = !subject.has(finalizer);
    if (!this.#holds.has(finalizer)) {
      this.#holds.add(finalizer);
      this.#holding = Promise.resolve(this.#holding).then(() => subject.addFinalizers([...this.#holds]));
    }
    await this.#holding;
    if (subject.has(finalizer)) {
      const { memory } = this.#pass;
      if (isNew) memory.heldFor = new Set(memory.heldFor).add(cluster);
      return;
    }
    const where = cluster === this.#pass.origin.cluster ? "outside its namespace" : `in ${cluster}`;
    throw new TrimtabError(`the owner is being deleted, so a child ${where} would be left behind`);
  }
}

/** Part of an object cannot be checked against the schema of the whole. */
function problemsOf({ kind, scope }: View, object: KubeObject): readonly string[] {
  return scope.select ? [] : (kind.definition?.validate(object) ?? []);
}
