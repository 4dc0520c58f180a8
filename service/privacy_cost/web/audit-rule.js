// What an audit is judged by: the user's own tolerance, or Local Law 144.

import { linesOrNothing } from "./dom.js";
import { fraction } from "./numbers.js";
import rules from "./rules.js";
import { toleranceOf } from "./tolerance.js";

const form = document.querySelector("#audit form");
const fields = form.elements;

export const tolerance = toleranceOf(form);
export const isByLaw = () => fields.rules.value === "nyc_ll144";

/** As fields of a request, which are also the command's options. */
export function readRule() {
  if (isByLaw()) return rules.localLaw144;
  const reference = fields.compare_to.value === "reference" ? fields.reference.value.trim() : "";
  return {
    compare_to: fields.compare_to.value,
    reference: reference || undefined,
    exclude: linesOrNothing(fields.exclude),
    exclude_below: fraction(fields.exclude_below) || undefined,
    ...tolerance.read(),
  };
}
