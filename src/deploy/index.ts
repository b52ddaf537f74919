export * from "./bundle/index.js";
export * from "./image.js";
export * from "./manifests/index.js";
export * from "./project/index.js";
