// The counts as the service read them, so that a misread table shows.

import { byId, fillTable } from "./dom.js";
import { rounded } from "./numbers.js";

const MOST_SHOWN = 100;
const KEYS = { segment: "Segment", stratum: "Stratum", period: "Period" };
const COUNTS = {
  count: "Counted",
  sum_g: "Sum",
  tp: "True positives",
  fp: "False positives",
  fn: "False negatives",
  tn: "True negatives",
  events: "Events",
  others: "Others",
  omitted_rows: "Left out",
};

const nameOf = ({ name, pattern, values }) =>
  name ?? pattern ?? values?.map((value) => value || "did not say").join(" × ") ?? "Did not say";

export function showCounts({ groups, binary }) {
  const titles = { ...KEYS, ...COUNTS, ...(binary && { sum_g: "Selected, or events" }) };
  const isUsed = (field) => groups.some((row) => (field === "omitted_rows" ? row[field] > 0 : field in row));
  const fields = Object.keys(titles).filter(isUsed);
  const cell = (value) => (typeof value === "number" ? rounded(value, 15) : (value ?? ""));
  const rows = groups.slice(0, MOST_SHOWN).map((row) => [nameOf(row), ...fields.map((field) => cell(row[field]))]);
  fillTable(byId("counts-read"), ["Group", ...fields.map((field) => titles[field])], rows);
  byId("counts-note").textContent =
    groups.length > MOST_SHOWN ? `These are the first ${MOST_SHOWN} of ${rounded(groups.length, 15)} rows.` : "";
}
