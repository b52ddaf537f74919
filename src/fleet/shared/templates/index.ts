export {
  type Binding,
  type BindingKinds,
  bindingKinds,
  isAvailable,
  isOwnedBy,
  isReleased,
  pointedAt,
  storedBinding,
  trails,
  writeBinding,
} from "./bindings.js";
export { forEachTemplate, namingKinds, type TemplateContext } from "./controller.js";
export { groupKindOf, type Template, type TypeName, templateKey, typeKey, type Versions } from "./keys.js";
export { servedKind } from "./kinds.js";
