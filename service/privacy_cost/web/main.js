// Tabs, and the cycle that all three share: read the form, ask the service, show the answer or the errors.

import { Problem, asCurl, hasKey, post, useKey } from "./api.js";
import audit from "./audit.js";
import { addSaveButton } from "./charts.js";
import { byId, element } from "./dom.js";
import { FieldError, checkFields, clearErrors, showError } from "./errors.js";
import { readLink, restore, saveLink } from "./link.js";
import plan from "./plan.js";
import tail from "./tail.js";

const TASKS = { plan, audit, tail };
const TABS = Object.keys(TASKS);
const TYPING_PAUSE_MS = 120;

let current = "plan";
let inFlight = new AbortController();
let timer;

function schedule(delay = 0) {
  inFlight.abort();
  clearTimeout(timer);
  inFlight = new AbortController();
  byId(current).ariaBusy = "true";
  TASKS[current].arrange?.();
  timer = setTimeout(update, delay, current, inFlight.signal);
}

async function update(tab, signal) {
  const [task, panel] = [TASKS[tab], byId(tab)];
  const [form, results] = [panel.querySelector("form"), panel.querySelector(".results")];
  saveLink(tab, form);
  try {
    checkFields(form);
    const request = task.request();
    const answer = await post(task.path, request, signal);
    await task.show(request, answer, signal, () => {
      clearErrors(panel);
      byId("key-form").hidden = true;
      results.hidden = false;
      results.querySelector(".sentence").textContent = answer.summary;
      const warnings = answer.warnings.filter(({ code }) => !task.explainedWarnings?.includes(code));
      results.querySelector(".warnings").replaceChildren(...warnings.map(({ message }) => element("li", {}, message)));
      results.querySelector("pre").textContent = asCurl(task.path, request);
      results.querySelector(".sharing small").textContent = "";
      panel.ariaBusy = "false";
    });
  } catch (error) {
    if (signal.aborted) return;
    // Old numbers beside new inputs would be wrong numbers.
    results.hidden = true;
    clearErrors(panel);
    explain(error, task, panel);
    panel.ariaBusy = "false";
  }
}

function explain(error, task, panel) {
  if (error instanceof FieldError) return showError(panel, error.field, error.message);
  if (error instanceof Problem && error.status === 401) return askForKey();
  if (!error.errors?.length) return showError(panel, null, error.message);
  for (const { pointer, code, message } of error.errors) {
    showError(panel, task.fieldAt(pointer, code), (task.placeOf?.(pointer) ?? "") + message);
  }
}

function askForKey() {
  byId("key-form").hidden = false;
  byId("key-note").textContent = hasKey() ? "That key was refused." : "It stays in this tab's memory, and never goes into a link.";
  byId("key").focus();
}

function select(tab) {
  current = tab;
  for (const name of TABS) {
    byId(name).hidden = name !== tab;
    Object.assign(byId(`${name}-tab`), { ariaSelected: String(name === tab), tabIndex: name === tab ? 0 : -1 });
  }
  schedule();
}

function openLink(address) {
  let state = null;
  byId("link-error").hidden = true;
  try {
    state = readLink(address, TABS);
  } catch (error) {
    Object.assign(byId("link-error"), { hidden: false, textContent: error.message });
  }
  const tab = state?.get("tab") ?? current;
  if (state) {
    TASKS[tab].beforeRestoring?.(state);
    restore(byId(tab).querySelector("form"), state);
  }
  select(tab);
}

function sharingRow() {
  const [status, command] = [element("small", { role: "status" }), element("pre", { className: "card", hidden: true })];
  async function copy(text, otherwise) {
    try {
      await navigator.clipboard.writeText(text);
      status.textContent = "Copied.";
    } catch {
      status.textContent = otherwise; // Browsers offer no clipboard to a page on plain HTTP.
    }
  }
  function copyCommand() {
    command.hidden = false;
    copy(command.textContent, "Copy it from below.");
  }
  const link = element("button", { onclick: () => copy(location.href, "Copy it from the address bar.") }, "Copy link");
  return element("div", { className: "sharing" }, link, element("button", { onclick: copyCommand }, "Copy as curl"), status, command);
}

for (const [index, tab] of TABS.entries()) {
  const form = byId(tab).querySelector("form");
  form.addEventListener("input", () => schedule(TYPING_PAUSE_MS));
  form.addEventListener("submit", (event) => event.preventDefault());
  byId(tab).querySelector(".results").append(sharingRow());
  byId(`${tab}-tab`).addEventListener("click", () => select(tab));
  byId(`${tab}-tab`).addEventListener("keydown", ({ key }) => {
    const next = { ArrowRight: index + 1, ArrowLeft: index - 1, Home: 0, End: -1 }[key];
    if (next === undefined) return;
    select(TABS.at(next % TABS.length));
    byId(`${current}-tab`).focus();
  });
}
document.querySelectorAll("figure").forEach(addSaveButton);
byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  useKey(byId("key").value.trim());
  schedule();
});
addEventListener("hashchange", (event) => openLink(event.newURL));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => schedule());
openLink(location.href);
