// The operator under test. The fleet carries the first page of each Book on to the members.
import { controller, defineKind, operator } from "trimtab";
import { ConfigMap } from "trimtab/kinds";
import { z } from "zod";

export const namespace = "soak";
/** No owner reference reaches here, so only the controller's finalizer removes these children. */
export const catalogNamespace = "soak-catalog";

export const Book = defineKind({
  apiVersion: "soak.trimtab.dev/v1",
  kind: "Book",
  spec: z.object({ revision: z.int32(), pages: z.int32() }),
  status: z.object({ revision: z.int32().optional() }),
});

const books = controller("book")
  .for(Book)
  .owns(ConfigMap)
  .finalize(() => {})
  .reconcile(async ({ metadata: { name }, spec }, ctx) => {
    const data = { revision: String(spec.revision) };
    for (let page = 0; page < spec.pages; page++) {
      await ctx.apply(ConfigMap, { metadata: { name: `${name}-${page}`, labels: { page: String(page) } }, data });
    }
    await ctx.apply(ConfigMap, { metadata: { name, namespace: catalogNamespace }, data });
    await ctx.prune(ConfigMap);
    ctx.setStatus({ revision: spec.revision });
  });

export default operator({ name: "soak", controllers: [books] });
