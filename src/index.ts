export * from "./congestion/api.js";
