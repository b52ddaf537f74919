import { operator, validate } from "trimtab";
import { Pod } from "trimtab/kinds";

export default operator({ name: "pod-guard", webhooks: [validate(Pod, () => {})] });
