// The command's stops on what the service never sees: a table's hidden rows, and the columns that were not chosen.

import { readRule } from "./audit-rule.js";
import { commandFor } from "./command.js";
import { namesEthnicity, namesHeadCount, namesPerson } from "./headers.js";
import { whole } from "./numbers.js";

/** A stop has a message and any remedies, and a code if it can be accepted. */
export function* stopsAtHiddenRows({ hasHiddenRows }) {
  if (hasHiddenRows) {
    const message =
      "This workbook hides or filters rows, and they would be counted all the same. To keep only those that you see, copy them and paste them below.";
    yield { code: "filtered_rows", message };
  }
}

/** `outcome` is the command's options for the outcome. `offerAsHeadCount` gives a button for a column. */
export function* stopsAtColumns({ profiles, shortRows, hasTotals }, choice, outcome, offerAsHeadCount) {
  if (shortRows) {
    const message = `Some rows have fewer cells than the header (${whole(shortRows)}), so their values may stand in the wrong columns.`;
    yield { code: "short_rows", message };
  }
  if (hasTotals) {
    const message = "For most groups and outcomes, one row's count is the sum of the others'. Remove those totals.";
    yield { code: "possible_total", message };
  }
  if (choice.headCount !== null) return;
  for (const [column, title] of choice.titles.entries()) {
    if (choice.attributes.includes(column) || column === choice.outcome) continue;
    if (namesHeadCount(title) && profiles[column].couldCount) {
      const message = `“${title}” is titled like a head count, and each row would count as one person.`;
      yield { code: "forgotten_count", message, remedy: offerAsHeadCount(column) };
    }
    if (namesPerson(title) && profiles[column].recurs) {
      const message = `The values of “${title}” recur, and each row would count as another person. If it says who a row is about, run:`;
      const remedy = commandFor("audit", choice, { ...outcome, person: title, ...readRule() });
      yield { code: "repeated_people", message, remedy };
    }
  }
}

/** Local Law 144 counts Hispanic origin as a category beside the races, and only the command folds it in. */
export function* stopsAtEthnicity(choice, outcome) {
  const { titles, attributes } = choice;
  const column = titles.findIndex(namesEthnicity);
  const isChosen = attributes.some((at) => namesEthnicity(titles[at]));
  if (column < 0 || (isChosen && attributes.length < 3)) return;
  const withEthnicity = { ...choice, attributes: isChosen ? attributes : [...attributes, column] };
  yield {
    code: isChosen ? null : "separate_ethnicity",
    message: `“${titles[column]}” seems to hold Hispanic origin, which this law counts as a category beside the races. To fold it into race, run:`,
    remedy: commandFor("report", withEthnicity, { ...outcome, rules: "nyc_ll144", out: "report.html" }),
  };
}
