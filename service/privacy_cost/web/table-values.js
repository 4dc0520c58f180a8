// What the values of a table's chosen columns mean, and the counts by group that follow.
// A `table` has its `choice` of columns, its `rows` counted by those, its `nonAnswers` and the user's `meanings`.

import { post } from "./api.js";
import { byId, element, linesOf, options, tick } from "./dom.js";
import { FieldError } from "./errors.js";
import { whole } from "./numbers.js";
import { setLine } from "./trouble.js";

const { missing, keep_group: keepGroup } = document.querySelector("#audit form").elements;
const lists = byId("value-ticks");
const MEANINGS = { "": "Choose one", selected: "Selected", other: "Not selected", omitted: "No outcome: leave out" };

// A counted row's values are its attributes', and then its outcome's.
const labelsOf = ({ values }) => values.slice(0, -1);
const outcomeOf = ({ values }) => values.at(-1);

/** If the service can't be asked, nothing is ticked, and the audit recognises them all the same. */
export async function nonAnswersAmong(rows) {
  const names = new Set(rows.flatMap(labelsOf).filter(Boolean));
  const text = JSON.stringify([...names].map((name) => ({ name, count: 0, events: 0 })));
  const request = { text, keyed_by: "reported_group", accept: ["missing_code", "possible_total"] };
  const reading = await post("v1/read", request, new AbortController().signal).catch(() => null);
  return reading?.non_answers ?? [];
}

/** Each value of a chosen column, with its label. */
function valuesAt({ rows }, position) {
  const sizes = new Map();
  for (const { values, count } of rows) {
    const value = values.at(position);
    sizes.set(value, (sizes.get(value) ?? 0) + count);
  }
  return [...sizes.keys()].sort().map((value) => [value, `${value || "(blank)"}: ${whole(sizes.get(value))}`]);
}

/** What the user has said of each value of the outcome. It outlasts a change of the other columns. */
const meaningsOf = (table) => (table.meanings[table.choice.outcome] ??= new Map());
const meaningOf = (table, value) => meaningsOf(table).get(value) ?? "";

/** `wanted` is a key of `MEANINGS`. */
export function valuesMeaning(table, wanted) {
  const values = valuesAt(table, -1).map(([value]) => value);
  return values.filter((value) => meaningOf(table, value) === wanted);
}

function isUnsaid({ nonAnswers }, value) {
  if (!value || linesOf(missing).includes(value)) return true;
  return nonAnswers.includes(value) && !linesOf(keepGroup).includes(value);
}

export function markUnsaid({ nonAnswers }, { value, checked }) {
  if (nonAnswers.includes(value)) setLine(keepGroup, value, !checked);
  else setLine(missing, value, checked);
}

function valueList(className, legend, items) {
  const parts = [element("legend", {}, legend), element("div", {}, ...items)];
  return element("fieldset", { className: `field ${className}` }, ...parts);
}

function meaningMenu(table, value) {
  const menu = element("select", {}, ...options(Object.entries(MEANINGS)));
  menu.value = meaningOf(table, value);
  menu.addEventListener("input", () => meaningsOf(table).set(value, menu.value));
  return menu;
}

function meaningsList(table) {
  const { titles, outcome } = table.choice;
  const items = valuesAt(table, -1).map(([value, label]) => element("label", {}, label, meaningMenu(table, value)));
  return valueList("meanings", `What does each value of “${titles[outcome]}” mean?`, items);
}

function unsaidList(table, title, position) {
  const item = ([value, label]) => tick(value, label, { checked: isUnsaid(table, value), disabled: !value });
  return valueList("ticks", `Which values of “${title}” mean “did not say”?`, valuesAt(table, position).map(item));
}

export function showValues(table) {
  const { titles, attributes, isEvents } = table.choice;
  const ofOutcome = isEvents ? [] : [meaningsList(table)];
  const ofAttributes = attributes.map((column, position) => unsaidList(table, titles[column], position));
  lists.replaceChildren(...ofOutcome, ...ofAttributes);
  lists.hidden = false;
}

/** What the user has yet to say or mend before there are counts, if anything. */
export function troubleWithValues(table) {
  if (table.choice.isEvents) return troubleWithEvents(table);
  const place = lists.querySelector(".meanings");
  const [unexplained] = valuesMeaning(table, "");
  if (unexplained !== undefined) {
    return new FieldError(place, `Say what ${unexplained ? `“${unexplained}”` : "a blank"} means.`, "");
  }
  if (!valuesMeaning(table, "selected").length) {
    return new FieldError(place, "At least one value must mean “selected”.");
  }
}

function troubleWithEvents(table) {
  const { titles, outcome } = table.choice;
  const blankRows = table.rows.filter((row) => outcomeOf(row) === "omitted");
  const named = blankRows.flatMap(labelsOf).find((value) => !isUnsaid(table, value));
  if (!named) return;
  const advice = "Only people of no known group may lack it, so write 0 if nobody was selected.";
  return new FieldError(byId("outcome-column"), `“${titles[outcome]}” is blank for “${named}”. ${advice}`);
}

export function outcomeInWords(table) {
  const { titles, outcome, isEvents } = table.choice;
  if (isEvents) return `“${titles[outcome]}” counts those selected.`;
  const selected = valuesMeaning(table, "selected").map((value) => `“${value}”`);
  return `“${titles[outcome]}” is ${selected.join(" or ")}.`;
}

export function countsAsText(table) {
  const hasSeveral = table.choice.attributes.length > 1;
  const totals = new Map();
  for (const row of table.rows) {
    const key = hasSeveral ? JSON.stringify(labelsOf(row)) : row.values[0];
    const meaning = table.choice.isEvents ? outcomeOf(row) : meaningOf(table, outcomeOf(row));
    if (!totals.has(key)) totals.set(key, { selected: 0, other: 0, omitted: 0 });
    totals.get(key)[meaning] += row.count;
  }
  // The people with no group come first, where they can't be taken for a row of totals.
  const lines = [...totals.keys()].sort().map((key) => {
    const { selected, other, omitted } = totals.get(key);
    return [key, selected + other, selected, omitted];
  });
  const header = [hasSeveral ? "values" : "name", "count", "events", "omitted_rows"];
  return Papa.unparse([header, ...lines], { newline: "\n" });
}
