import { ConfigMap } from "trimtab/kinds";
import { Book, catalogNamespace, namespace } from "./operator.mjs";

/** Every way in which the operator's work differs from what the user last wrote. */
export async function bookDifferences(hub, books, { neighbour = false } = {}) {
  const theirs = (name, ...suffixes) => (neighbour ? suffixes.map((suffix) => `${name}-${suffix}`) : []);
  const byBook = revisions(books, (name) => [name]);
  const byEntry = revisions(books, (name) => [name, ...theirs(name, "index", "loan")]);
  const byPage = revisions(books, (name, { pages }) => [
    ...Array.from({ length: pages }, (_, page) => `${name}-${page}`),
    ...theirs(name, "index"),
  ]);
  const reported = ({ metadata, status }) =>
    status?.observedGeneration === metadata.generation ? String(status.revision) : "unobserved";
  return [
    ...mismatches("Book", byBook, await list(hub, Book), reported),
    ...mismatches("page", byPage, await list(hub, ConfigMap), revisionOf),
    ...mismatches("catalog entry", byEntry, await list(hub, ConfigMap, { namespace: catalogNamespace }), revisionOf),
  ];
}

/** @param expected By name, what `describe` must say of each object. No other object may exist. */
export function* mismatches(place, expected, objects, describe) {
  const actual = new Map(objects.map((object) => [object.metadata.name, object]));
  for (const [name, value] of expected) {
    const object = actual.get(name);
    const seen = !object ? "missing" : object.metadata.deletionTimestamp ? "terminating" : describe(object);
    if (seen !== value) yield `lost update: ${place} ${name} is ${seen}, and should be ${value}`;
  }
  for (const name of actual.keys()) if (!expected.has(name)) yield `orphan: ${place} ${name}`;
}

export async function list({ client }, kind, options) {
  const { items } = await client.list(kind, { namespace, ...options });
  return items.filter(({ metadata }) => metadata.name !== "kube-root-ca.crt");
}

/** The revision that each object which stems from a Book must show. */
export function revisions(books, namesOf) {
  return new Map(
    [...books].flatMap(([name, spec]) => namesOf(name, spec).map((each) => [each, String(spec.revision)])),
  );
}

export function revisionOf({ data }) {
  return data?.revision;
}
