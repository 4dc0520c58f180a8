// Tabs, and the cycle that all three share: read the form, ask the service, show the answer or the errors.

import { Problem, post } from "./api.js";
import audit from "./audit.js";
import { addSaveButton, redrawCharts } from "./charts.js";
import { button, byId, element } from "./dom.js";
import { FieldError, checkFields, clearErrors, showError } from "./errors.js";
import { askForKey, stopAskingForKey, whenKeyIsGiven } from "./key.js";
import { isLinkWhole, linksFor, readLink, restore, saveLink } from "./link.js";
import plan from "./plan.js";
import { sharingRow } from "./sharing.js";
import tail from "./tail.js";
import { errorText, warningText } from "./wording.js";

const TASKS = { plan, audit, tail };
const TABS = Object.keys(TASKS);
const TYPING_PAUSE_MS = 120;

const sharing = {};
let current = "plan";
let inFlight = new AbortController();
let timer;

function schedule(delay = 0) {
  inFlight.abort();
  clearTimeout(timer);
  inFlight = new AbortController();
  byId(current).ariaBusy = "true";
  byId("link-error").hidden = true;
  sharing[current].forget();
  TASKS[current].arrange?.();
  timer = setTimeout(update, delay, current, inFlight.signal);
}

async function question(tab, signal) {
  TASKS[tab].check?.();
  checkFields(byId(tab).querySelector("form"));
  return [TASKS[tab].path, await TASKS[tab].request(signal)];
}

async function update(tab, signal) {
  const task = TASKS[tab];
  const panel = byId(tab);
  const results = panel.querySelector(".results");
  saveLink(tab, TABS);
  try {
    const [path, request] = await question(tab, signal);
    saveLink(tab, TABS); // Counts may go into it now that they have been read.
    const answer = await post(path, request, signal);
    await task.show(request, answer, signal, (moreWarnings = [], shown = answer) => {
      clearErrors(panel);
      stopAskingForKey();
      results.hidden = false;
      results.querySelector(".sentence").textContent = shown.summary;
      const warnings = [...moreWarnings, ...shown.warnings].filter(
        ({ code }) => !task.explainedWarnings?.includes(code),
      );
      results.querySelector(".warnings").replaceChildren(...warnings.map((one) => element("li", {}, warningText(one))));
      task.showWithheld?.(shown);
      panel.ariaBusy = "false";
    });
  } catch (error) {
    if (signal.aborted) return;
    saveLink(tab, TABS);
    // Old numbers beside new inputs would be wrong numbers.
    results.hidden = true;
    clearErrors(panel);
    explain(error, task, panel);
    panel.ariaBusy = "false";
  }
}

function explain(error, task, panel) {
  if (error instanceof FieldError) return showError(panel, error.field, error.message, error.remedy);
  if (error instanceof Problem && error.status === 401) return askForKey();
  if (!error.errors?.length) {
    return showError(
      panel,
      null,
      error.message,
      button("Try again", () => schedule()),
    );
  }
  stopAskingForKey();
  for (const one of error.errors) {
    const remedies = task.remediesFor?.(one) ?? [];
    const message = (task.placeOf?.(one.pointer) ?? "") + errorText(one);
    showError(panel, task.fieldAt(one.pointer, one.code), message, remedies.length ? remedies : undefined);
  }
}

function show(tab) {
  current = tab;
  for (const name of TABS) {
    byId(name).hidden = name !== tab;
    Object.assign(byId(`${name}-tab`), { ariaSelected: String(name === tab), tabIndex: name === tab ? 0 : -1 });
  }
  schedule();
}

function goTo(tab) {
  if (tab === current) return;
  saveLink(current, TABS);
  saveLink(tab, TABS, true);
  show(tab);
}

function fillIn(hash) {
  const state = readLink(hash, TABS);
  if (!state) return current;
  TASKS[state.get("tab")].beforeRestoring?.(state);
  restore(state);
  return state.get("tab");
}

function openLink(...hashes) {
  try {
    show(hashes.map(fillIn).at(-1));
  } catch (error) {
    show(current);
    Object.assign(byId("link-error"), { hidden: false, textContent: error.message });
  }
}

function currentLink() {
  saveLink(current, TABS);
  return location.href;
}

for (const [index, tab] of TABS.entries()) {
  const form = byId(tab).querySelector("form");
  form.addEventListener("input", () => schedule(TYPING_PAUSE_MS));
  form.addEventListener("submit", (event) => event.preventDefault());
  sharing[tab] = sharingRow({
    link: currentLink,
    isWhole: () => isLinkWhole(tab),
    question: () => question(tab, inFlight.signal),
  });
  byId(tab).querySelector(".results").append(sharing[tab].row);
  byId(`${tab}-tab`).addEventListener("click", () => goTo(tab));
  byId(`${tab}-tab`).addEventListener("keydown", ({ key }) => {
    const next = { ArrowRight: index + 1, ArrowLeft: index - 1, Home: 0, End: -1 }[key];
    if (next === undefined) return;
    goTo(TABS.at(next % TABS.length));
    byId(`${current}-tab`).focus();
  });
}
document.querySelectorAll("figure").forEach(addSaveButton);
whenKeyIsGiven(schedule);
addEventListener("hashchange", (event) => openLink(linksFor(new URL(event.newURL).hash).at(-1)));
// Printing changes the scheme too, so this must not ask the service again.
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redrawCharts);
openLink(...linksFor(location.hash));
