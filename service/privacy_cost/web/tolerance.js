// A form's tolerance: a `rule`, and its limit. A gap is in points for a rate, and in its own units for a loss.

import { change } from "./dom.js";
import { fraction, numberIn } from "./numbers.js";

export function toleranceOf(form) {
  // `limit_of` is what the limit was given for. It is a field, so that a link keeps it. A plan has only rates.
  const { rule, tolerance, limit_of: limitOf } = form.elements;
  const isGap = () => rule.value === "max_gap";
  const isOfLoss = () => isGap() && limitOf?.value === "loss";
  rule.addEventListener("input", () => (tolerance.value = usualLimit()));

  function usualLimit() {
    if (isOfLoss()) return "";
    return isGap() ? 5 : 80;
  }

  function arrange() {
    Object.assign(tolerance, isGap() ? { min: 0, max: "" } : { min: 1, max: 100 });
    tolerance.dataset.units = isOfLoss() ? "in the loss's own units" : "";
    if (limitOf) {
      rule.options[0].textContent = limitOf.value === "loss" ? "Largest gap, own units" : "Largest gap, points";
    }
  }

  /** A limit of 5 points would pass almost any loss as 5 of its units, so it is converted or asked for again. */
  function applyTo(kind) {
    const before = limitOf.value;
    limitOf.value = kind;
    arrange();
    if (!isGap() || !before || before === kind) return;
    if (before !== "hundredths") change(tolerance, "");
    else if (kind === "loss") change(tolerance, fraction(tolerance));
  }

  return {
    arrange,
    applyTo,
    read: () => ({ [rule.value]: isOfLoss() ? numberIn(tolerance) : fraction(tolerance) }),
    places: { "/max_gap": tolerance, "/min_ratio": tolerance },
  };
}
