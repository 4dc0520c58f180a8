// Audit: from pasted counts and the form to a request.

import { post } from "./api.js";
import { mechanismFieldAt, readMechanism } from "./audit-mechanism.js";
import { isByLaw, readRule, tolerance } from "./audit-rule.js";
import { showCounts } from "./counts.js";
import { button, byId, linesOf, linesOrNothing, showIf } from "./dom.js";
import { FieldError, checkFields, showError } from "./errors.js";
import { numberIn } from "./numbers.js";
import { checkTable, chooseColumns, closeTable, isCounts } from "./people.js";
import { offerReport } from "./report.js";
import rules from "./rules.js";
import { guardCounts } from "./small-counts.js";
import { choices, remediesFor, unquoted } from "./trouble.js";
import { showTables, tablesOf } from "./verdict.js";
import { warningText } from "./wording.js";

const form = document.querySelector("#audit form");
const fields = form.elements;
const { counts, metric, mechanism, reference } = fields;
const guard = guardCounts(counts, byId("audit-consent"));
const PLACES = {
  ...tolerance.places,
  "/text": counts,
  "/population": counts,
  "/metric": metric,
  "/reference": reference,
  "/noise_deviation": fields.noise_deviation,
  "/sums_of": fields.sums_of,
  "/proxy_groups": fields.proxy_groups,
  "/exclude": fields.exclude,
  "/exclude_below": fields.exclude_below,
  "/segments": fields.segments,
  "/answering": fields.answering,
  "/accept": fields.accept,
  "/missing": fields.missing,
  "/keep_group": fields.keep_group,
};

// A choice of `sums_of` that other counts left behind is hidden, and needs no warning.
const isOfUnusedChoice = ({ code }) => code === "unused_field";

let reading = { asked: "", lines: [], warnings: [] };

async function read(signal) {
  if (!isCounts(counts.value)) {
    throw new FieldError(
      counts,
      "Start with a header line that has the columns named below. A table with a row for each person can be opened above, or pasted whole.",
    );
  }
  const request = {
    text: counts.value,
    keyed_by: "reported_group",
    metric: metric.value || undefined,
    noise_deviation: fields.noise_deviation.value ? numberIn(fields.noise_deviation) : undefined,
    sums_of: fields.sums_of.selectedIndex > 0 ? fields.sums_of.value : undefined,
    proxy_groups: linesOrNothing(fields.proxy_groups),
    ...choices(),
  };
  const asked = JSON.stringify(request);
  if (asked !== reading.asked) reading = { asked, ...(await post("v1/read", request, signal)) };
  guard.noteReading(request.text, reading.population);
  return reading.population;
}

const hasColumn = ({ groups }, column) => groups.some((row) => (row[column] ?? null) !== null);
const asksWhoAnswered = (population) => Boolean(population.proxy_groups) || hasColumn(population, "ask_chance");

function showFieldsFor(population) {
  const isShown = {
    segments: hasColumn(population, "segment"),
    answering: asksWhoAnswered(population),
    metric: population.type === "confusion_counts",
    noise_deviation: population.type === "noisy_counts",
    proxy_groups: population.proxy_groups && fields.proxy_groups.value,
    sums_of: fields.sums_of.selectedIndex > 0 && !reading.warnings.some(isOfUnusedChoice),
  };
  for (const name of Object.keys(isShown)) fields[name].closest(".field").hidden = !isShown[name];
}

function checkFitForLaw({ type, binary, proxy_groups: proxyGroups }) {
  const isOtherRate = type === "confusion_counts" && metric.value !== "selection_rate";
  if (binary === false || isOtherRate || proxyGroups) {
    const message = "This law is about the selection rate, in groups that were not guessed by a proxy.";
    throw new FieldError(fields.rules, message);
  }
}

function attributeNames({ groups }) {
  const names = linesOf(fields.attribute_names);
  const named = groups.find(({ name, values }) => name || values);
  const values = named?.values ?? named?.name.split(" × ");
  const count = values?.length ?? names.length;
  if (names.length && names.length === count) return names;
  if (names.length || isByLaw()) {
    const attributes = count === 1 ? "one attribute" : `${count} attributes`;
    const question = `The groups have ${attributes}. Name each, such as “sex” or “race”.`;
    throw new FieldError(fields.attribute_names, question, "");
  }
  return Array.from({ length: count }, (_, at) => (count > 1 ? `attribute ${at + 1}` : "group"));
}

function reportOf(audit) {
  const texts = ["title", "outcome", "data_source"];
  if (isByLaw()) texts.push("rules", "distribution_date");
  const heading = Object.fromEntries(texts.map((name) => [name, fields[name].value.trim() || undefined]));
  return {
    audit,
    ...heading,
    accept: guard.isAgreed() ? ["tiny_cells"] : undefined,
    attribute_names: linesOrNothing(fields.attribute_names),
  };
}

/** Counts may have several columns of labels, or a row for each yes and no. */
function needsColumns({ code, parameters }) {
  if (code === "not_a_number") return rules.yesOrNo.includes(unquoted(parameters?.text ?? "").toLowerCase());
  return code === "no_names" || code === "duplicate_group";
}

export default {
  path: "v1/audit",
  check: checkTable,
  beforeRestoring: (state) => state.get("counts") === counts.value || closeTable(),

  arrange() {
    showIf(form, ".randomized", mechanism.value === "randomized_response");
    showIf(form, ".from-file", mechanism.value === "file");
    showIf(form, ".by-law", isByLaw());
    showIf(form, ".own-rule", !isByLaw());
    reference.closest(".field").hidden = fields.compare_to.value !== "reference";
    byId("made-up").hidden = counts.value !== counts.defaultValue;
    byId("as-people").hidden = !byId("people").hidden || !counts.value || counts.value === counts.defaultValue;
    tolerance.arrange();
  },

  async request(signal) {
    const population = await read(signal);
    showFieldsFor(population);
    if (isByLaw()) checkFitForLaw(population);
    tolerance.applyTo(population.binary === false ? "loss" : "rate");
    checkFields(form);
    const isDrawn = asksWhoAnswered(population) && fields.answering.value === "at_random";
    return {
      mechanism: readMechanism(population, reading.non_answers),
      population,
      segments: hasColumn(population, "segment") ? fields.segments.value : undefined,
      answering: isDrawn ? "at_random" : undefined,
      accept: choices().accept,
      ...readRule(),
    };
  },

  fieldAt(pointer, code) {
    const isUnknownReport = code === "unknown_group" && pointer.startsWith("/population");
    if (pointer.startsWith("/mechanism") || isUnknownReport) return mechanismFieldAt(pointer);
    return PLACES[pointer.match(/^\/\w+/)?.[0]];
  },

  remediesFor(error) {
    const remedies = remediesFor(error);
    if (remedies.length || !needsColumns(error)) return remedies;
    return [button("Choose the columns instead", () => chooseColumns("counts"))];
  },

  showWithheld({ withheld }) {
    for (const evidence of withheld ?? []) {
      showError(byId("audit"), counts, `The verdict is withheld. ${warningText(evidence)}`, remediesFor(evidence));
    }
  },

  placeOf(pointer) {
    const [, row] = pointer.match(/^\/population\/groups\/(\d+)/) ?? [];
    return row === undefined ? "" : `Line ${reading.lines[row]}: `;
  },

  async show(request, answer, signal, reveal) {
    const tables = await tablesOf(request, answer, attributeNames(request.population), signal);
    const ofReading = reading.warnings.filter((one) => !isOfUnusedChoice(one));
    showTables(tables, (shown) => {
      if (!signal.aborted) reveal(ofReading, shown);
    });
    showCounts(request.population);
    offerReport(reportOf(request), signal);
  },
};
