// The plan's editable list of groups.

import { byId, element, fraction } from "./dom.js";
import { FieldError } from "./errors.js";

const PRESETS = {
  "Two groups, 80 and 20": { majority: 80, minority: 20 },
  "Two equal groups": { women: 50, men: 50 },
  "A small minority, 5 in 100": { majority: 95, minority: 5 },
  "Six census-like groups": { White: 58, Hispanic: 19, Black: 12, Asian: 6, Multiracial: 4, Other: 1 },
};
const list = byId("group-rows");
const changed = () => list.dispatchEvent(new Event("input", { bubbles: true }));

function row(name = "", share = "") {
  const percentage = (field, ariaLabel, value) =>
    element("input", { name: field, className: field, ariaLabel, value, type: "number", min: 0.0001, max: 100, step: "any", required: true });
  const node = element(
    "div",
    { className: "group" },
    element("input", { name: "name", ariaLabel: "Group's name", value: name, required: true, maxLength: 200 }),
    percentage("share", "Share of the people, %", share),
    percentage("answer", "How many answer, %", 100),
    percentage("counted", "How many the metric counts, %", 50),
    element("button", { type: "button", ariaLabel: "Remove this group", onclick: remove }, "×"),
  );
  function remove() {
    node.remove();
    byId("add-group").focus();
    changed();
  }
  return node;
}

export function setRowCount(count) {
  list.replaceChildren(...Array.from({ length: Math.min(count, 256) }, () => row()));
  byId("preset").value = "";
}

export const groupField = (index, name) => list.children[index]?.querySelector(`[name=${name}]`);

export function readGroups(partlyCounted) {
  const groups = [...list.children].map((_, index) => ({
    name: groupField(index, "name").value,
    share: fraction(groupField(index, "share")),
    ...(partlyCounted && { mean_h: fraction(groupField(index, "counted")) }),
  }));
  const total = groups.reduce((sum, group) => sum + group.share, 0);
  if (groups.length < 2) throw new FieldError(byId("groups"), "A gap needs at least two groups.");
  if (Math.abs(total - 1) > 0.0200001) {
    throw new FieldError(byId("groups"), `The shares add up to ${+(100 * total).toFixed(2)}%. Make them 100%.`);
  }
  const answers = groups.map(({ name }, index) => [name, fraction(groupField(index, "answer"))]);
  return { groups, responseRates: answers.some(([, rate]) => rate < 1) ? Object.fromEntries(answers) : undefined };
}

function usePreset() {
  const shares = PRESETS[byId("preset").value];
  if (shares) list.replaceChildren(...Object.entries(shares).map(([name, share]) => row(name, share)));
}

byId("preset").append(...Object.keys(PRESETS).map((name) => element("option", {}, name)));
byId("preset").selectedIndex = 1;
byId("preset").addEventListener("input", usePreset);
list.addEventListener("input", () => (byId("preset").value = ""));
byId("add-group").addEventListener("click", () => {
  list.append(row());
  list.lastChild.firstChild.focus();
  changed();
});
usePreset();
