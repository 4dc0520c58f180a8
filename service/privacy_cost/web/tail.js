// Long tail: discrepancy and error against ε, with the floor and the peak.

import { post } from "./api.js";
import { dots, draw, epsilonAxis, line, logGrid, percentAxis } from "./charts.js";
import { byId } from "./dom.js";
import { fraction, numberIn, percent, rounded } from "./numbers.js";

const fields = document.querySelector("#tail form").elements;
const PATH = "v1/long-tail";
const SMALLEST_EPSILON = 1e-12;
const DASHED = { borderDash: [7, 5] };
const DOTTED = { borderDash: [2, 4] };

export default {
  path: PATH,

  request() {
    const rows = numberIn(fields.sample_size);
    const majority = numberIn(fields.majority_subpopulations);
    // Start where even the majority's subpopulations are drowned, so that the peak is on the chart.
    const drowning = Math.min((0.2 * majority) / rows, 0.01);
    const lowest = Math.max(10 ** Math.floor(Math.log10(drowning)), SMALLEST_EPSILON);
    return {
      minority_mass: fraction(fields.minority_mass),
      majority_subpopulations: majority,
      minority_subpopulations: numberIn(fields.minority_subpopulations),
      sample_size: rows,
      max_error: fraction(fields.max_error),
      epsilons: logGrid(lowest, 20, 121),
    };
  },

  fieldAt: (pointer) => fields[pointer.slice(1)],

  // The chart ends the floor where no learner is accurate enough, and the form says so.
  explainedWarnings: ["unattainable"],

  async show(request, answer, signal, reveal) {
    const peak = answer.peak_epsilon;
    const atPeak =
      peak === null
        ? []
        : (await post(PATH, { ...request, epsilons: [Math.max(peak, SMALLEST_EPSILON)] }, signal)).points;
    const series = (value, points = answer.points) =>
      points.map((point) => ({ x: point.epsilon, y: 100 * value(point) }));
    const attainable = answer.points.filter((point) => point.floor.attainable);
    const x = epsilonAxis(request.epsilons);

    reveal();
    byId("peak").textContent = peak === null ? "none" : rounded(peak);
    byId("plain-discrepancy").textContent = percent(answer.without_privacy.discrepancy);
    byId("hardness").textContent = rounded(answer.hardness);
    const ofLearner = series((point) => point.learner.discrepancy);
    const ofFloor = series((point) => point.floor.discrepancy, attainable);
    const withoutPrivacy = series(() => answer.without_privacy.discrepancy);
    const ofPeak = series((point) => point.learner.discrepancy, atPeak);
    const discrepancies = [
      line("A private learner", ofLearner, "blue"),
      line(`Floor, if the error is within ${percent(request.max_error)}`, ofFloor, "orange", DASHED),
      line("Without privacy", withoutPrivacy, "muted", DOTTED),
      dots("Peak", ofPeak, "blue"),
    ];
    draw(byId("discrepancy-chart"), discrepancies, { x, y: percentAxis("Discrepancy") });
    const errorOf = (kind, group) => series((point) => point[kind][`${group}_error`]);
    const errors = [
      line("Minority", errorOf("learner", "minority"), "purple"),
      line("Minority's floor", errorOf("floor", "minority"), "purple", DASHED),
      line("Majority", errorOf("learner", "majority"), "green"),
      line("Majority's floor", errorOf("floor", "majority"), "green", DASHED),
    ];
    draw(byId("error-chart"), errors, { x, y: percentAxis("Error", { min: 0 }) });
  },
};
