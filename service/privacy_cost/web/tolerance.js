// A form's tolerance: a `rule`, and its limit.

import { fraction } from "./numbers.js";

export function toleranceOf(form) {
  const { rule, tolerance } = form.elements;
  rule.addEventListener("input", () => (tolerance.value = rule.value === "min_ratio" ? 80 : 5));
  return {
    arrange: () => Object.assign(tolerance, rule.value === "min_ratio" ? { min: 1, max: 100 } : { min: 0, max: "" }),
    /** A loss is in its own units, and a rate in points. */
    read: (isRate = true) => ({ [rule.value]: rule.value === "max_gap" && !isRate ? tolerance.valueAsNumber : fraction(tolerance) }),
    places: { "/max_gap": tolerance, "/min_ratio": tolerance },
  };
}
