// The Audit tab's question as a command, for what the page can't do itself.

import { quoted } from "./api.js";
import { isMechanismChosen, mechanismOptions } from "./audit-mechanism.js";
import { element } from "./dom.js";
import { valuesMeaning } from "./table-values.js";
import { choices } from "./trouble.js";

const NO_MECHANISM = "Choose below how the groups were collected, and this command will say so.";

/** `choice` is the table and its chosen columns. `options` are named as in a request. */
export function commandFor(route, choice, options) {
  const { fileName, sheetName, titles, attributes, headCount } = choice;
  const allOptions = {
    sheet: sheetName,
    group: attributes.map((column) => titles[column]),
    count: titles[headCount],
    ...options,
    ...choices(),
    ...mechanismOptions(),
  };
  const flags = Object.entries(allOptions).flatMap(([name, values]) => flagsFor(name, values));
  const command = element("code", {}, ["privacy-cost", route, quoted(fileName ?? "people.csv"), ...flags].join(" "));
  return isMechanismChosen() ? [command] : [command, element("small", {}, NO_MECHANISM)];
}

/** The user's meanings go along, since the command would take a "yes" for the outcome whatever it stands for. */
export function outcomeOptions(table) {
  const { titles, outcome, isEvents } = table.choice;
  if (isEvents) return { events: titles[outcome] };
  return {
    prediction: titles[outcome],
    positive: valuesMeaning(table, "selected"),
    negative: valuesMeaning(table, "other"),
    missing_outcome: valuesMeaning(table, "omitted"),
  };
}

function flagsFor(name, values) {
  const flag = `--${name.replaceAll("_", "-")}`;
  return [values ?? []].flat().map((value) => {
    if (typeof value === "number") return `${flag} ${value}`;
    // On its own, a value that starts with a dash would be taken for a flag.
    return value.startsWith("-") ? `${flag}=${quoted(value)}` : `${flag} ${quoted(value)}`;
  });
}
