import type { Headers, User } from "../front-proxy.js";

type Outgoing = Record<string, string[]>;

const hopByHop = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade)$/;
const forTheHub = /^(authorization|cookie|impersonate-.*|x-remote-.*|host|expect)$/;
/** How a browser, which cannot set a header, sends its token with a WebSocket. */
const tokenProtocol = "base64url.bearer.authorization.k8s.io.";

/** What the member gets: the caller's name, and none of the caller's credentials. */
export function headersForMember(headers: Headers, user: User): Outgoing {
  const { "sec-websocket-protocol": offered = [], ...kept } = Object.fromEntries(
    Object.entries(endToEnd(headers)).filter(([name]) => !forTheHub.test(name)),
  );
  const protocols = listed(offered).filter((protocol) => !protocol.startsWith(tokenProtocol));
  const groups = groupsToImpersonate(user);
  return {
    ...kept,
    ...(protocols.length > 0 && { "sec-websocket-protocol": [protocols.join(", ")] }),
    "impersonate-user": [asBytes(user.name)],
    ...(groups.length > 0 && { "impersonate-group": groups.map(asBytes) }),
  };
}

/** Without the headers that speak of one connection. */
export function endToEnd(headers: Headers): Outgoing {
  const named = listed(headers.connection ?? []).map((name) => name.toLowerCase());
  return Object.fromEntries(
    Object.entries(headers).flatMap(([name, values]) =>
      values && !hopByHop.test(name) && !named.includes(name) ? [[name, values]] : [],
    ),
  );
}

/** As in Karmada, every group is named and takes a right to impersonate it, but for the one that a member adds itself. */
function groupsToImpersonate({ name, groups }: User): string[] {
  // Only this one is added, so leaving out the other would turn an unauthenticated caller into an authenticated one.
  const added = name === "system:anonymous" ? "system:unauthenticated" : "system:authenticated";
  return groups.filter((group) => group !== added);
}

function listed(values: readonly string[]): string[] {
  return values.flatMap((value) => value.split(",")).map((item) => item.trim());
}

function asBytes(text: string): string {
  return Buffer.from(text).toString("latin1");
}
