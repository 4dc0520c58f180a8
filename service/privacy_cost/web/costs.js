// A plan's main figures: ψ, σ², σ̃², the efficiencies and the covariances, each with how to read it.

import { byId, element, fillTable } from "./dom.js";
import { rounded } from "./numbers.js";

const FIGURES = [
  ["psi", "ψ", "The share of a true gap that shows between the reported groups."],
  ["sigma2", "σ²", "A gap's variance per person with the true groups. Its standard error is √(σ² / people)."],
  ["sigma2_private", "σ̃²", "The same, with randomized and missing answers."],
  ["are", "ARE", "σ² / σ̃²: what one person is worth, in people with true groups."],
  ["are_missing_only", "Missing-data ARE", "The ARE if answers were missing, but not randomized."],
];

const shown = (value, otherwise) => (value === null ? otherwise : rounded(value, 4));
const range = (interval) => (interval ? `${shown(interval.low, "0")} to ${shown(interval.high, "∞")}` : "–");

function matrix(title, rows, names) {
  const table = element("table");
  fillTable(
    table,
    ["Gap of", ...names],
    rows.map((row, at) => [names[at], ...row.map((value) => rounded(value, 4))]),
  );
  return [element("h3", {}, title), element("div", { className: "scroll", tabIndex: 0 }, table)];
}

export function showCosts(cost) {
  const ifPilot = (cell) => (cost.intervals ? [cell] : []);
  const rows = FIGURES.map(([field, name, reading]) => [
    name,
    shown(cost[field], "see Ψ"),
    ...ifPilot(range(cost.intervals?.[field])),
    reading,
  ]);
  fillTable(byId("costs"), ["Figure", "Value", ...ifPilot("95% interval"), "How to read it"], rows);
  const names = cost.gaps.map(({ group }) => group);
  byId("covariances").lastElementChild.replaceChildren(
    ...matrix("With the true groups", cost.covariance, names),
    ...matrix("With randomized and missing answers", cost.covariance_private, names),
    ...(cost.psi === null && cost.psi_matrix
      ? matrix("Ψ: the reported gaps are Ψ times the true ones", cost.psi_matrix, names)
      : []),
  );
}
