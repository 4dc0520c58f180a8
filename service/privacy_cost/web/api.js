// Calls to the public API, and the same calls as curl commands.

let key = "";
export const useKey = (value) => (key = value);
export const hasKey = () => key !== "";

export class Problem extends Error {
  constructor(status, detail, errors = []) {
    super(detail);
    Object.assign(this, { status, errors });
  }
}

export async function post(path, request, signal) {
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  let response, answer;
  try {
    response = await fetch(path, { method: "POST", headers, body: JSON.stringify(request), signal });
    answer = await response.json();
  } catch {
    signal.throwIfAborted();
    throw new Problem(0, "The service did not answer. Check that it is running, then change any field to try again.");
  }
  // An answer that was overtaken by a newer request must never be shown.
  signal.throwIfAborted();
  if (!response.ok) throw new Problem(response.status, answer.detail, answer.errors);
  return answer;
}

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function asCurl(path, request) {
  return [
    `curl ${quoted(new URL(path, location.href).href)}`,
    "-H 'Content-Type: application/json'",
    ...(key ? ['-H "Authorization: Bearer $PRIVACY_COST_API_KEY"'] : []),
    `--data-raw ${quoted(JSON.stringify(request))}`,
  ].join(" \\\n  ");
}
