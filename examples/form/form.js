// Copy /static/randomize.js beside this file, and serve the folder with your own `reports` endpoint.
import { randomize } from "./randomize.js";

const { mechanism } = await (await fetch("mechanism.json")).json();
const [answer, send, status] = ["answer", "send", "status"].map((id) => document.getElementById(id));
// Where people sign in, put the account in this key, and keep only each account's first report on the server too.
const KEY = "first-report";

answer.append(...mechanism.groups.map((group) => new Option(group)));
send.disabled = false;

send.addEventListener("click", async () => {
  try {
    // The report is kept before it is sent, so that neither a retry nor a second visit draws another.
    const report = localStorage.getItem(KEY) ?? randomize(mechanism, answer.value || null);
    if (report !== null) localStorage.setItem(KEY, report);
    answer.value = "";
    const headers = { "Content-Type": "application/json" };
    const response = await fetch("reports", { method: "POST", headers, body: JSON.stringify({ report }) });
    status.textContent = response.ok ? "Thank you. Only your first answer counts." : "That did not arrive. Try again.";
  } catch {
    status.textContent = "Nothing was sent. Check your connection, and that this site may store data.";
  }
});
