import { expect, it } from "vitest";
import { compatibility } from "../../../src/karmada/index.js";

const kind = (apiVersion, kind) => ({ apiVersion, kind });
const [oldCron, cron] = [kind("batch/v1beta1", "CronJob"), kind("batch/v1", "CronJob")];
const member = (name, kubernetesVersion, ...served) => ({
  metadata: { name },
  status: {
    kubernetesVersion,
    apiEnablements: served.map(({ apiVersion, kind }) => ({ groupVersion: apiVersion, resources: [{ kind }] })),
  },
});
const clusters = [member("old", "v1.23.6", oldCron, cron), member("new", "v1.34.3-eks-1", cron), member("silent")];

it("says for each kind who takes it, and why the others do not", () => {
  const { kinds, warnings } = compatibility({ clusters, kinds: [oldCron, oldCron, kind("example.com/v1", "CronJob")] });
  const silent = { member: "silent", reason: "it has not reported its APIs" };
  expect(kinds).toEqual([
    {
      ...oldCron,
      takenBy: ["old"],
      skipped: [{ member: "new", reason: "removed in 1.25; it has batch/v1, and versions are not converted" }, silent],
    },
    {
      ...kind("example.com/v1", "CronJob"),
      takenBy: [],
      skipped: [{ member: "old", reason: "not served" }, { member: "new", reason: "not served" }, silent],
    },
  ]);
  expect(warnings).toEqual([
    "old is 1.23, outside the supported versions 1.25 to 1.34",
    "silent has not reported its version",
  ]);
});

it("leaves out the policies that lie beside the manifests", () => {
  const kinds = [cron, kind("policy.karmada.io/v1alpha1", "PropagationPolicy")];
  expect(compatibility({ clusters, kinds }).kinds).toMatchObject([cron]);
  const sample = kind("example.karmada.io/v1", "Workload");
  expect(compatibility({ clusters, kinds: [sample] }).kinds).toMatchObject([sample]);
});

it("warns of an upgrade that skips a version or drops an API that this member holds", () => {
  const warningsOf = (target, holder) =>
    compatibility({
      clusters: [member("east", "v1.25.0", cron)],
      bindings: [
        { spec: { resource: kind("autoscaling/v2beta2", "HorizontalPodAutoscaler"), clusters: [{ name: holder }] } },
      ],
      target,
    }).warnings;
  expect(warningsOf("1.25", "east")).toEqual([]);
  expect(warningsOf("v1.26.2", "west")).toEqual([]);
  expect(warningsOf("1.27", "east")).toEqual([
    "east would skip a minor version from 1.25 to 1.27; upgrade to 1.26 first",
    "east would lose autoscaling/v2beta2 HorizontalPodAutoscaler, which is in use and is removed in 1.26",
  ]);
  expect(warningsOf("1.24", "east")).toEqual([
    "the target is 1.24, outside the supported versions 1.25 to 1.34",
    "east is 1.25, so 1.24 would be a downgrade",
  ]);
  expect(() => warningsOf("latest", "east")).toThrow('must be like 1.34, but is "latest"');
});

it("judges a newer member by what it serves, and a newer target by what it may remove", () => {
  const claim = kind("resource.k8s.io/v1beta2", "ResourceClaim");
  const newer = [member("next", "v1.36.1", cron, claim)];
  expect(compatibility({ clusters: newer, kinds: [cron, oldCron] })).toMatchObject({
    kinds: [{ takenBy: ["next"] }, { takenBy: [] }],
    warnings: [],
  });
  expect(compatibility({ clusters: newer, kinds: [cron, claim], target: "1.37" }).warnings).toEqual([
    "next may lose resource.k8s.io/v1beta2 ResourceClaim, which is in use; removals after 1.34 are not known",
  ]);
});
