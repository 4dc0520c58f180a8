// A good and a bad call through the generated TypeScript client.
import createClient from "openapi-fetch";
import type { components, paths } from "./schema.js";

declare const process: { argv: string[] };
const client = createClient<paths>({ baseUrl: process.argv[2] });
const body: components["schemas"]["Scenario"] = {
  mechanism: { type: "randomized_response", gamma: 0.2 },
  population: { type: "rates", rate: 0.3, groups: [{ name: "a", share: 0.5 }, { name: "b", share: 0.5 }] },
};
const good = await client.POST("/v1/cost", { body });
const bad = await client.POST("/v1/cost", { body: { ...body, reference: "c" } });
console.log(JSON.stringify([good.data?.are, bad.error?.errors[0].pointer]));
