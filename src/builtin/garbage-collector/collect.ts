import { tryEach } from "../shared/batches.js";
import { blocks, holdsBack, nextStep, standingOf, waitersFor } from "./decide.js";
import { type CollectorContext, type Entry, Graph } from "./graph.js";
import { type Deletions, Owners } from "./owners.js";
import { holdOn, type Item, type Owner, ownerKey, ownersOf } from "./references.js";
import { releaseKey } from "./release.js";
import { onLatest, orphan, setReferences, unblock } from "./writes.js";

/** For an owner of which no watch may ever tell: one whose kind is ignored, broken or not served. */
const recheck = "30s";

/** One pass over the dependents of one owner. */
export class Collection {
  readonly #graph: Graph;
  readonly #owners: Owners;
  #waits = false;

  constructor(
    private readonly ctx: CollectorContext,
    private readonly owner: Owner,
    deletions: Deletions,
  ) {
    this.#graph = new Graph(ctx.dynamic);
    this.#owners = new Owners(ctx, this.#graph, deletions);
  }

  async run(): Promise<void> {
    await this.#tendDependents();
    // Last, since it would also put off the retry of a write that fails.
    if (this.#waits) this.ctx.requeueAfter(recheck);
  }

  async #tendDependents(): Promise<void> {
    const { ctx, owner } = this;
    // The cache is trusted to say that an owner is there, since its deletion will wake us. It is not for the opposite.
    const cached = this.#graph.find(owner);
    const believed = standingOf(owner, cached);
    if (believed === "present") return;
    const dependents = this.#graph.search("owner", owner.uid);
    const held = believed === "gone" ? undefined : cached;
    if (held) await this.#tendHold(held, dependents);
    const pending = dependents.filter(({ item }) => believed === "orphan" || !item.metadata.deletionTimestamp);
    if (pending.length === 0) return;

    const standing = await this.#owners.standingOf(owner);
    if (standing === "unknown") return ctx.requeueAfter(recheck);
    if (standing === "present") return ctx.requeueAfter(this.#isListing() ? "1s" : recheck);
    const misplaced = standing === "invalid" || (standing === "gone" && this.#graph.livesElsewhere(owner));
    if (misplaced) this.#reportInvalid(pending);
    await tryEach(pending, (dependent) =>
      standing === "orphan" ? orphan(ctx.dynamic.client, dependent, owner.uid) : this.#collect(dependent),
    );
  }

  #collect(dependent: Entry): Promise<void> {
    const { client } = this.ctx.dynamic;
    return onLatest(client, dependent, async ({ kind, item }) => {
      const { uid, resourceVersion, deletionTimestamp } = item.metadata;
      if (deletionTimestamp) return;
      const standings = await Promise.all(ownersOf(item).map((owner) => this.#owners.standingOf(owner)));
      const hasDependents = standings.includes("foregroundDeletion") && this.#graph.search("owner", uid).length > 0;
      const step = nextStep(item, { standings, hasDependents });
      if (step.action === "wait") this.#waits = true;
      if (step.action === "refer") await setReferences(client, { kind, item }, step.references);
      if (step.action === "delete") {
        await client.delete(kind, item, { propagationPolicy: step.policy, preconditions: { uid, resourceVersion } });
      }
    });
  }

  async #tendHold(held: Item, dependents: readonly Entry[]): Promise<void> {
    if (!dependents.some(({ item }) => holdsBack(item, held))) return this.ctx.queue.add(releaseKey(held));
    // A dependent that misnames its owner wakes another key when it goes.
    this.#waits = true;
    if (holdOn(held) === "foregroundDeletion") await this.#breakCycles(held, dependents);
  }

  async #breakCycles(held: Item, dependents: readonly Entry[]): Promise<void> {
    const { uid } = this.owner;
    const waiters = waitersFor(held, (owner) => this.#graph.find(owner));
    const willWait = (item: Item): boolean => !item.metadata.deletionTimestamp || holdOn(item) === "foregroundDeletion";
    const circular = dependents.filter(
      ({ item }) => waiters.has(item.metadata.uid) && blocks(item, uid) && willWait(item),
    );
    await tryEach(circular, (dependent) => unblock(this.ctx.dynamic.client, dependent, uid));
  }

  /** An owner that goes before the first list of its kind is never announced. */
  #isListing(): boolean {
    const kind = this.#graph.kindOf(this.owner);
    return kind !== undefined && !this.ctx.dynamic.synced(kind);
  }

  #reportInvalid(dependents: readonly Entry[]): void {
    const { apiVersion, kind, namespace, name, uid } = this.owner;
    const reference = `[${apiVersion}/${kind}, namespace: ${namespace}, name: ${name}, uid: ${uid}]`;
    const message = `ownerRef ${reference} does not exist in namespace "${namespace}"`;
    for (const { item } of dependents) {
      if (ownersOf(item).map(ownerKey).includes(ownerKey(this.owner))) {
        this.ctx.recorder.warning("OwnerRefInvalidNamespace", message, item);
      }
    }
  }
}
