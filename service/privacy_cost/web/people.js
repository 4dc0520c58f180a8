// A table with a row for each person: its columns and values are chosen here, and it becomes counts.

import { announceChange, byId, element } from "./dom.js";
import { FieldError } from "./errors.js";
import { whole } from "./numbers.js";

const { counts, attribute_names: attributeNames, outcome, data_source: dataSource } = document.querySelector("#audit form").elements;
const [panel, picker, sheetChoice, outcomeChoice] = ["people", "table-picker", "sheet", "outcome-column"].map(byId);
const MOST_ATTRIBUTES = 3;
const COUNT_TITLES = [["tp", "fp"], ["count", "events"], ["count", "sum_g"], ["events", "others"], ["positives", "negatives"]];

/** The open table: its worker, its sheets, its rows counted by the chosen columns, and what still has to be mended. */
let table = null;

/** Only such text may be sent to the service, since anything else could be people's rows. */
export function looksLikeCounts(text) {
  const words = new Set(text.slice(0, 5000).toLowerCase().replace(/sum g\b/g, "sum_g").match(/\w+/g));
  return COUNT_TITLES.some((titles) => titles.every((title) => words.has(title)));
}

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

/** What was filled in from one table must not describe the next, and what the user wrote stays. */
function suggest(field, text) {
  if (!field.value || field.value === field.dataset.suggested) field.value = field.dataset.suggested = text;
}

export async function openTable(file) {
  closeTable();
  const opened = (table = { worker: new Worker(new URL("table-worker.js", import.meta.url)), trouble: new FieldError(picker, "Reading the table…", "") });
  counts.value = "";
  suggest(dataSource, file.name ? `The file ${file.name}.` : "");
  announceChange(picker);
  try {
    opened.sheets = await ask(opened.worker, { task: "open", file });
  } catch (error) {
    opened.trouble = new FieldError(picker, error.message);
    return table === opened && announceChange(picker);
  }
  if (table !== opened) return;
  opened.name = file.name ?? "The pasted table";
  sheetChoice.replaceChildren(...opened.sheets.map(({ name }) => element("option", {}, name)));
  sheetChoice.closest(".field").hidden = opened.sheets.length < 2;
  panel.hidden = false;
  showColumns();
}

const tick = (value, text, checked = false) => element("label", {}, element("input", { type: "checkbox", value, checked }), text);
const ticked = (id) => [...(byId(id)?.querySelectorAll(":checked") ?? [])].map(({ value }) => value);

function showColumns() {
  const { titles, size } = table.sheets[sheetChoice.selectedIndex];
  byId("table-note").textContent = `${table.name} has ${whole(size)} rows below its header.`;
  byId("attribute-columns").replaceChildren(...titles.map((title, at) => tick(at, title)));
  outcomeChoice.replaceChildren(element("option", { value: "" }, "Choose one"), ...titles.map((title, at) => element("option", { value: at }, title)));
  byId("value-ticks").replaceChildren();
  countRows();
}

function wait(trouble) {
  table.trouble = trouble;
  counts.value = "";
  announceChange(picker);
}

async function countRows() {
  const [opened, attributes] = [table, ticked("attribute-columns")];
  const columns = (opened.columns = [...attributes, outcomeChoice.value].map(Number));
  byId("value-ticks").hidden = true;
  if (!attributes.length || !outcomeChoice.value) return wait(new FieldError(outcomeChoice, "Tick the attributes' columns, and choose the outcome's.", ""));
  if (attributes.includes(outcomeChoice.value)) return wait(new FieldError(outcomeChoice, "A column is either an attribute or the outcome."));
  if (attributes.length > MOST_ATTRIBUTES) return wait(new FieldError(outcomeChoice, `Tick at most ${MOST_ATTRIBUTES} attributes. With more, many a count is one person's row.`));
  wait(new FieldError(outcomeChoice, "Counting…", ""));
  const isCurrent = () => table === opened && opened.columns === columns;
  try {
    const rows = await ask(opened.worker, { task: "count", sheet: sheetChoice.selectedIndex, columns });
    if (isCurrent()) showValues(Object.assign(opened, { rows }));
  } catch (error) {
    if (isCurrent()) wait(new FieldError(outcomeChoice, error.message));
  }
}

function showValues({ rows, columns, sheets }) {
  const { titles } = sheets[sheetChoice.selectedIndex];
  const list = (kind, position, legend) => {
    const [id, sizes] = [`${kind}-${columns.at(position)}`, new Map()];
    for (const { values, count } of rows) sizes.set(values.at(position), (sizes.get(values.at(position)) ?? 0) + count);
    const boxes = [...sizes.keys()].sort().map((value) => tick(value, `${value || "(blank)"}: ${whole(sizes.get(value))}`, !value && kind !== "selected"));
    // A blank attribute can't be a group.
    if (kind === "unsaid" && sizes.has("")) boxes[0].firstChild.disabled = true;
    return byId(id) ?? element("fieldset", { className: "field ticks", id }, element("legend", {}, legend), element("div", {}, ...boxes));
  };
  const [names, outcomeTitle] = [columns.slice(0, -1).map((column) => titles[column]), titles[columns.at(-1)]];
  byId("value-ticks").replaceChildren(
    list("selected", -1, `Which values of “${outcomeTitle}” mean “selected”?`),
    list("undecided", -1, "Which mean that there is no outcome? Those rows are left out."),
    ...names.map((name, at) => list("unsaid", at, `Which values of “${name}” mean “did not say”?`)),
  );
  byId("value-ticks").hidden = false;
  attributeNames.value = attributeNames.dataset.suggested = names.join("\n");
  writeCounts();
}

function writeCounts() {
  const { rows, columns, sheets } = table;
  const [selected, undecided] = ["selected", "undecided"].map((kind) => ticked(`${kind}-${columns.at(-1)}`));
  const place = byId(`selected-${columns.at(-1)}`);
  if (!selected.length) return wait(new FieldError(place, "Tick at least one value.", ""));
  if (selected.some((value) => undecided.includes(value))) return wait(new FieldError(place, "A value can't mean both “selected” and no outcome."));
  const unsaid = columns.slice(0, -1).map((column) => ticked(`unsaid-${column}`));
  const totals = new Map();
  for (const { values, count } of rows) {
    const [group, result] = [unsaid.map((codes, at) => (codes.includes(values[at]) ? "" : values[at])), values.at(-1)];
    const key = group.length > 1 ? JSON.stringify(group) : group[0];
    const [counted, events, omitted] = totals.get(key) ?? [0, 0, 0];
    totals.set(key, undecided.includes(result) ? [counted, events, omitted + count] : [counted + count, events + count * selected.includes(result), omitted]);
  }
  // The people with no group come first, where they can't be taken for a row of totals.
  const lines = [...totals.keys()].sort().map((key) => [key, ...totals.get(key)]);
  counts.value = Papa.unparse([[unsaid.length > 1 ? "values" : "name", "count", "events", "omitted_rows"], ...lines], { newline: "\n" });
  suggest(outcome, `“${sheets[sheetChoice.selectedIndex].titles[columns.at(-1)]}” is ${selected.map((value) => `“${value}”`).join(" or ")}.`);
  table.trouble = null;
  announceChange(picker);
}

export function checkTable() {
  if (table?.trouble) throw table.trouble;
}

/** Counts that were typed or pasted are no longer those of the table. */
function leaveTable() {
  closeTable();
  picker.value = "";
  for (const field of [attributeNames, outcome, dataSource]) suggest(field, "");
}

// Otherwise the same file could not be opened again once it has been mended.
picker.addEventListener("click", () => (picker.value = ""));
picker.addEventListener("change", () => picker.files.length && openTable(picker.files[0]));
sheetChoice.addEventListener("input", showColumns);
outcomeChoice.addEventListener("input", countRows);
byId("attribute-columns").addEventListener("input", countRows);
byId("value-ticks").addEventListener("input", writeCounts);
byId("close-table").addEventListener("click", () => {
  leaveTable();
  announceChange(counts);
});
counts.addEventListener("input", leaveTable);

// People's rows must not get into the field, which is sent to the service and kept in the link.
function takeRows(event, text) {
  const [header, ...rows] = text.trimStart().split(/[\r\n]+/, 3);
  const continuesCounts = /[\t,;]\s*\d[\d,. ]*$/.test(header) && looksLikeCounts(counts.value) && text.length < 100_000;
  const replacesAll = counts.selectionEnd - counts.selectionStart === counts.value.length;
  if (!rows[0] || looksLikeCounts(text) || (continuesCounts && !replacesAll)) return;
  event.preventDefault();
  picker.value = "";
  openTable(new Blob([text]));
}
counts.addEventListener("paste", (event) => takeRows(event, event.clipboardData.getData("text/plain")));
counts.addEventListener("beforeinput", (event) => takeRows(event, event.data ?? ""));
