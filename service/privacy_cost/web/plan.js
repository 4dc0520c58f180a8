// Plan: the people needed, what ε reveals, and the ways to collect side by side.

import { post } from "./api.js";
import { showCosts } from "./costs.js";
import { byId, element, fillTable, showIf } from "./dom.js";
import { FieldError } from "./errors.js";
import { groupField, readGroups, setRowCount } from "./groups.js";
import { looksLikeCounts } from "./headers.js";
import { compareMechanisms } from "./mechanisms.js";
import { atMost, fraction, numberIn, percent, rounded, roundedUp, whole } from "./numbers.js";
import { guardCounts } from "./small-counts.js";
import { toleranceOf } from "./tolerance.js";
import { problemText } from "./wording.js";

const COUNTED = {
  true_positive_rate: "whose true outcome is positive",
  false_positive_rate: "whose true outcome is negative",
  precision: "whom the model selects",
};
const SAMPLE_SIZE = "v1/plan/sample-size";

const form = document.querySelector("#plan form");
const { known, people, question, epsilon, metric, rate, gap, records, pilot } = form.elements;
const tolerance = toleranceOf(form);
const guard = guardCounts(pilot, byId("plan-consent"));
byId("slider").addEventListener(
  "input",
  (event) => (epsilon.value = +(10 ** event.target.valueAsNumber).toPrecision(2)),
);

const hasPilot = () => pilot.value.trim() !== "";
const findsEpsilon = () => known.value === "people";
byId("print-plan").addEventListener("click", () => print());

function showDisclosure({ disclosure }, chosen) {
  byId("disclosure-title").textContent = `What one answer reveals, at ε = ${chosen}`;
  const someDecline = disclosure[0].chance_if_declined !== null;
  const ifDeclining = (cell) => (someDecline ? [cell] : []);
  byId("declining-note").hidden = !someDecline;
  fillTable(
    byId("disclosure"),
    [
      "The chance that a person is in",
      "Before",
      "After seeing their answer, at most",
      ...ifDeclining("After seeing that they declined"),
    ],
    disclosure.map((row) => [
      row.group,
      percent(row.share),
      atMost(row.greatest_chance),
      ...ifDeclining(percent(row.chance_if_declined ?? 0)),
    ]),
  );
}

function groupsInWords({ population: { groups }, response_rates: answering }) {
  const described = groups.map(({ name, share, mean_h: counted }) => {
    const details = [
      answering && `${percent(answering[name])} answer`,
      counted && `${percent(counted)} counted`,
    ].filter(Boolean);
    return `${name} ${percent(share)}${details.length ? ` (${details.join(", ")})` : ""}`;
  });
  return `The metric is the ${metric.selectedOptions[0].text.toLowerCase()}, usually ${percent(fraction(rate), 6)}. The groups are ${described.join("; ")}.`;
}

/** On paper there is no form, so its entries are put in words. */
function showInputs(request) {
  const source = hasPilot()
    ? `The figures come from a pilot of ${request.population.groups.map(({ name }) => name).join(", ")}.`
    : groupsInWords(request);
  byId("plan-inputs").textContent =
    `Made on ${new Date().toLocaleDateString("en-CA")}, for 95% confidence. ${source} It assumes that people answer truly, once each, and whatever their outcome.`;
}

async function pilotPopulation(signal) {
  const text = pilot.value;
  if (!looksLikeCounts(text)) {
    throw new FieldError(
      pilot,
      "Start with a header line that has the columns named below. A row for each person is never sent.",
    );
  }
  const { population } = await post("v1/read", { text, keyed_by: "true_group", metric: metric.value }, signal);
  guard.noteReading(text, population);
  return population;
}

function typedPopulation() {
  const { groups, responseRates } = readGroups(metric.value in COUNTED);
  return { population: { type: "rates", rate: fraction(rate), groups }, response_rates: responseRates };
}

/** A gap between rates is in points, and one between a pilot's real values is in their own units. */
function goalFor(population) {
  const isRate = population.binary !== false;
  gap.labels[0].firstChild.textContent = isRate ? "Gap to detect, points " : "Gap to detect, in the values' units ";
  form.elements.rule.options[1].textContent = isRate ? "Largest gap, points" : "Largest gap, own units";
  if (question.value !== "pass") return { gap: isRate ? fraction(gap) : numberIn(gap) };
  const isInOwnUnits = !isRate && form.elements.rule.value === "max_gap";
  return {
    objective: "verdict",
    ...(isInOwnUnits ? { max_gap: numberIn(form.elements.tolerance) } : tolerance.read()),
  };
}

/** These may wait for the service's pool, so they come last. One that can't be had gives its reason. */
async function showWays(request, randomized, signal) {
  const held = records.value.trim() ? numberIn(records) : null;
  const fill = (counter, asking) =>
    fillTable(
      byId("ways"),
      ["Way", "Who sees a true answer", "People to ask"],
      [
        ["Randomized answers", "Nobody", whole(randomized)],
        ["A trusted counter, who adds noise to the totals", "The counter", counter],
        [
          `Planned asking: randomized answers from some${held ? ` of ${whole(held)}` : ""}, drawn by outcome`,
          "Nobody",
          asking,
        ],
      ],
    );
  fill("…", "…");
  const central = { type: "central", epsilon: request.mechanism.epsilon };
  const needed = await Promise.all([
    post(SAMPLE_SIZE, { ...request, mechanism: central }, signal).then((plan) => whole(plan.sample_size), problemText),
    held
      ? post("v1/plan/whom-to-ask", { ...request, sample_size: held }, signal).then(
          (plan) => whole(plan.budget),
          problemText,
        )
      : element("span", { className: "on-screen" }, "Needs “People whose outcomes you hold”, under “More options”"),
  ]);
  signal.throwIfAborted();
  fill(...needed);
}

async function showAtEpsilon(request, answer, signal, reveal) {
  const { mechanism, population, response_rates } = request;
  const peopleWith = async (other) => (await post(SAMPLE_SIZE, { ...request, mechanism: other }, signal)).sample_size;
  const [cost, withoutNoise, showMechanisms] = await Promise.all([
    post("v1/cost", { mechanism, population, response_rates }, signal),
    response_rates ? peopleWith({ type: "none" }) : answer.sample_size_without_privacy,
    compareMechanisms(request, peopleWith, signal),
  ]);

  reveal();
  byId("smallest-epsilon").textContent = rounded(mechanism.epsilon);
  byId("people-private").textContent = whole(answer.sample_size);
  byId("people-plain").textContent = whole(withoutNoise);
  byId("people-complete").textContent = whole(answer.sample_size_without_privacy);
  byId("people-complete").parentNode.hidden = !response_rates;
  byId("efficiency").textContent = percent(cost.are_privacy_only);
  byId("people-assured").textContent = whole(answer.assured_sample_size ?? 0);
  byId("people-assured").parentNode.hidden = !answer.assured_sample_size;
  showCosts(cost);
  showDisclosure(cost, mechanism.epsilon);
  await Promise.all([
    showWays(request, answer.sample_size, signal),
    showMechanisms(cost.are_privacy_only, answer.limiting_group),
  ]);
}

export default {
  get path() {
    return findsEpsilon() ? "v1/plan/epsilon" : SAMPLE_SIZE;
  },
  beforeRestoring: (state) => setRowCount(state.getAll("name").length),

  arrange() {
    const counted = !hasPilot() && COUNTED[metric.value];
    showIf(form, ".no-pilot", !hasPilot());
    gap.max = hasPilot() ? "" : 100;
    showIf(form, ".counted", counted);
    showIf(form, ".for-gap", question.value !== "pass");
    showIf(form, ".for-pass", question.value === "pass");
    showIf(byId("plan"), ".knows-people", findsEpsilon());
    showIf(form, ".knows-epsilon", !findsEpsilon());
    tolerance.arrange();
    byId("counted-note").textContent = counted ? `Under “Counted”, give the part of each group ${counted}.` : "";
    if (document.activeElement !== byId("slider") && numberIn(epsilon) > 0) {
      byId("slider").value = Math.log10(numberIn(epsilon));
    }
    byId("slider").ariaValueText = epsilon.value;
  },

  async request(signal) {
    const study = hasPilot() ? { population: await pilotPopulation(signal) } : typedPopulation();
    const family = { type: "randomized_response" };
    return {
      ...(findsEpsilon()
        ? { family, sample_size: numberIn(people) }
        : { mechanism: { ...family, epsilon: numberIn(epsilon) } }),
      ...study,
      ...goalFor(study.population),
    };
  },

  fieldAt(pointer) {
    if (hasPilot() && /^\/(population|text|sums_of|noise_deviation)/.test(pointer)) return pilot;
    const [, index, name] = pointer.match(/^\/population\/groups\/(\d+)\/(name|share)$/) ?? [];
    if (name) return groupField(index, name);
    if (pointer === "/population/rate") return rate;
    if (pointer.startsWith("/population")) return byId("groups");
    if (pointer === "/mechanism/epsilon") return epsilon;
    if (pointer === "/sample_size") return people;
    return question.value === "pass" ? form.elements.tolerance : gap;
  },

  async show(request, answer, signal, reveal) {
    const revealPlan = () => {
      // What ε reveals has a table of its own.
      reveal([], { ...answer, summary: answer.summary.split(" One report moves")[0] });
      showIf(byId("plan"), ".feasible", answer.feasible !== false);
      showInputs(request);
    };
    if (!request.family) return showAtEpsilon(request, answer, signal, revealPlan);
    if (!answer.feasible) return revealPlan();
    const { family, sample_size: _, ...goal } = request;
    const chosen = { ...goal, mechanism: { ...family, epsilon: roundedUp(answer.epsilon) } };
    await showAtEpsilon(chosen, await post(SAMPLE_SIZE, chosen, signal), signal, revealPlan);
  },
};
