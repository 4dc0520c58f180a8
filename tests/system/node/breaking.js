// Prints the breaking changes from one OpenAPI document to another, as JSON.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const { apiCompare } = createRequire(import.meta.url)("api-smart-diff");
const [before, after] = process.argv.slice(2).map((path) => JSON.parse(readFileSync(path, "utf8")));
const breaking = apiCompare(before, after).diffs.filter((change) => change.type === "breaking");
console.log(JSON.stringify(breaking.map((change) => `${change.action} ${change.path.join("/")}`)));
