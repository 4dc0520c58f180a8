// Text reaches the page only as text nodes, so a group's name can never become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function fillTable(table, titles, rows) {
  // On a phone a row is stacked, with each title beside its number, so that no number is cut off.
  const cell = (text, index) => element("td", {}, element("small", { ariaHidden: "true" }, titles[index + 1]), element("span", {}, text));
  const line = ([first, ...rest]) =>
    element("tr", {}, element("th", { scope: "row" }, first), ...rest.map(cell));
  table.replaceChildren(
    element("thead", {}, element("tr", {}, ...titles.map((title) => element("th", { scope: "col" }, title)))),
    element("tbody", {}, ...rows.map(line)),
  );
}

export const whole = (value) => value.toLocaleString("en-US", { maximumFractionDigits: 0 });
export const rounded = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
export const percent = (value) => `${rounded(100 * value)}%`;

// 33.3 / 100 is 0.33299999999999996, which would show in a copied request.
export const fraction = (input) => Number((input.valueAsNumber / 100).toPrecision(15));
