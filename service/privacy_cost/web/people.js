// A table of people, or of their numbers: its columns are chosen here, and it becomes counts by group.
// The rules on spellings, non-answers, codes and totals are the service's, which applies them to those counts.

import { isByLaw } from "./audit-rule.js";
import { commandFor, outcomeOptions } from "./command.js";
import { announceChange, button, byId, element, linesOf, options, tick } from "./dom.js";
import { FieldError } from "./errors.js";
import { areTitlesOfCounts, looksLikeCounts, namesHeadCount } from "./headers.js";
import { whole } from "./numbers.js";
import { stopsAtColumns, stopsAtEthnicity, stopsAtHiddenRows } from "./table-stops.js";
import {
  countsAsText,
  markUnsaid,
  nonAnswersAmong,
  outcomeInWords,
  showValues,
  troubleWithValues,
  valuesMeaning,
} from "./table-values.js";
import { accepting, forgetChoices } from "./trouble.js";

const fields = document.querySelector("#audit form").elements;
const { counts, attribute_names: attributeNames, outcome, data_source: dataSource } = fields;
const panel = byId("people");
const picker = byId("table-picker");
const sheetChoice = byId("sheet");
const outcomeChoice = byId("outcome-column");
const headCountChoice = byId("head-count-column");
const outcomeKind = byId("outcome-kind");
const MOST_ATTRIBUTES = 3;

/** The open table: its worker, its sheets, the user's choice of columns, its rows counted by those, and what
 * still has to be mended. With its panel hidden, it has been taken as counts. */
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
// They are known by their form, which outlives a reload and a link.
const hasSuggestedOutcome = () => /^“.*” (is “.*”|counts those selected)\.$/.test(outcome.value);

/** What was filled in from one table must not describe the next, and what the user wrote stays. */
function forgetDescriptions() {
  if (hasSuggestedOutcome()) outcome.value = attributeNames.value = "";
  if (/^The file .*\.\w+\.$/.test(dataSource.value)) dataSource.value = "";
}

/** It `holds` "people" or "counts" where the user has said so, and its header decides otherwise. */
export async function openTable(file, holds = null) {
  closeTable();
  forgetDescriptions();
  forgetChoices();
  const worker = new Worker(new URL("table-worker.js", import.meta.url));
  const opened = { worker, name: file.name };
  table = opened;
  dataSource.value ||= sourceInWords(file.name);
  wait(new FieldError(picker, "Reading the table…", ""));
  try {
    opened.sheets = await ask(worker, { task: "open", file });
  } catch (error) {
    if (table === opened) wait(new FieldError(picker, error.message));
    return;
  }
  if (table !== opened) return;
  sheetChoice.replaceChildren(...opened.sheets.map(({ name }) => element("option", {}, name)));
  sheetChoice.closest(".field").hidden = opened.sheets.length < 2;
  if (!holds && opened.sheets.length === 1 && areTitlesOfCounts(sheet().titles)) return useAsCounts();
  showColumns(holds);
}

/** For a table that was taken as counts, or pasted as such. */
export function chooseColumns(holds) {
  if (table) showColumns(holds);
  else openTable(new Blob([counts.value]), holds);
}

async function useAsCounts() {
  const text = await ask(table.worker, { task: "text", sheet: sheetChoice.selectedIndex });
  table.trouble = null;
  panel.hidden = true;
  byId("table-note").textContent = "";
  counts.value = text;
  vouched = counts.value;
  announceChange(picker);
}

function showColumns(holds) {
  const { titles, size } = sheet();
  panel.hidden = false;
  byId("table-note").textContent = `${table.name ?? "The pasted table"} has ${whole(size)} rows below its header.`;
  byId("attribute-columns").replaceChildren(...titles.map((title, at) => tick(at, title)));
  outcomeChoice.replaceChildren(...options([["", "Choose one"], ...titles.entries()]));
  headCountChoice.replaceChildren(...options([["", "None: a row is one person"], ...titles.entries()]));
  if (holds === "counts") headCountChoice.selectedIndex = titles.findIndex(namesHeadCount) + 1;
  outcomeKind.value = "";
  table.meanings = {};
  byId("value-ticks").replaceChildren();
  countRows();
}

/** `trouble` is an error, or a function that gives one if it depends on the rest of the form. */
function wait(trouble) {
  table.trouble = trouble instanceof Error ? () => trouble : trouble;
  counts.value = "";
  announceChange(picker);
}

const columnIn = (select) => (select.value ? Number(select.value) : null);

function readChoice() {
  const { titles, profiles, name } = sheet();
  const outcomeColumn = columnIn(outcomeChoice);
  const headCount = columnIn(headCountChoice);
  // Beside a head count, whole numbers may be people too, or else codes for what happened.
  const couldBeEvents = headCount !== null && outcomeColumn !== null && profiles[outcomeColumn].couldCount;
  return {
    fileName: table.name,
    sheetName: table.sheets.length > 1 ? name : null,
    titles,
    attributes: [...byId("attribute-columns").querySelectorAll(":checked")].map(({ value }) => Number(value)),
    outcome: outcomeColumn,
    headCount,
    couldBeEvents,
    isEvents: couldBeEvents && outcomeKind.value === "events",
  };
}

function troubleWithColumns({ attributes, outcome, headCount, couldBeEvents }) {
  const said = (message, remedy) => new FieldError(outcomeChoice, message, remedy);
  if (!attributes.length || outcome === null) {
    return said("Tick the attributes' columns, and choose the outcome's.", "");
  }
  if (attributes.includes(outcome)) return said("A column is either an attribute or the outcome.");
  if (attributes.length > MOST_ATTRIBUTES) {
    return said(`Tick at most ${MOST_ATTRIBUTES} attributes. With more, many a count is one person's row.`);
  }
  if ([...attributes, outcome].includes(headCount)) {
    return new FieldError(headCountChoice, "The head count needs a column of its own.");
  }
  if (couldBeEvents && !outcomeKind.value) return new FieldError(outcomeKind, "Choose one.", "");
}

function tooManyValues({ column, kinds, areNumbers }, choice) {
  const title = choice.titles[column];
  if (choice.attributes.includes(column) || !areNumbers) {
    return new FieldError(
      outcomeChoice,
      `“${title}” has ${whole(kinds)} different values, so it holds neither groups nor a yes or no. Choose another column.`,
    );
  }
  const message = `“${title}” holds amounts, and this page counts only a yes or no. This command compares their means, with a smallest ratio of 95%:`;
  return new FieldError(outcomeChoice, message, commandFor("audit", choice, { value: title, min_ratio: 0.95 }));
}

async function countRows() {
  const opened = table;
  const choice = readChoice();
  const isCurrent = () => table === opened && opened.choice === choice;
  opened.choice = choice;
  outcomeKind.closest(".field").hidden = !choice.couldBeEvents;
  byId("value-ticks").hidden = true;
  const trouble = troubleWithColumns(choice);
  wait(trouble ?? new FieldError(outcomeChoice, "Counting…", ""));
  if (trouble) return;
  try {
    const { rows, crowded, hasTotals } = await ask(opened.worker, {
      task: "count",
      sheet: sheetChoice.selectedIndex,
      choice,
    });
    const nonAnswers = crowded ? [] : await nonAnswersAmong(rows);
    if (!isCurrent()) return;
    if (crowded) return wait(() => tooManyValues(crowded, choice));
    Object.assign(opened, { rows, nonAnswers, hasTotals });
    showValues(table);
    attributeNames.value = choice.attributes.map((column) => choice.titles[column]).join("\n");
    writeCounts();
  } catch (error) {
    if (isCurrent()) wait(new FieldError(headCountChoice, error.message));
  }
}

function writeCounts() {
  const trouble = troubleWithValues(table);
  if (trouble) return wait(trouble);
  counts.value = countsAsText(table);
  if (!outcome.value || hasSuggestedOutcome()) outcome.value = outcomeInWords(table);
  table.trouble = null;
  announceChange(picker);
}

function offerAsHeadCount(column) {
  return button("It is the head count", () => {
    headCountChoice.value = column;
    countRows();
  });
}

function* stops() {
  yield* stopsAtHiddenRows(sheet());
  if (panel.hidden) return;
  const outcomeAsOptions = outcomeOptions(table);
  const facts = { ...sheet(), hasTotals: table.hasTotals };
  yield* stopsAtColumns(facts, table.choice, outcomeAsOptions, offerAsHeadCount);
  if (isByLaw()) yield* stopsAtEthnicity(table.choice, outcomeAsOptions);
}

const firstStop = () => [...stops()].find(({ code }) => !linesOf(fields.accept).includes(code));

export function checkTable() {
  if (!table) return;
  if (table.trouble) throw table.trouble();
  const stop = firstStop();
  if (!stop) return;
  const remedies = [stop.remedy ?? [], stop.code ? accepting(stop.code) : []].flat();
  throw new FieldError(picker, stop.message, remedies);
}

// Otherwise the same file could not be opened again once it has been mended.
picker.addEventListener("click", () => (picker.value = ""));
picker.addEventListener("change", () => picker.files.length && openTable(picker.files[0]));
sheetChoice.addEventListener("input", () => showColumns());
for (const field of [byId("attribute-columns"), outcomeChoice, headCountChoice, outcomeKind]) {
  field.addEventListener("input", countRows);
}
byId("value-ticks").addEventListener("input", ({ target }) => {
  if (target.type === "checkbox") markUnsaid(table, target);
  writeCounts();
});
byId("as-counts").addEventListener("click", useAsCounts);
byId("as-people").addEventListener("click", () => chooseColumns("people"));
byId("close-table").addEventListener("click", () => {
  if (!table.trouble && firstStop()) counts.value = ""; // Closing the table must be no way past its stop.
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
