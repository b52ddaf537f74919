// Another team's operator. Its controller has the same name, kinds and default finalizer as that of the one under test.
import { controller, operator } from "trimtab";
import { ConfigMap } from "trimtab/kinds";
import { Book, catalogNamespace } from "./operator.mjs";

const books = controller("book")
  .for(Book)
  .owns(ConfigMap)
  .finalize(({ metadata: { name } }, ctx) =>
    ctx.client.delete(ConfigMap, `${name}-loan`, { namespace: catalogNamespace, ignoreNotFound: true }),
  )
  .reconcile(async ({ metadata: { name, uid }, spec }, ctx) => {
    const data = { revision: String(spec.revision), lastsAsLongAs: uid };
    for (const namespace of [undefined, catalogNamespace]) {
      await ctx.apply(ConfigMap, { metadata: { name: `${name}-index`, namespace }, data });
    }
    // It is no child, so only this finalizer removes it.
    await ctx.client.apply(ConfigMap, { metadata: { name: `${name}-loan`, namespace: catalogNamespace }, data });
    await ctx.prune(ConfigMap);
  });

export default operator({ name: "neighbour", controllers: [books] });
