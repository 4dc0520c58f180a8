// A plan's mechanisms: the efficiency of each against ε, and the people that each needs.

import { post } from "./api.js";
import { dots, draw, epsilonAxis, line, logGrid, percentAxis } from "./charts.js";
import { button, byId, download, fillTable } from "./dom.js";
import { percent, whole } from "./numbers.js";
import { problemText } from "./wording.js";

const FAMILIES = [
  ["randomized_response", "Randomized response", "blue", []],
  ["subset_selection", "Subset selection", "orange", [7, 5]],
  ["unary_encoding", "Unary encoding, optimized", "purple", [2, 4]],
];
// Beyond this a design takes too long to follow a slider.
const MOST_GROUPS_DESIGNED = 8;

function mechanismName({ type, variant, subset_size: size }) {
  if (type === "unary_encoding") return `Unary encoding, ${variant}`;
  if (type === "subset_selection") return `Subset selection, ${size} a report`;
  return type === "transition_matrix" ? "Designed for these groups" : "Randomized response";
}

function downloadButton(mechanism) {
  const text = JSON.stringify(mechanism, null, 2);
  const node = button("Download", () => download("mechanism.json", text, "application/json"));
  node.ariaLabel = `Download: ${mechanismName(mechanism)}`;
  return node;
}

/** Fetches the figures, and gives the function that shows them. */
export async function compareMechanisms(request, peopleWith, signal) {
  const { population, response_rates } = request;
  const { epsilon } = request.mechanism;
  const choice = { population, response_rates, epsilon };
  const size = population.groups.length;
  const epsilons = logGrid(Math.min(0.1, epsilon), Math.max(10, epsilon), size > 150 ? 25 : 61);
  const cells = async ({ mechanism, are }) => [
    mechanismName(mechanism),
    percent(are),
    whole(await peopleWith(mechanism)),
    downloadButton(mechanism),
  ];
  const titles = ["Mechanism", response_rates ? "Efficiency, with non-response" : "Efficiency", "People", "Its file"];
  // With two groups the subsets are randomized response, and would hide its line.
  const families = FAMILIES.filter(([type]) => size > 2 || type !== "subset_selection");
  const [{ ranking }, ...curves] = await Promise.all([
    post("v1/mechanisms/compare", choice, signal),
    ...families.map(([type]) => post("v1/curve", { population, family: { type }, epsilons }, signal)),
  ]);
  const rows = await Promise.all(ranking.filter((row) => row.mechanism.subset_size !== 1).map(cells));

  return async (efficiency, hardestGroup) => {
    const lines = families.map(([, label, paint, borderDash], index) => {
      const points = curves[index].points.map((point) => ({ x: point.epsilon, y: 100 * point.are }));
      return line(label, points, paint, { borderDash, order: FAMILIES.length - index });
    });
    const chosen = dots("Your ε", [{ x: epsilon, y: 100 * efficiency }], "blue", { clip: false });
    draw(byId("efficiency-chart"), [...lines, chosen], {
      x: epsilonAxis(epsilons),
      y: percentAxis("Efficiency", { min: 0, max: 100 }),
    });
    fillTable(byId("mechanisms"), titles, rows);

    const note = byId("design-note");
    const explanation =
      size === 2
        ? "For two groups, no mechanism beats randomized response."
        : `Efficiency is over all the gaps together. People are for the hardest gap, now that of ${hardestGroup}.`;
    note.textContent = explanation;
    if (size === 2 || size > MOST_GROUPS_DESIGNED) return;
    note.textContent = "Designing a mechanism for these groups…";
    try {
      const designed = await post("v1/mechanisms/design", choice, signal);
      fillTable(byId("mechanisms"), titles, [await cells(designed), ...rows]);
      note.textContent = explanation;
    } catch (error) {
      signal.throwIfAborted();
      note.textContent = `No designed mechanism is shown. ${problemText(error)}`;
    }
  };
}
