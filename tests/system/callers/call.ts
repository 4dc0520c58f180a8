// Sends requests through the generated TypeScript client, and prints the answers as JSON. The test fills in the calls.
import createClient from "openapi-fetch";
import type { paths } from "./schema.js";

declare const process: { argv: string[] };
const client = createClient<paths>({ baseUrl: process.argv[2] });

async function post(call: Promise<{ data?: unknown; error?: unknown }>) {
  const { data, error } = await call;
  return error ?? data;
}

console.log(JSON.stringify([/* calls */]));
