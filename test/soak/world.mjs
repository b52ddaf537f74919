import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Client } from "trimtab";
import { joinCluster } from "trimtab/fleet";
import { PropagationPolicy } from "trimtab/karmada";
import { Namespace } from "trimtab/kinds";
import { installCrds, startLocalCluster } from "../../dist/local/index.js";
import { crdsOf } from "../../dist/manager/index.js";
import { createLogger } from "../../dist/runtime/index.js";
import { startLink } from "./link.mjs";
import soakOperator, { catalogNamespace, namespace } from "./operator.mjs";
import { Subject } from "./subject.mjs";

const entry = fileURLToPath(new URL("operator.mjs", import.meta.url));
const monitored = ["--metrics-bind-address=127.0.0.1:0", "--health-probe-bind-address=127.0.0.1:0"];
export const shards = 6;
/** Above the default, so that a busy machine deposes nobody. The elder must outlive every partition. */
export const leaseSeconds = { elder: 65, mortal: 25 };

/** A hub, two members, the fleet, three replicas and a second operator. Each process reaches each server over a link of its own. */
export async function startWorld({ logs, fail, signal, defer }) {
  async function linkTo(plane, name) {
    const link = await startLink(plane, join(plane.dir, `${name}-link.kubeconfig`));
    defer(() => link.close());
    return link;
  }
  async function startCluster(name) {
    const hub = name === "hub";
    const { plane, stop } = await startLocalCluster({ name, nodes: hub ? 0 : 1, signal }, { log: createLogger(), hub });
    defer(stop);
    plane.exited.then(fail);
    const client = await Client.connect({ kubeconfig: plane.kubeconfig });
    defer(() => client.close());
    return { name, plane, client };
  }
  async function startSubject(name, args) {
    const link = await linkTo(hub.plane, name);
    const subject = new Subject({ name, args: [...args, ...monitored], log: join(logs, `${name}.log`), link, fail });
    defer(() => subject.end("SIGKILL"));
    return subject;
  }
  async function startMember(name) {
    const cluster = await startCluster(name);
    const link = await linkTo(cluster.plane, name);
    const member = await Client.connect({ kubeconfig: link.kubeconfig });
    await joinCluster({ name, hub: hub.client, member, tokenWait: "30s", signal }).finally(() => member.close());
    return { ...cluster, link };
  }

  const hub = await startCluster("hub");
  await installCrds(hub.client, await crdsOf(soakOperator));
  const fleet = await startSubject("fleet", ["fleet", "run"]);
  while (!(await readFile(fleet.log, "utf8")).includes("the fleet is ready")) await delay(100, undefined, { signal });
  const members = [await startMember("member1"), await startMember("member2")];

  for (const name of [namespace, catalogNamespace]) await hub.client.create(Namespace, { metadata: { name } });
  for (const [name, spec] of Object.entries(policies(members))) {
    await hub.client.create(PropagationPolicy, { metadata: { name, namespace }, spec });
  }
  const startReplica = (name, seconds) =>
    startSubject(name, [
      ...["run", entry, "--leader-elect", `--shards=${shards}`],
      ...[`--leader-elect-lease-duration=${seconds}s`, `--leader-elect-renew-deadline=${seconds - 5}s`],
    ]);
  const elder = await startReplica("elder", leaseSeconds.elder);
  const mortals = await Promise.all(["mortal1", "mortal2"].map((name) => startReplica(name, leaseSeconds.mortal)));
  await startSubject("neighbour", ["run", fileURLToPath(new URL("neighbour.mjs", import.meta.url))]);
  return { hub, members, fleet, elder, mortals };
}

function policies(members) {
  const staticWeightList = members.map(({ name }) => ({ targetCluster: { clusterNames: [name] }, weight: 1 }));
  const replicaScheduling = {
    replicaSchedulingType: "Divided",
    replicaDivisionPreference: "Weighted",
    weightPreference: { staticWeightList },
  };
  return {
    duplicated: {
      resourceSelectors: [{ apiVersion: "v1", kind: "ConfigMap", labelSelector: { matchLabels: { page: "0" } } }],
      placement: {},
    },
    divided: { resourceSelectors: [{ apiVersion: "apps/v1", kind: "Deployment" }], placement: { replicaScheduling } },
  };
}
