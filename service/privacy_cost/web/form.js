// The example form. It asks for a person's group, and sends only a randomized report.
// examples/form/server.py is an endpoint for it.
const [answer, send, status] = ["answer", "send", "status"].map((id) => document.getElementById(id));
const SECONDS_TO_WAIT = 15;

try {
  const form = await load();
  answer.append(...form.mechanism.groups.map((group) => new Option(group)));
  answer.addEventListener("change", () => (send.disabled = false));
  send.addEventListener("click", () => submit(form));
  answer.disabled = send.disabled = false;
  status.textContent = "";
} catch (error) {
  status.textContent = `The form could not be loaded, so it can't take your answer. ${error.message}`;
}

async function load() {
  // Copy /static/randomize.js from the service to beside this file.
  const { randomize } = await import("./randomize.js");
  const response = await fetch("mechanism.json", { cache: "no-cache" });
  if (!response.ok) throw new Error("mechanism.json is missing.");
  if (!isSecureContext) throw new Error("It needs HTTPS.");
  const file = await response.arrayBuffer();
  const saved = JSON.parse(new TextDecoder().decode(file));
  // The explorer saves the mechanism alone, and the command saves it inside an answer.
  const mechanism = saved.mechanism ?? saved;
  // The server refuses a report that was drawn under another file than its own.
  const version = await sha256(file);
  // A report fits only the mechanism that drew it, so each has its own. Where people sign in, add the account.
  const key = `report ${await sha256(new TextEncoder().encode(JSON.stringify(mechanism)))}`;
  return { randomize, mechanism, version, key };
}

async function submit({ randomize, mechanism, version, key }) {
  answer.disabled = send.disabled = true;
  status.textContent = "Sending…";
  let body;
  try {
    // Both are kept before anything is sent, so that a retry neither draws again nor counts twice.
    const sender = kept("sender", () => crypto.randomUUID());
    const report = answer.value === "" ? null : kept(key, () => randomize(mechanism, answer.value));
    body = { sender, version, report };
  } catch {
    return finish("Nothing was sent this time. Check that this site may store data.", true);
  }
  const response = await fetch("reports", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(1000 * SECONDS_TO_WAIT),
  }).catch(() => null);
  if (response?.status === 409) return finish("The question has changed. Load this page again.", false);
  if (!response?.ok) return finish("We can't tell whether that arrived. It is safe to send it again.", true);
  const counted = body.report === null ? "We keep no report from you." : "Only the first group that you chose counts.";
  finish(`Thank you. ${counted}`, false);
}

function finish(message, mayRetry) {
  status.textContent = message;
  answer.disabled = false;
  send.disabled = !mayRetry;
}

function kept(key, make) {
  if (localStorage.getItem(key) === null) localStorage.setItem(key, make());
  return localStorage.getItem(key);
}

async function sha256(bytes) {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return [...digest].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}
