import {
  conditionReasonPattern,
  conditionTypePattern,
  maxConditionMessage,
  maxConditionReason,
  maxConditionType,
} from "../api/index.js";
import type { JSONSchemaProps } from "../kinds/index.js";

/** The schemas of `StandardStatus`, with the limits that Kubernetes sets on a condition. */
export function standardStatusFields(): Record<string, JSONSchemaProps> {
  return {
    conditions: {
      description: "What the controller last observed, one entry for each type.",
      type: "array",
      "x-kubernetes-list-type": "map",
      "x-kubernetes-list-map-keys": ["type"],
      items: {
        type: "object",
        required: ["type", "status", "reason", "message", "lastTransitionTime"],
        properties: {
          type: { type: "string", maxLength: maxConditionType, pattern: conditionTypePattern },
          status: { type: "string", enum: ["True", "False", "Unknown"] },
          reason: { type: "string", minLength: 1, maxLength: maxConditionReason, pattern: conditionReasonPattern },
          message: { type: "string", maxLength: maxConditionMessage },
          lastTransitionTime: { type: "string", format: "date-time" },
          observedGeneration: { type: "integer", format: "int64", minimum: 0 },
        },
      },
    },
    observedGeneration: {
      description: "The generation that the controller last finished with.",
      type: "integer",
      format: "int64",
      minimum: 0,
    },
  };
}
