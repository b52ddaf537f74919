import { type Kind, validate, type Webhook } from "../../index.js";
import { Namespace } from "../../kinds/index.js";
import { protection } from "../shared/preservation.js";

const anyKind: Kind = { ...Namespace, apiVersion: "*/*", group: "*", version: "*", kind: "*", plural: "*" };

/** Refuses to delete an object of any kind that has Karmada's label. The selector keeps every other deletion off the webhook. */
export function deletionProtection(): Webhook {
  const { label, value } = protection;
  return validate(
    anyKind,
    (_, { deny }) => deny(`This resource is protected; to delete it, remove the label ${label}`),
    {
      name: "deletion-protection",
      operations: ["DELETE"],
      labelSelector: `${label}=${value}`,
    },
  );
}
