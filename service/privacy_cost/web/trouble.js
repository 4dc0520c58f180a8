// Trouble in the counts: the buttons that mend or accept it, and the fields that remember the choice.

import { announceChange, button, change, linesOf, linesOrNothing } from "./dom.js";

const { counts, accept, missing, keep_group: keepGroup } = document.querySelector("#audit form").elements;

export function setLine(field, line, isWanted = true) {
  const lines = linesOf(field).filter((other) => other !== line);
  if (isWanted) lines.push(line);
  field.value = lines.join("\n");
}

export const choices = () => ({
  accept: linesOrNothing(accept),
  missing: linesOrNothing(missing),
  keep_group: linesOrNothing(keepGroup),
});

/** What was accepted of one table says nothing of the next. */
export function forgetChoices() {
  for (const field of [accept, missing, keepGroup]) field.value = "";
}

function adding(text, field, line) {
  return button(text, () => {
    setLine(field, line);
    announceChange(field);
  });
}

export const accepting = (code) => adding("I have checked: the data are as they should be", accept, code);

// A message's parameter has a name in quotes, as it is shown.
export const unquoted = (name) => name.slice(1, -1).replace(/\\(.)/g, "$1");

/** For an error, or for the evidence that withheld a verdict. */
export function remediesFor({ code, template = "", parameters }) {
  if (code === "missing_code" && parameters?.name) {
    const name = unquoted(parameters.name);
    return [adding("It means “did not say”", missing, name), adding("It is a group", keepGroup, name)];
  }
  if (code === "duplicate_group" && parameters?.column) {
    const title = unquoted(parameters.column);
    const rename = () => change(counts, counts.value.replace(title, "segment"));
    return [button(`Use “${title}” as the segment`, rename)];
  }
  return template?.includes(`\`accept=${code}\``) ? [accepting(code)] : [];
}
