// Plan: the people needed, what ε reveals, and the ways to collect side by side.

import { post } from "./api.js";
import { byId, fillTable, showIf } from "./dom.js";
import { groupField, readGroups, setRowCount } from "./groups.js";
import { compareMechanisms } from "./mechanisms.js";
import { atMost, fraction, percent, whole } from "./numbers.js";
import { toleranceOf } from "./tolerance.js";
import { problemText } from "./wording.js";

const COUNTED = {
  true_positive_rate: "whose true outcome is positive",
  false_positive_rate: "whose true outcome is negative",
  precision: "whom the model selects",
};
const SAMPLE_SIZE = "v1/plan/sample-size";

const form = document.querySelector("#plan form");
const { question, epsilon, metric, rate, gap, records } = form.elements;
const tolerance = toleranceOf(form);
byId("slider").addEventListener("input", (event) => (epsilon.value = +(10 ** event.target.valueAsNumber).toPrecision(2)));

function showDisclosure({ disclosure }, chosen) {
  const { group, share, greatest_chance: chance } = disclosure.reduce((least, one) => (one.share < least.share ? one : least));
  byId("disclosure").textContent =
    `At ε = ${chosen}, seeing one person's randomized answer moves the chance that they are in '${group}' ` +
    `from ${percent(share)} to at most ${atMost(chance)}.`;
}

/** These may wait for the service's pool, so they come last. One that can't be had gives its reason. */
async function showWays(request, randomized, signal) {
  const held = records.valueAsNumber;
  const fill = (counter, asking) =>
    fillTable(byId("ways"), ["Way", "Who sees a true answer", "People to ask"], [
      ["Randomized answers", "Nobody", whole(randomized)],
      ["A trusted counter, who adds noise to the totals", "The counter", counter],
      [`Planned asking: randomized answers from some of ${whole(held)}, drawn by outcome`, "Nobody", asking],
    ]);
  fill("…", "…");
  const central = { type: "central", epsilon: request.mechanism.epsilon };
  const people = await Promise.all([
    post(SAMPLE_SIZE, { ...request, mechanism: central }, signal).then((plan) => whole(plan.sample_size), problemText),
    post("v1/plan/whom-to-ask", { ...request, sample_size: held }, signal).then((plan) => whole(plan.budget), problemText),
  ]);
  signal.throwIfAborted();
  fill(...people);
}

export default {
  path: SAMPLE_SIZE,
  beforeRestoring: (state) => setRowCount(state.getAll("name").length),

  arrange() {
    const counted = COUNTED[metric.value];
    showIf(form, ".counted", counted);
    showIf(form, ".for-gap", question.value !== "pass");
    showIf(form, ".for-pass", question.value === "pass");
    tolerance.arrange();
    byId("counted-note").textContent = counted ? `Under “Counted”, give the part of each group ${counted}.` : "";
    if (document.activeElement !== byId("slider") && epsilon.valueAsNumber > 0) byId("slider").value = Math.log10(epsilon.valueAsNumber);
    byId("slider").ariaValueText = epsilon.value;
  },

  request() {
    const { groups, responseRates } = readGroups(metric.value in COUNTED);
    return {
      mechanism: { type: "randomized_response", epsilon: epsilon.valueAsNumber },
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
    return question.value === "pass" ? form.elements.tolerance : gap;
  },

  async show(request, answer, signal, reveal) {
    const { mechanism, population, response_rates } = request;
    const peopleWith = async (other) => (await post(SAMPLE_SIZE, { ...request, mechanism: other }, signal)).sample_size;
    const [cost, withoutNoise, showMechanisms] = await Promise.all([
      post("v1/cost", { mechanism, population, response_rates }, signal),
      response_rates ? peopleWith({ type: "none" }) : answer.sample_size_without_privacy,
      compareMechanisms(request, peopleWith, signal),
    ]);

    reveal();
    byId("people-private").textContent = whole(answer.sample_size);
    byId("people-plain").textContent = whole(withoutNoise);
    byId("people-complete").textContent = whole(answer.sample_size_without_privacy);
    byId("people-complete").parentNode.hidden = !response_rates;
    byId("efficiency").textContent = percent(cost.are_privacy_only);
    showDisclosure(cost, mechanism.epsilon);
    await Promise.all([showWays(request, answer.sample_size, signal), showMechanisms(cost.are_privacy_only, answer.limiting_group)]);
  },
};
