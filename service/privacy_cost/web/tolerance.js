// A form's tolerance: a `rule`, and its limit. A gap is in points for a rate, and in its own units for a loss.

import { announceChange } from "./dom.js";
import { fraction } from "./numbers.js";

const UNITS = { rate: "in points", loss: "in the loss's own units" };

export function toleranceOf(form) {
  const { rule, tolerance } = form.elements;
  let measured = "rate";
  const isGap = () => rule.value === "max_gap";
  const isOfLoss = () => isGap() && measured === "loss";
  rule.addEventListener("input", () => (tolerance.value = isOfLoss() ? "" : isGap() ? 5 : 80));
  return {
    arrange() {
      Object.assign(tolerance, isGap() ? { min: 0, max: "" } : { min: 1, max: 100 });
      tolerance.dataset.units = (isGap() && UNITS[measured]) || "";
    },

    /** A limit of 5 points would pass almost any loss as 5 of its units, so it is asked for again. */
    measure(kind) {
      const isStale = isGap() && measured !== null && measured !== kind;
      measured = kind;
      rule.querySelector("[value=max_gap]").textContent = kind === "loss" ? "Largest gap, in the loss's units" : "Largest gap, points";
      if (isStale) announceChange(Object.assign(tolerance, { value: "" }));
    },

    /** A link's limit goes with the link's counts. */
    forgetMeasure: () => (measured = null),
    read: () => ({ [rule.value]: isOfLoss() ? tolerance.valueAsNumber : fraction(tolerance) }),
    places: { "/max_gap": tolerance, "/min_ratio": tolerance },
  };
}
