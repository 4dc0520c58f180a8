// The page's state in the URL's fragment, which browsers never send to a server.
// People keep links, so a later format must go on reading this one: v=1, tab, then the form's fields by name.

const VERSION = "1";

export function saveLink(tab, form) {
  const fields = [...form.elements].filter((field) => field.name).map((field) => [field.name, field.value]);
  history.replaceState(null, "", `#${new URLSearchParams([["v", VERSION], ["tab", tab], ...fields])}`);
}

export function readLink(address, tabs) {
  const { hash } = new URL(address);
  if (hash.length <= 1) return null;
  const state = new URLSearchParams(hash.slice(1));
  if (state.get("v") !== VERSION || !tabs.includes(state.get("tab"))) {
    throw new Error("This link is damaged, or comes from a newer version. The page shows its example instead.");
  }
  return state;
}

export function restore(form, state) {
  const seen = {};
  for (const field of form.elements) {
    if (!field.name) continue;
    const index = (seen[field.name] = (seen[field.name] ?? -1) + 1);
    // A field that a cut-off link lacks is left empty, and is asked for, not filled from the example.
    field.value = state.getAll(field.name)[index] ?? "";
  }
}
