import { kubeconfigKey } from "../../karmada/index.js";
import type { Container, EnvVar, PodSpec } from "../../kinds/index.js";
import { nameWith } from "./objects.js";
import type { Plan } from "./plan.js";

const mountPath = "/karmadaconfig";
export const hubKubeconfigFlag = `--kubeconfig=${mountPath}/${kubeconfigKey}`;

/** There is no CPU limit, since throttling can cost the leader its Lease. */
export const resources = { requests: { cpu: "50m", memory: "128Mi" }, limits: { memory: "512Mi" } };

/** By itself V8 stops its heap at half of a container's limit. The kubelet fills this in, so it follows an overlay's limit too. */
export const heapEnv: readonly EnvVar[] = [
  { name: "MEMORY_LIMIT_MIB", valueFrom: { resourceFieldRef: { resource: "limits.memory", divisor: "1Mi" } } },
  { name: "NODE_OPTIONS", value: "--max-old-space-size=$(MEMORY_LIMIT_MIB)" },
];

export function kubeconfigSecretOf({ operator }: Plan): string {
  return nameWith(operator.name, "kubeconfig");
}

/** A pod that runs the operator's image under the restricted profile. The image names the user and the command. */
export function podOf(plan: Plan, { name, args = [], ...container }: Container): PodSpec {
  const { image, karmada } = plan;
  return {
    securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
    containers: [
      {
        name,
        image,
        // The kubelet would take `$(NAME)` for a variable, and `$$` for `$`.
        args: args.map((arg) => arg.replaceAll("$", "$$$$")),
        ...container,
        resources,
        securityContext: {
          allowPrivilegeEscalation: false,
          readOnlyRootFilesystem: true,
          capabilities: { drop: ["ALL"] },
        },
        terminationMessagePolicy: "FallbackToLogsOnError",
        // Not by subPath, under which a renewed token would never show.
        ...(karmada && { volumeMounts: [{ name: "karmada-config", mountPath, readOnly: true }] }),
      },
    ],
    ...(karmada && { volumes: [{ name: "karmada-config", secret: { secretName: kubeconfigSecretOf(plan) } }] }),
  };
}
