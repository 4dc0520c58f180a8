// The plan's editable list of groups.

import { announceChange, byId, element } from "./dom.js";
import { fraction } from "./numbers.js";

const PRESETS = {
  "Two groups, 80 and 20": { majority: 80, minority: 20 },
  "Two equal groups": { women: 50, men: 50 },
  "A small minority, 5 in 100": { majority: 95, minority: 5 },
  "Six census-like groups": { White: 58, Hispanic: 19, Black: 12, Asian: 6, Multiracial: 4, Other: 1 },
};
const list = byId("group-rows");
let typedRows = [];

function row(name = "", share = "") {
  // On a phone the columns' titles scroll out of sight, so each box shows its own.
  const percentage = (field, ariaLabel, value) => {
    const input = element("input", {
      name: field,
      ariaLabel,
      value,
      inputMode: "decimal",
      min: 0.0001,
      max: 100,
      required: true,
    });
    return element("label", { className: field }, element("small", { ariaHidden: "true" }, ariaLabel), input);
  };
  const node = element(
    "div",
    { className: "group" },
    element("input", { name: "name", ariaLabel: "Group's name", value: name, required: true, maxLength: 200 }),
    percentage("share", "Share, %", share),
    percentage("answer", "Answer, %", 100),
    percentage("counted", "Counted, %", 50),
    element("button", { type: "button", ariaLabel: "Remove this group", onclick: remove }, "×"),
  );
  function remove({ detail: clicks }) {
    // The second click of a double one lands on the row that moved up.
    if (clicks > 1) return;
    node.remove();
    byId("add-group").focus();
    announceChange(list);
  }
  return node;
}

export function setRowCount(count) {
  list.replaceChildren(...Array.from({ length: Math.min(count, 256) }, () => row()));
  markAsTyped();
}

function markAsTyped() {
  byId("preset").value = "";
  byId("undo-preset").hidden = true;
  typedRows = [...list.children];
}

export const groupField = (index, name) => list.children[index]?.querySelector(`[name=${name}]`);

export function readGroups(partlyCounted) {
  const groups = [...list.children].map((_, index) => ({
    name: groupField(index, "name").value,
    share: fraction(groupField(index, "share")),
    ...(partlyCounted && { mean_h: fraction(groupField(index, "counted")) }),
  }));
  const answers = groups.map(({ name }, index) => [name, fraction(groupField(index, "answer"))]);
  return { groups, responseRates: answers.some(([, rate]) => rate < 1) ? Object.fromEntries(answers) : undefined };
}

function usePreset() {
  const shares = PRESETS[byId("preset").value];
  if (shares) list.replaceChildren(...Object.entries(shares).map(([name, share]) => row(name, share)));
  else if (typedRows.length) list.replaceChildren(...typedRows);
  byId("undo-preset").hidden = !(shares && typedRows.length);
}

byId("preset").append(...Object.keys(PRESETS).map((name) => element("option", {}, name)));
byId("preset").selectedIndex = 1;
byId("preset").addEventListener("input", usePreset);
byId("undo-preset").addEventListener("click", () => {
  byId("preset").value = "";
  announceChange(byId("preset"));
});
list.addEventListener("input", markAsTyped);
byId("add-group").addEventListener("click", () => {
  list.append(row());
  list.lastChild.firstChild.focus();
  announceChange(list);
});
usePreset();
