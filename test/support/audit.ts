import { createReadStream, statSync } from "node:fs";
import { text } from "node:stream/consumers";

interface AuditEvent {
  verb: string;
  userAgent: string;
  objectRef?: { resource: string; subresource?: string; namespace?: string; name?: string };
  responseStatus?: { code: number };
}

const writeVerbs = ["create", "update", "patch", "delete", "deletecollection"];

/**
 * Follows, from now on, what the server records of one client. Give that client a user agent of its own.
 *
 * @example
 * const audit = followAudit(inject("controlPlane").auditLog, userAgent);
 * await expect.poll(audit.writes).toEqual(["patch configmaps/shop 201", "patch websites/shop/status 200"]);
 */
export function followAudit(path: string, userAgent: string, { namespaces = false, fromStart = false } = {}) {
  const start = fromStart ? 0 : statSync(path).size;

  /** One line for each request, refused ones too, in the order in which they ended. */
  async function requests() {
    // The first line may have begun before `start`, and the last may not be whole yet.
    const lines = (await text(createReadStream(path, { start }))).split("\n").slice(0, -1);
    return lines
      .filter((line) => line.startsWith('{"kind":"Event"') && line.includes(userAgent))
      .map((line) => JSON.parse(line) as AuditEvent)
      .filter((event) => event.userAgent === userAgent && event.objectRef)
      .map(({ verb, objectRef, responseStatus }) => {
        const object = [
          namespaces && objectRef?.namespace,
          objectRef?.resource,
          objectRef?.name,
          objectRef?.subresource,
        ]
          .filter(Boolean)
          .join("/");
        return `${verb} ${object} ${responseStatus?.code}`;
      });
  }

  const writes = async () =>
    (await requests()).filter((line) => writeVerbs.some((verb) => line.startsWith(`${verb} `)));
  return { requests, writes };
}
