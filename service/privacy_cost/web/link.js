// The page's state in the URL's fragment, which browsers never send to a server.
// People keep links, so every format stays readable: v, tab, the form's fields by name, and from format 2 on, `end`.
// A field that came later has `data-since`, and `data-before` if older links meant something other than its default.

const VERSION = 3;

const formOf = (tab) => document.querySelector(`#${tab} form`);
const fieldsOf = (tab) => [...formOf(tab).elements].filter((field) => field.name);

function linkTo(tab) {
  const fields = fieldsOf(tab).map((field) => [field.name, field.value]);
  return `#${new URLSearchParams([["v", VERSION], ["tab", tab], ...fields, ["end", 1]])}`;
}

/** The other tabs' forms go in the history's entry: it outlives a reload, and is not shared with the link. */
export function saveLink(tab, tabs, asNewEntry = false) {
  history[asNewEntry ? "pushState" : "replaceState"]({ links: tabs.map(linkTo) }, "", linkTo(tab));
}

export const savedLinks = () => history.state?.links ?? [];

export function readLink(hash, tabs) {
  if (hash.length <= 1) return null;
  const state = new URLSearchParams(hash.slice(1));
  const version = Number(state.get("v"));
  if (version > VERSION) throw new Error("This link comes from a newer version, and was not opened.");
  if (!tabs.includes(state.get("tab")) || !(version === 1 || ([2, VERSION].includes(version) && state.get("end") === "1"))) {
    throw new Error("This link is damaged or cut short, and was not opened.");
  }
  return state;
}

const defaultOf = (field) => field.defaultValue ?? field.options[0].value;

export function restore(state) {
  const seen = {};
  for (const field of fieldsOf(state.get("tab"))) {
    const index = (seen[field.name] = (seen[field.name] ?? -1) + 1);
    const isNewer = Number(field.dataset.since) > Number(state.get("v"));
    // A field that a cut-off link lacks is left empty, and is asked for, not filled from the example.
    field.value = isNewer ? (field.dataset.before ?? defaultOf(field)) : (state.getAll(field.name)[index] ?? "");
    if (field.value !== defaultOf(field)) field.closest("details")?.setAttribute("open", "");
  }
}
