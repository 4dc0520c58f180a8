// The page's state in the URL's fragment, which browsers never send to a server.
// People keep links, so every format stays readable: v, tab, the form's fields by name, and from format 2 on, `end`.
// A field that came later has `data-since`, and `data-before` if older links meant something other than its default.

const VERSION = 3;

const formOf = (tab) => document.querySelector(`#${tab} form`);
const fieldsOf = (tab) => [...formOf(tab).elements].filter((field) => field.name);

const heldBack = new Map();

/** While `isHeld()`, the link has this field empty. */
export const holdBack = (field, isHeld) => heldBack.set(field, isHeld);
export const isLinkWhole = (tab) => !fieldsOf(tab).some((field) => heldBack.get(field)?.());

function linkTo(tab, isShared) {
  const fields = fieldsOf(tab).map((field) => [field.name, isShared && heldBack.get(field)?.() ? "" : field.value]);
  return `#${new URLSearchParams([["v", VERSION], ["tab", tab], ...fields, ["end", 1]])}`;
}

/** Every tab's whole form goes in the history's entry: it outlives a reload, and is not shared with the link. */
export function saveLink(tab, tabs, asNewEntry = false) {
  const shared = linkTo(tab, true);
  const links = [...tabs.filter((other) => other !== tab), tab].map((one) => linkTo(one, false));
  history[asNewEntry ? "pushState" : "replaceState"]({ links, shared }, "", shared);
}

/** The links to fill the forms from, with that of the open tab last. */
export function linksFor(hash) {
  const { links = [], shared } = history.state ?? {};
  return hash === shared ? links : [...links, hash];
}

export function readLink(hash, tabs) {
  if (hash.length <= 1) return null;
  const state = new URLSearchParams(hash.slice(1));
  const version = Number(state.get("v"));
  if (version > VERSION) throw new Error("This link comes from a newer version, and was not opened.");
  const isWhole = version === 1 || ([2, VERSION].includes(version) && state.get("end") === "1");
  if (!isWhole || !tabs.includes(state.get("tab"))) {
    throw new Error("This link is damaged or cut short, and was not opened.");
  }
  return state;
}

const defaultOf = (field) => field.defaultValue ?? field.options[0].value;

export function restore(state) {
  const seen = {};
  for (const field of fieldsOf(state.get("tab"))) {
    const index = seen[field.name] ?? 0;
    seen[field.name] = index + 1;
    const isNewer = Number(field.dataset.since) > Number(state.get("v"));
    // A field that a cut-off link lacks is left empty, and is asked for, not filled from the example.
    field.value = isNewer ? (field.dataset.before ?? defaultOf(field)) : (state.getAll(field.name)[index] ?? "");
    if (field.value !== defaultOf(field)) field.closest("details")?.setAttribute("open", "");
  }
}
