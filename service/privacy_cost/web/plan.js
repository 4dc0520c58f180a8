// Plan: the people needed, what ε reveals, and the ways to collect side by side.

import { post } from "./api.js";
import { byId, fillTable, showIf } from "./dom.js";
import { groupField, readGroups, setRowCount } from "./groups.js";
import { compareMechanisms } from "./mechanisms.js";
import { atMost, fraction, numberIn, percent, rounded, roundedUp, whole } from "./numbers.js";
import { toleranceOf } from "./tolerance.js";
import { problemText } from "./wording.js";

const COUNTED = {
  true_positive_rate: "whose true outcome is positive",
  false_positive_rate: "whose true outcome is negative",
  precision: "whom the model selects",
};
const SAMPLE_SIZE = "v1/plan/sample-size";

const form = document.querySelector("#plan form");
const { known, people, question, epsilon, metric, rate, gap, records } = form.elements;
const tolerance = toleranceOf(form);
byId("slider").addEventListener("input", (event) => (epsilon.value = +(10 ** event.target.valueAsNumber).toPrecision(2)));

const findsEpsilon = () => known.value === "people";
byId("print-plan").addEventListener("click", () => print());

function showDisclosure({ disclosure }, chosen) {
  byId("disclosure-title").textContent = `What one answer reveals, at ε = ${chosen}`;
  fillTable(
    byId("disclosure"),
    ["The chance that a person is in", "Before", "After seeing their answer, at most"],
    disclosure.map(({ group, share, greatest_chance: chance }) => [group, percent(share), atMost(chance)]),
  );
}

/** On paper there is no form, so its entries are put in words. */
function showInputs({ population: { groups }, response_rates: answering }) {
  const described = groups.map(({ name, share, mean_h: counted }) => {
    const details = [answering && `${percent(answering[name])} answer`, counted && `${percent(counted)} counted`].filter(Boolean);
    return `${name} ${percent(share)}${details.length ? ` (${details.join(", ")})` : ""}`;
  });
  byId("plan-inputs").textContent =
    `Made on ${new Date().toLocaleDateString("en-CA")}. The metric is the ${metric.selectedOptions[0].text.toLowerCase()}, usually ${percent(fraction(rate), 6)}. ` +
    `The groups are ${described.join("; ")}. It assumes that people answer truly, once each, and whatever their outcome.`;
}

/** These may wait for the service's pool, so they come last. One that can't be had gives its reason. */
async function showWays(request, randomized, signal) {
  const held = records.value.trim() ? numberIn(records) : null;
  const fill = (counter, asking) =>
    fillTable(byId("ways"), ["Way", "Who sees a true answer", "People to ask"], [
      ["Randomized answers", "Nobody", whole(randomized)],
      ["A trusted counter, who adds noise to the totals", "The counter", counter],
      [`Planned asking: randomized answers from some${held ? ` of ${whole(held)}` : ""}, drawn by outcome`, "Nobody", asking],
    ]);
  fill("…", "…");
  const central = { type: "central", epsilon: request.mechanism.epsilon };
  const needed = await Promise.all([
    post(SAMPLE_SIZE, { ...request, mechanism: central }, signal).then((plan) => whole(plan.sample_size), problemText),
    held
      ? post("v1/plan/whom-to-ask", { ...request, sample_size: held }, signal).then((plan) => whole(plan.budget), problemText)
      : "Needs “People whose outcomes you hold”, under “More options”",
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
  showDisclosure(cost, mechanism.epsilon);
  await Promise.all([showWays(request, answer.sample_size, signal), showMechanisms(cost.are_privacy_only, answer.limiting_group)]);
}

export default {
  get path() {
    return findsEpsilon() ? "v1/plan/epsilon" : SAMPLE_SIZE;
  },
  beforeRestoring: (state) => setRowCount(state.getAll("name").length),

  arrange() {
    const counted = COUNTED[metric.value];
    showIf(form, ".counted", counted);
    showIf(form, ".for-gap", question.value !== "pass");
    showIf(form, ".for-pass", question.value === "pass");
    showIf(byId("plan"), ".knows-people", findsEpsilon());
    showIf(form, ".knows-epsilon", !findsEpsilon());
    tolerance.arrange();
    byId("counted-note").textContent = counted ? `Under “Counted”, give the part of each group ${counted}.` : "";
    if (document.activeElement !== byId("slider") && numberIn(epsilon) > 0) byId("slider").value = Math.log10(numberIn(epsilon));
    byId("slider").ariaValueText = epsilon.value;
  },

  request() {
    const { groups, responseRates } = readGroups(metric.value in COUNTED);
    const family = { type: "randomized_response" };
    return {
      ...(findsEpsilon() ? { family, sample_size: numberIn(people) } : { mechanism: { ...family, epsilon: numberIn(epsilon) } }),
      population: { type: "rates", rate: fraction(rate), groups },
      response_rates: responseRates,
      ...(question.value === "pass" ? { objective: "verdict", ...tolerance.read() } : { gap: fraction(gap) }),
    };
  },

  fieldAt(pointer) {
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
