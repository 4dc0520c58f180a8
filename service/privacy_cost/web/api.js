// Calls to the public API, and the same calls as curl commands.

// Just past the service's own deadline, whose message says more.
const PATIENCE_SECONDS = 35;

let key = "";
export const useKey = (value) => (key = value);
export const hasKey = () => key !== "";

/** A refusal by the service, which has a `code`, or a failure on the way to it. */
export class Problem extends Error {
  constructor({ status = 0, detail, code, errors = [] }) {
    super(detail);
    Object.assign(this, { status, code, errors });
  }
}

export async function post(path, request, signal) {
  const { status, text } = await send(path, request, signal);
  const answer = parsed(text);
  if (typeof answer?.summary !== "string") throw problemIn(status, text);
  return answer;
}

export async function postForPage(path, request, signal) {
  const { status, text } = await send(path, request, signal);
  if (status !== 200 || !text.includes('<meta name="verdict"')) throw problemIn(status, text);
  return text;
}

async function send(path, request, signal) {
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), 1000 * PATIENCE_SECONDS);
  try {
    const either = AbortSignal.any([signal, patience.signal]);
    const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(request), signal: either });
    return { status: response.status, text: await response.text() };
  } catch {
    const detail = patience.signal.aborted
      ? `The service did not answer within ${PATIENCE_SECONDS} seconds.`
      : "The service could not be reached. Check your connection, and that it is running.";
    throw new Problem({ detail });
  } finally {
    clearTimeout(timer);
    // An answer that was overtaken by a newer request must never be shown.
    signal.throwIfAborted();
  }
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

function problemIn(status, text) {
  const body = parsed(text);
  if (String(body?.type).startsWith("urn:privacy-cost:")) return new Problem(body);
  const said = [body?.message, body?.detail, body?.error?.message, body?.error].find((one) => typeof one === "string");
  const detail = `Something between this page and the service answered in its place, with status ${status}${said ? `: “${said.slice(0, 200)}”` : "."}`;
  return new Problem({ status, detail });
}

export const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function asCurl(path, request) {
  return [
    `curl ${quoted(new URL(path, location.href).href)}`,
    "-H 'Content-Type: application/json'",
    ...(key ? ['-H "Authorization: Bearer $PRIVACY_COST_API_KEY"'] : []),
    `--data-raw ${quoted(JSON.stringify(request))}`,
  ].join(" \\\n  ");
}
