// Plan: the efficiency curve, the people needed and the mechanisms side by side.

import { post } from "./api.js";
import { dots, draw, epsilonAxis, line, logGrid, percentAxis } from "./charts.js";
import { byId, fillTable, fraction, percent, whole } from "./dom.js";
import { groupField, readGroups, setRowCount } from "./groups.js";

const FAMILIES = [
  ["randomized_response", "Randomized response", "blue", []],
  ["subset_selection", "Subset selection", "orange", [7, 5]],
  ["unary_encoding", "Unary encoding, optimized", "purple", [2, 4]],
];
const COUNTED = {
  true_positive_rate: "whose true outcome is positive",
  false_positive_rate: "whose true outcome is negative",
  precision: "whom the model selects",
};
// Beyond this a design takes too long to follow a slider.
const MOST_GROUPS_DESIGNED = 8;
const SAMPLE_SIZE = "v1/plan/sample-size";

const form = document.querySelector("#plan form");
const { epsilon, metric, rate, gap } = form.elements;
byId("slider").addEventListener("input", (event) => (epsilon.value = +(10 ** event.target.valueAsNumber).toPrecision(2)));

function mechanismName({ type, variant, subset_size: size }) {
  if (type === "unary_encoding") return `Unary encoding, ${variant}`;
  if (type === "subset_selection") return `Subset selection, ${size} a report`;
  return type === "transition_matrix" ? "Designed for these groups" : "Randomized response";
}

function showMechanisms(rows) {
  const cells = (row) => [mechanismName(row.mechanism), percent(row.are),  whole(row.people)];
  fillTable(byId("mechanisms"), ["Mechanism", "Efficiency", "People"], rows.map(cells));
}

export default {
  path: SAMPLE_SIZE,
  beforeRestoring: (state) => setRowCount(state.getAll("name").length),

  arrange() {
    const counted = COUNTED[metric.value];
    form.classList.toggle("all-counted", !counted);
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
      gap: fraction(gap),
    };
  },

  fieldAt(pointer) {
    const [, index, name] = pointer.match(/^\/population\/groups\/(\d+)\/(name|share)$/) ?? [];
    if (name) return groupField(index, name);
    return { "/gap": gap, "/population/rate": rate, "/mechanism/epsilon": epsilon }[pointer] ?? byId("groups");
  },

  async show(request, answer, signal, reveal) {
    const { population, response_rates } = request;
    const [people, chosen, size] = [{ population, response_rates }, request.mechanism.epsilon, population.groups.length];
    const epsilons = logGrid(Math.min(0.1, chosen), Math.max(10, chosen), size > 150 ? 25 : 61);
    const withPeople = async (row) => ({
      ...row,
      people: (await post(SAMPLE_SIZE, { ...request, mechanism: row.mechanism }, signal)).sample_size,
    });
    // With two groups the subsets are randomized response, and would hide its line.
    const families = FAMILIES.filter(([type]) => size > 2 || type !== "subset_selection");
    const [{ ranking }, ...curves] = await Promise.all([
      post("v1/mechanisms/compare", { ...people, epsilon: chosen }, signal),
      ...families.map(([type]) => post("v1/curve", { ...people, family: { type }, epsilons }, signal)),
    ]);
    const rows = await Promise.all(ranking.filter((row) => row.mechanism.subset_size !== 1).map(withPeople));
    const { are } = ranking.find((row) => row.mechanism.type === "randomized_response");

    reveal();
    byId("people-private").textContent = whole(answer.sample_size);
    byId("people-plain").textContent = whole(answer.sample_size_without_privacy);
    byId("efficiency").textContent = percent(are);
    const lines = families.map(([, label, paint, borderDash], index) =>
      line(label, curves[index].points.map((point) => ({ x: point.epsilon, y: 100 * point.are })), paint, { borderDash, order: FAMILIES.length - index }),
    );
    draw(byId("efficiency-chart"), [...lines, dots("Your ε", [{ x: chosen, y: 100 * are }], "blue", { clip: false })], {
      x: epsilonAxis(epsilons),
      y: percentAxis("Efficiency", { min: 0, max: 100 }),
    });
    showMechanisms(rows);

    const note = byId("design-note");
    note.textContent = size === 2
      ? "For two groups, no mechanism beats randomized response."
      : `Efficiency is over all the gaps together. People are for the hardest gap, now that of ${answer.limiting_group}.`;
    if (size === 2 || size > MOST_GROUPS_DESIGNED) return;
    const explanation = note.textContent;
    note.textContent = "Designing a mechanism for these groups…";
    try {
      showMechanisms([await withPeople(await post("v1/mechanisms/design", { ...people, epsilon: chosen }, signal)), ...rows]);
      note.textContent = explanation;
    } catch (error) {
      signal.throwIfAborted();
      note.textContent = `No designed mechanism is shown. ${error.message}`;
    }
  },
};
