// Text reaches the page only as text nodes, so a group's name can never become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function fillTable(table, titles, rows) {
  // On a phone a row is stacked, with each title beside its number, so that no number is cut off.
  const cell = (text, index) =>
    element("td", {}, element("small", { ariaHidden: "true" }, titles[index + 1]), element("span", {}, text));
  const line = ([first, ...rest]) => element("tr", {}, element("th", { scope: "row" }, first), ...rest.map(cell));
  table.replaceChildren(
    element("thead", {}, element("tr", {}, ...titles.map((title) => element("th", { scope: "col" }, title)))),
    element("tbody", {}, ...rows.map(line)),
  );
}

export const linesOf = (field) =>
  field.value
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

export const linesOrNothing = (field) => (field.value.trim() ? linesOf(field) : undefined);

export function showIf(root, selector, shown) {
  root.querySelectorAll(selector).forEach((node) => (node.hidden = !shown));
}

export const announceChange = (node) => node.dispatchEvent(new Event("input", { bubbles: true }));

/** As if the user had typed it. */
export function change(field, value) {
  field.value = value;
  announceChange(field);
}

export const button = (text, onclick) => element("button", { type: "button", onclick }, text);

export function tick(value, text, properties = {}) {
  return element("label", {}, element("input", { type: "checkbox", value, ...properties }), text);
}

export const options = (entries) => entries.map(([value, text]) => element("option", { value }, text));

export function download(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
