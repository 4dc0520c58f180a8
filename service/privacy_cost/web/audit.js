// Audit: from pasted counts and the form to a request.

import { post } from "./api.js";
import { showCounts } from "./counts.js";
import { announceChange, button, byId, linesOf, showIf } from "./dom.js";
import { FieldError, checkFields, showError } from "./errors.js";
import { fraction, numberIn } from "./numbers.js";
import { checkTable, chooseColumns, closeTable, isCounts } from "./people.js";
import { offerReport } from "./report.js";
import { guardCounts } from "./small-counts.js";
import { toleranceOf } from "./tolerance.js";
import { choices, remediesFor } from "./trouble.js";
import { showTables, tablesOf } from "./verdict.js";
import { warningText } from "./wording.js";

const form = document.querySelector("#audit form");
const fields = form.elements;
const { counts, metric, mechanism, epsilon, domain, reference } = fields;
const tolerance = toleranceOf(form);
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

const LOCAL_LAW_144 = { compare_to: "highest", min_ratio: 0.8, exclude_below: 0.02, exclude_among: "everyone" };
const isByLaw = () => fields.rules.value === "nyc_ll144";

// A choice of `sums_of` that other counts left behind is hidden, and needs no warning.
const isOfUnusedChoice = ({ code }) => code === "unused_field";

let reading = { asked: "", lines: [], warnings: [] };

async function read(signal) {
  if (!isCounts(counts.value)) {
    throw new FieldError(counts, "Start with a header line that has the columns named below. A table with a row for each person can be opened above, or pasted whole.");
  }
  const request = {
    text: counts.value,
    keyed_by: "reported_group",
    metric: metric.value || undefined,
    noise_deviation: fields.noise_deviation.value ? numberIn(fields.noise_deviation) : undefined,
    sums_of: fields.sums_of.selectedIndex > 0 ? fields.sums_of.value : undefined,
    proxy_groups: fields.proxy_groups.value.trim() ? linesOf(fields.proxy_groups) : undefined,
    ...choices(),
  };
  const asked = JSON.stringify(request);
  if (asked !== reading.asked) reading = { asked, ...(await post("v1/read", request, signal)) };
  guard.noteReading(request.text, reading.population);
  return reading.population;
}

/** Shows the fields that these counts call for, and gives what they say. */
function optionsFor({ type, groups, binary, proxy_groups: proxy }) {
  const has = (key) => groups.some((row) => (row[key] ?? null) !== null);
  const wanted = { segments: has("segment"), answering: Boolean(proxy) || has("ask_chance") };
  const shown = { ...wanted, metric: type === "confusion_counts", noise_deviation: type === "noisy_counts", proxy_groups: proxy && fields.proxy_groups.value };
  shown.sums_of = fields.sums_of.selectedIndex > 0 && !reading.warnings.some(isOfUnusedChoice);
  for (const [name, isShown] of Object.entries(shown)) fields[name].closest(".field").hidden = !isShown;
  if (isByLaw() && (binary === false || proxy || (type === "confusion_counts" && metric.value !== "selection_rate"))) {
    throw new FieldError(fields.rules, "This law is about the selection rate, in groups that were not guessed by a proxy.");
  }
  tolerance.applyTo(binary === false ? "loss" : "rate");
  checkFields(form);
  const isDrawn = wanted.answering && fields.answering.value === "at_random";
  return { segments: wanted.segments ? fields.segments.value : undefined, answering: isDrawn ? "at_random" : undefined };
}

function mechanismInFile() {
  const field = fields.mechanism_file;
  let saved;
  try {
    saved = JSON.parse(field.value.replace(/^\ufeff/, ""));
  } catch {
    throw new FieldError(field, "This is not a mechanism's file, which is JSON.");
  }
  if ((saved?.format_version ?? 1) !== 1) throw new FieldError(field, "This file comes from a newer version.");
  return (saved?.ranking?.[0] ?? saved)?.mechanism ?? saved ?? {};
}

function mechanismFor({ groups }) {
  if (mechanism.value === "unsaid") throw new FieldError(mechanism, "Choose one. Correcting for noise that was never added would exaggerate every gap.", "");
  if (mechanism.value !== "randomized_response") return mechanism.value === "file" ? mechanismInFile() : { type: "none" };
  const possible = linesOf(domain);
  const pasted = [...new Set(groups.flatMap((row) => row.name ?? (row.values?.every(Boolean) ? row.values.join(" × ") : [])))];
  const unlisted = pasted.filter((name) => !possible.includes(name) && !reading.non_answers.includes(name));
  // One stray name among the user's own is a slip, which the service points out.
  if (unlisted.length && (unlisted.length === pasted.length || domain.value === domain.defaultValue)) {
    const use = () => announceChange(Object.assign(domain, { value: pasted.join("\n") }));
    const question = `Are the ${pasted.length} pasted groups all that a person could report? Add any that nobody did.`;
    throw new FieldError(domain, question, button("Use these names", use));
  }
  return { type: mechanism.value, epsilon: numberIn(epsilon), groups: possible };
}

byId("mechanism-picker").addEventListener("change", async ({ target: { files } }) => {
  if (files.length) announceChange(Object.assign(fields.mechanism_file, { value: await files[0].slice(0, 2 ** 23).text() }));
});

function ownRule() {
  return {
    compare_to: fields.compare_to.value,
    reference: (fields.compare_to.value === "reference" && reference.value.trim()) || undefined,
    exclude: fields.exclude.value.trim() ? linesOf(fields.exclude) : undefined,
    exclude_below: fraction(fields.exclude_below) || undefined,
    ...tolerance.read(),
  };
}

function attributeNames({ groups }) {
  const [first, names] = [groups.find(({ name, values }) => name || values), linesOf(fields.attribute_names)];
  const count = (first?.values ?? first?.name.split(" × "))?.length ?? names.length;
  if (names.length ? names.length !== count : isByLaw()) {
    throw new FieldError(fields.attribute_names, `The groups have ${count === 1 ? "one attribute" : `${count} attributes`}. Name each, such as “sex” or “race”.`, "");
  }
  return names.length ? names : Array.from({ length: count }, (_, at) => (count > 1 ? `attribute ${at + 1}` : "group"));
}

function reportOf(audit) {
  const texts = ["title", "outcome", "data_source", ...(isByLaw() ? ["rules", "distribution_date"] : [])];
  const names = linesOf(fields.attribute_names);
  const heading = Object.fromEntries(texts.map((name) => [name, fields[name].value.trim() || undefined]));
  return { audit, ...heading, accept: guard.isAgreed() ? ["tiny_cells"] : undefined, attribute_names: names.length ? names : undefined };
}

/** Counts may have several columns of labels, or a row for each yes and no. */
function needsColumns({ code, parameters }) {
  const isYesOrNo = code === "not_a_number" && /^'(yes|no|true|false|y|n)'$/i.test(parameters?.text);
  return code === "no_names" || code === "duplicate_group" || isYesOrNo;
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
    const options = optionsFor(population);
    return { mechanism: mechanismFor(population), population, ...options, accept: choices().accept, ...(isByLaw() ? LOCAL_LAW_144 : ownRule()) };
  },

  fieldAt(pointer, code) {
    const whole = { none: mechanism, file: fields.mechanism_file }[mechanism.value];
    const isUnknownReport = code === "unknown_group" && pointer.startsWith("/population");
    if (pointer.startsWith("/mechanism") || isUnknownReport) return whole ?? (pointer.endsWith("epsilon") ? epsilon : domain);
    return PLACES[pointer.match(/^\/\w+/)?.[0]];
  },

  remediesFor(error) {
    const remedies = remediesFor(error);
    return remedies.length || !needsColumns(error) ? remedies : [button("Choose the columns instead", () => chooseColumns("counts"))];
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
    showTables(tables, (shown) => signal.aborted || reveal(ofReading, shown));
    showCounts(request.population);
    offerReport(reportOf(request), signal);
  },
};
