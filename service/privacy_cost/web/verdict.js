// An audit's verdict over all its tables, and what it rests on.

import { post } from "./api.js";
import { button, byId, element } from "./dom.js";
import { showFindings } from "./findings.js";

const BY_GRAVITY = ["pass", "inconclusive", "fail"];

/** As in the report, an intersection has a table for each attribute and one for all, and the gravest verdict stands. */
export async function tablesOf(request, answer, names, signal) {
  const tableOf = async (name, at) => {
    const own = { ...request, attributes: [at], reference: undefined, exclude: undefined };
    return { title: `By ${name}`, request: own, answer: await post("v1/audit", own, signal) };
  };
  const alone = names.length < 2 ? [] : await Promise.all(names.map(tableOf));
  return [...alone, { title: `By ${names.join(" and ")}`, request, answer }];
}

export function showTables(tables, reveal) {
  const gravity = ({ answer }) => BY_GRAVITY.indexOf(answer.verdict);
  const gravest = tables.reduce((worst, one) => (gravity(one) >= gravity(worst) ? one : worst));
  const choose = (chosen) => {
    buttons.forEach((node, at) => (node.ariaPressed = String(tables[at] === chosen)));
    reveal(chosen.answer);
    showFindings(chosen.request, chosen.answer);
  };
  const buttons = tables.map((one) => button(`${one.title}: ${one.answer.verdict}`, () => choose(one)));
  byId("tables").hidden = tables.length < 2;
  byId("tables").lastChild.replaceChildren(...buttons);
  Object.assign(byId("verdict"), {
    textContent: gravest.answer.verdict,
    className: `verdict ${gravest.answer.verdict}`,
  });
  showAssumptions(
    tables.map(({ answer }) => answer),
    gravest.answer.verdict,
  );
  choose(gravest);
}

/** A pass needs every table, so each tipping point is the least of theirs. */
function showAssumptions(answers, verdict) {
  const weakest = new Map();
  for (const one of answers.toReversed().flatMap(({ assumptions }) => assumptions)) {
    if (!weakest.has(one.code) || one.tipping_point < weakest.get(one.code).tipping_point) weakest.set(one.code, one);
  }
  const item = ({ message, withstands }) =>
    element("li", {}, message, " ", element("strong", {}, (verdict === "pass" && withstands) || ""));
  byId("assumptions-title").textContent = verdict === "pass" ? "What the pass rests on" : "What this rests on";
  byId("assumptions").replaceChildren(...[...weakest.values()].map(item));
}
