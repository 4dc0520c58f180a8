// A table with a row for each person: its columns and values are chosen here, and it becomes counts.
// The rules on spellings, non-answers, codes and totals are the service's, which applies them to those counts.

import { post, quoted } from "./api.js";
import { announceChange, byId, element, linesOf } from "./dom.js";
import { FieldError } from "./errors.js";
import { areTitlesOfCounts, looksLikeCounts, namesEthnicity, namesHeadCount, namesPerson } from "./headers.js";
import { whole } from "./numbers.js";
import { accepting, forgetChoices, setLine } from "./trouble.js";

const fields = document.querySelector("#audit form").elements;
const { counts, attribute_names: attributeNames, outcome, data_source: dataSource } = fields;
const [panel, picker, sheetChoice, outcomeChoice] = ["people", "table-picker", "sheet", "outcome-column"].map(byId);
const MOST_ATTRIBUTES = 3;
const MEANINGS = { "": "Choose one", selected: "Selected", other: "Not selected", omitted: "No outcome: leave out" };

/** The open table: its worker, its sheets, its rows counted by the chosen columns, and what still has to be mended. */
let table = null;
/** The text that the user has called counts. It is sent only once it has their titles too. */
let vouched = null;

export const isCounts = (text) => looksLikeCounts(text, text === vouched);

const sheet = () => table.sheets[sheetChoice.selectedIndex];

function ask(worker, message) {
  return new Promise((resolve, reject) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => (data.error ? reject(new Error(data.error)) : resolve(data.result));
    worker.onerror = () => reject(new Error("The table's reader could not be loaded. Reload the page, and try again."));
    worker.postMessage(message, [port2]);
  });
}

export function closeTable() {
  table?.worker.terminate();
  table = null;
  panel.hidden = true;
  byId("table-note").textContent = "";
}

const sourceInWords = (name) => (name ? `The file ${name}.` : "");
const outcomeInWords = (title, values) => `“${title}” is ${values.map((value) => `“${value}”`).join(" or ")}.`;
// They are known by their form, which outlives a reload and a link.
const hasSuggestedOutcome = () => /^“.*” is “.*”\.$/.test(outcome.value);

/** What was filled in from one table must not describe the next, and what the user wrote stays. */
function forgetDescriptions() {
  if (hasSuggestedOutcome()) outcome.value = attributeNames.value = "";
  if (/^The file .*\.\w+\.$/.test(dataSource.value)) dataSource.value = "";
}

export async function openTable(file, isPeople = false) {
  closeTable();
  forgetDescriptions();
  forgetChoices();
  const worker = new Worker(new URL("table-worker.js", import.meta.url));
  const opened = (table = { worker, name: file.name });
  dataSource.value ||= sourceInWords(file.name);
  wait(new FieldError(picker, "Reading the table…", ""));
  try {
    opened.sheets = await ask(worker, { task: "open", file });
  } catch (error) {
    return table === opened && wait(new FieldError(picker, error.message));
  }
  if (table !== opened) return;
  sheetChoice.replaceChildren(...opened.sheets.map(({ name }) => element("option", {}, name)));
  if (!isPeople && opened.sheets.length === 1 && areTitlesOfCounts(sheet().titles)) return useAsCounts();
  sheetChoice.closest(".field").hidden = opened.sheets.length < 2;
  panel.hidden = false;
  showColumns();
}

async function useAsCounts() {
  const text = await ask(table.worker, { task: "text", sheet: sheetChoice.selectedIndex });
  closeTable();
  counts.value = text;
  vouched = counts.value;
  announceChange(picker);
}

const tick = (value, text, more = {}) => element("label", {}, element("input", { type: "checkbox", value, ...more }), text);
const options = (entries) => entries.map(([value, text]) => element("option", { value }, text));

function showColumns() {
  const { titles, size } = sheet();
  byId("table-note").textContent = `${table.name ?? "The pasted table"} has ${whole(size)} rows below its header.`;
  byId("attribute-columns").replaceChildren(...titles.map((title, at) => tick(at, title)));
  outcomeChoice.replaceChildren(...options([["", "Choose one"], ...titles.entries()]));
  byId("value-ticks").replaceChildren();
  countRows();
}

function wait(trouble) {
  table.trouble = trouble;
  counts.value = "";
  announceChange(picker);
}

const chosenAttributes = () => [...byId("attribute-columns").querySelectorAll(":checked")].map(({ value }) => Number(value));

function troubleWithColumns(attributes) {
  const said = (message, remedy) => new FieldError(outcomeChoice, message, remedy);
  if (!attributes.length || !outcomeChoice.value) return said("Tick the attributes' columns, and choose the outcome's.", "");
  if (attributes.includes(Number(outcomeChoice.value))) return said("A column is either an attribute or the outcome.");
  if (attributes.length > MOST_ATTRIBUTES) return said(`Tick at most ${MOST_ATTRIBUTES} attributes. With more, many a count is one person's row.`);
}

/** The same question as a command, for what the page can't do. */
function command(attributes, ...flags) {
  const groups = attributes.map((column) => `--group ${quoted(sheet().titles[column])}`);
  const ofSheet = table.sheets.length > 1 ? [`--sheet ${quoted(sheet().name)}`] : [];
  const words = ["privacy-cost audit", quoted(table.name ?? "people.csv"), ...ofSheet, ...groups, ...flags, "--mechanism none"];
  return element("code", {}, words.join(" "));
}

function tooManyValues({ column, kinds, areNumbers }, attributes) {
  const title = sheet().titles[column];
  if (attributes.includes(column) || !areNumbers) {
    return new FieldError(outcomeChoice, `“${title}” has ${whole(kinds)} different values, so it holds neither groups nor a yes or no. Choose another column.`);
  }
  const message = `“${title}” holds amounts, and this page counts only a yes or no. This command compares their means, with the groups as people gave them and a smallest ratio of 95%:`;
  return new FieldError(outcomeChoice, message, command(attributes, `--value ${quoted(title)}`, "--min-ratio 0.95"));
}

async function countRows() {
  const opened = table;
  const attributes = chosenAttributes();
  const columns = (opened.columns = [...attributes, Number(outcomeChoice.value)]);
  byId("value-ticks").hidden = true;
  const trouble = troubleWithColumns(attributes);
  wait(trouble ?? new FieldError(outcomeChoice, "Counting…", ""));
  if (trouble) return;
  const { rows, crowded } = await ask(opened.worker, { task: "count", sheet: sheetChoice.selectedIndex, columns });
  const nonAnswers = crowded ? [] : await nonAnswersAmong(rows);
  if (table !== opened || opened.columns !== columns) return;
  if (crowded) return wait(tooManyValues(crowded, attributes));
  Object.assign(opened, { rows, nonAnswers });
  showValues();
}

/** If the service can't be asked, nothing is ticked, and the audit recognises them all the same. */
async function nonAnswersAmong(rows) {
  const names = new Set(rows.flatMap(({ values }) => values.slice(0, -1)).filter(Boolean));
  const text = JSON.stringify([...names].map((name) => ({ name, count: 0, events: 0 })));
  const request = { text, keyed_by: "reported_group", accept: ["missing_code", "possible_total"] };
  return post("v1/read", request, new AbortController().signal).then(({ non_answers: found }) => found, () => []);
}

/** Each value of a chosen column, with its label. */
function valuesAt(position) {
  const sizes = new Map();
  for (const { values, count } of table.rows) sizes.set(values.at(position), (sizes.get(values.at(position)) ?? 0) + count);
  return [...sizes.keys()].sort().map((value) => [value, `${value || "(blank)"}: ${whole(sizes.get(value))}`]);
}

function showValues() {
  const { columns, nonAnswers } = table;
  const titles = columns.map((column) => sheet().titles[column]);
  const list = (id, className, legend, items) =>
    byId(id) ?? element("fieldset", { className: `field ${className}`, id }, element("legend", {}, legend), element("div", {}, ...items));
  const meaning = ([value, label]) => element("label", {}, label, Object.assign(element("select", {}, ...options(Object.entries(MEANINGS))), { outcome: value }));
  const isUnsaid = (value) => !value || linesOf(fields.missing).includes(value) || (nonAnswers.includes(value) && !linesOf(fields.keep_group).includes(value));
  const unsaid = ([value, label]) => tick(value, label, { checked: isUnsaid(value), disabled: !value });
  byId("value-ticks").replaceChildren(
    list(`outcomes-${columns.at(-1)}`, "meanings", `What does each value of “${titles.at(-1)}” mean?`, valuesAt(-1).map(meaning)),
    ...titles.slice(0, -1).map((title, at) => list(`unsaid-${columns[at]}`, "ticks", `Which values of “${title}” mean “did not say”?`, valuesAt(at).map(unsaid))),
  );
  byId("value-ticks").hidden = false;
  attributeNames.value = titles.slice(0, -1).join("\n");
  writeCounts();
}

function writeCounts() {
  const { rows, columns } = table;
  const place = byId(`outcomes-${columns.at(-1)}`);
  const meanings = new Map([...place.querySelectorAll("select")].map((select) => [select.outcome, select.value]));
  const meaning = (wanted) => [...meanings.keys()].filter((value) => meanings.get(value) === wanted);
  if (meaning("").length) return wait(new FieldError(place, `Say what ${meaning("")[0] ? `“${meaning("")[0]}”` : "a blank"} means.`, ""));
  if (!meaning("selected").length) return wait(new FieldError(place, "At least one value must mean “selected”."));

  const totals = new Map();
  for (const { values, count } of rows) {
    const key = columns.length > 2 ? JSON.stringify(values.slice(0, -1)) : values[0];
    if (!totals.has(key)) totals.set(key, { selected: 0, other: 0, omitted: 0 });
    totals.get(key)[meanings.get(values.at(-1))] += count;
  }
  const line = (key, { selected, other, omitted } = totals.get(key)) => [key, selected + other, selected, omitted];
  // The people with no group come first, where they can't be taken for a row of totals.
  const lines = [...totals.keys()].sort().map((key) => line(key));
  counts.value = Papa.unparse([[columns.length > 2 ? "values" : "name", "count", "events", "omitted_rows"], ...lines], { newline: "\n" });
  if (!outcome.value || hasSuggestedOutcome()) outcome.value = outcomeInWords(sheet().titles[columns.at(-1)], meaning("selected"));
  table.trouble = null;
  announceChange(picker);
}

function markUnsaid({ value, checked }) {
  if (table.nonAnswers.includes(value)) setLine(fields.keep_group, value, !checked);
  else setLine(fields.missing, value, checked);
}

/** The command's stops on the columns that were not chosen. Those never reach the service, so they are made here. */
function* stops() {
  const { titles, profiles, shortRows, hasHiddenRows } = sheet();
  const attributes = table.columns.slice(0, -1);
  const outcomeFlag = `--prediction ${quoted(titles[table.columns.at(-1)])}`;
  if (hasHiddenRows) yield ["filtered_rows", "This workbook hides or filters rows, and they would be counted all the same. To keep only those that you see, copy them and paste them below."];
  if (shortRows) yield ["short_rows", `Some rows have fewer cells than the header (${whole(shortRows)}), so their values may stand in the wrong columns.`];
  for (const [column, title] of titles.entries()) {
    if (table.columns.includes(column)) continue;
    if (namesHeadCount(title) && profiles[column].couldCount) {
      yield ["forgotten_count", `“${title}” is titled like a head count, and each row would count as one person. If it is one, run:`, command(attributes, outcomeFlag, `--count ${quoted(title)}`)];
    }
    if (namesPerson(title) && profiles[column].recurs) {
      yield ["repeated_people", `The values of “${title}” recur, and each row would count as another person. If it says who a row is about, run:`, command(attributes, outcomeFlag, `--person ${quoted(title)}`)];
    }
    if (fields.rules.value === "nyc_ll144" && namesEthnicity(title) && !attributes.some((at) => namesEthnicity(titles[at]))) {
      yield ["separate_ethnicity", `“${title}” seems to hold Hispanic origin, which this law counts as a category beside the races. To fold it into race, run:`, command([...attributes, column], outcomeFlag, "--rules nyc_ll144")];
    }
  }
}

export function checkTable() {
  if (!table) return;
  if (table.trouble) throw table.trouble;
  for (const [code, message, ...remedies] of stops()) {
    if (!linesOf(fields.accept).includes(code)) throw new FieldError(picker, message, [...remedies, accepting(code)]);
  }
}

// Otherwise the same file could not be opened again once it has been mended.
picker.addEventListener("click", () => (picker.value = ""));
picker.addEventListener("change", () => picker.files.length && openTable(picker.files[0]));
sheetChoice.addEventListener("input", showColumns);
outcomeChoice.addEventListener("input", countRows);
byId("attribute-columns").addEventListener("input", countRows);
byId("value-ticks").addEventListener("input", ({ target }) => (target.type === "checkbox" ? markUnsaid(target) : writeCounts()));
byId("as-counts").addEventListener("click", useAsCounts);
byId("as-people").addEventListener("click", () => openTable(new Blob([counts.value]), true));
byId("close-table").addEventListener("click", () => {
  closeTable();
  picker.value = "";
  announceChange(picker);
});

// Counts that were typed or pasted are no longer those of the table.
counts.addEventListener("input", () => {
  closeTable();
  picker.value = "";
  forgetDescriptions();
  forgetChoices();
});

// People's rows must not get into the field, which is sent to the service and kept in the link.
function takeRows(event, text) {
  const [header, ...rows] = text.trimStart().split(/[\r\n]+/, 3);
  const continuesCounts = /[\t,;]\s*\d[\d,. ]*$/.test(header) && isCounts(counts.value) && text.length < 100_000;
  const replacesAll = counts.selectionEnd - counts.selectionStart === counts.value.length;
  if (!rows[0] || looksLikeCounts(text) || (continuesCounts && !replacesAll)) return;
  event.preventDefault();
  picker.value = "";
  openTable(new Blob([text]));
}
counts.addEventListener("paste", (event) => takeRows(event, event.clipboardData.getData("text/plain")));
counts.addEventListener("beforeinput", (event) => takeRows(event, event.data ?? ""));
