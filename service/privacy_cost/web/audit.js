// Audit: corrected and naive gaps, the tolerance and the verdict.

import { dots, draw, line } from "./charts.js";
import { byId, fillTable, fraction, percent, rounded } from "./dom.js";
import { FieldError } from "./errors.js";
import { parseCounts } from "./paste.js";

const form = document.querySelector("#audit form");
const { counts, metric, mechanism, epsilon, domain, reference, rule, tolerance } = form.elements;
const UNKNOWN = "can't tell";

function pasted() {
  try {
    return parseCounts(counts.value);
  } catch (error) {
    throw new FieldError(counts, error.message);
  }
}

// A loss is in its own units, and a rate in points. The request says which, so the service can't see it otherwise.
const isRate = ({ binary }) => binary !== false;

function pastedRate() {
  try {
    return isRate(parseCounts(counts.value));
  } catch {
    return true;
  }
}

rule.addEventListener("input", () => (tolerance.value = rule.value === "min_ratio" ? 80 : 5));
byId("use-names").addEventListener("click", () => {
  try {
    domain.value = pasted().groups.flatMap(({ name }) => name ?? []).join("\n");
  } catch {
    // The update below shows what is wrong with the counts.
  }
  domain.dispatchEvent(new Event("input", { bubbles: true }));
});

function labelOf(row, request) {
  return request.population.metric === "equalized_odds" ? `${row.group} (${row.metric.replaceAll("_", " ")})` : row.group;
}

function showChart(request, answer) {
  const ratios = request.min_ratio !== undefined;
  const [estimate, low, high, naive] = ratios ? ["ratio", "ratio_low", "ratio_high", "naive_ratio"] : ["estimate", "low", "high", "naive"];
  const inPoints = !ratios && isRate(request.population);
  const unit = inPoints ? 100 : 1;
  const band = ratios ? [request.min_ratio, 1 / request.min_ratio] : [-unit * request.max_gap, unit * request.max_gap];
  const points = (field, offset = 0) => answer.gaps.flatMap((gap, y) => (gap[field] === null ? [] : { x: unit * gap[field], y: y + offset }));
  const known = [...band, ...[low, high, naive].flatMap((field) => points(field).filter(({ y }) => answer.gaps[Math.round(y)].estimate !== null).map(({ x }) => x))];
  const margin = 0.08 * (Math.max(...known) - Math.min(...known) || 1);
  const [min, max] = [Math.min(...known) - margin, Math.max(...known) + margin];
  // An end that is unbounded, or beyond the axis, runs to the edge.
  const intervals = answer.gaps.flatMap((gap, y) => [
    { x: gap[low] === null ? min : Math.max(unit * gap[low], min), y },
    { x: gap[high] === null ? max : Math.min(unit * gap[high], max), y },
    { x: NaN, y: NaN },
  ]);
  const labels = answer.gaps.map((gap) => labelOf(gap, request));
  const canvas = byId("gaps-chart");
  canvas.parentNode.style.height = `${190 + 46 * labels.length}px`;
  byId("gaps-caption").textContent = `${ratios ? "Ratio to" : "Gap from"} ${answer.reference}`;
  const datasets = [
    dots("Corrected", points(estimate), "blue"),
    line("95% interval", intervals, "blue", { borderWidth: 3 }),
    dots("Naive", points(naive, 0.22), "orange", { pointStyle: "triangle" }),
    dots("Tolerance", [], "band", { pointStyle: "rect", order: 1 }),
  ];
  const shorten = (label) => (label.length > 42 ? `${label.slice(0, 41)}…` : label).split(/ (?=\()/);
  const scales = {
    x: { min, max, title: { display: true, text: ratios ? "Ratio" : inPoints ? "Gap, points" : "Gap" }, ticks: { includeBounds: false, maxRotation: 0, maxTicksLimit: 9, stepSize: ratios && max - min < 2 ? 0.1 : undefined } },
    y: {
      min: -0.6,
      max: labels.length - 0.4,
      reverse: true,
      afterBuildTicks: (axis) => (axis.ticks = labels.map((_, value) => ({ value }))),
      ticks: { autoSkip: false, callback: (value) => shorten(labels[value] ?? "") },
    },
  };
  draw(canvas, datasets, scales, band);
}

function showTables(request, answer) {
  const either = (format, missing = UNKNOWN) => (value) => (value === null ? missing : format(value));
  const [unit, level, title] = isRate(request.population) ? [100, percent, "Corrected, points"] : [1, rounded, "Corrected"];
  const points = (value) => `${value > 0 ? "+" : ""}${rounded(unit * value)}`;
  const range = (format, low, high) => `${either(format, "−∞")(low)} to ${either(format, "∞")(high)}`;
  fillTable(
    byId("gaps"),
    ["Group", title, "95% interval", "Naive", "Ratio", "Its interval", "Verdict"],
    answer.gaps.map((gap) => [
      labelOf(gap, request), either(points)(gap.estimate), range(points, gap.low, gap.high), either(points, "–")(gap.naive),
      either(rounded, "–")(gap.ratio), range(rounded, gap.ratio_low, gap.ratio_high), gap.verdict,
    ]),
  );
  fillTable(
    byId("rates"),
    ["Group", "Share", "Corrected", "95% interval", "Naive"],
    answer.rates.map((rate) => [
      labelOf(rate, request), percent(rate.share), either(level)(rate.estimate), range(level, rate.low, rate.high), either(level, "–")(rate.naive),
    ]),
  );
}

export default {
  path: "v1/audit",

  arrange() {
    form.querySelectorAll(".noisy").forEach((node) => (node.hidden = mechanism.value === "none"));
    byId("audit-metric").hidden = !/\btp\b/i.test(counts.value);
    rule.options[0].textContent = pastedRate() ? "Largest gap, points" : "Largest gap, in the loss's units";
    Object.assign(tolerance, rule.value === "min_ratio" ? { min: 1, max: 100 } : { min: 0, max: "" });
  },

  request() {
    const { type, binary, groups } = pasted();
    const possible = domain.value.split("\n").map((name) => name.trim()).filter(Boolean);
    return {
      mechanism: mechanism.value === "none" ? { type: "none" } : { type: mechanism.value, epsilon: epsilon.valueAsNumber, groups: possible },
      population: { type, keyed_by: "reported_group", binary, ...(type === "confusion_counts" && { metric: metric.value }), groups },
      reference: reference.value.trim() || undefined,
      [rule.value]: rule.value === "max_gap" && !isRate({ binary }) ? tolerance.valueAsNumber : fraction(tolerance),
    };
  },

  fieldAt(pointer, code) {
    if (pointer.startsWith("/population")) return code === "unknown_group" ? domain : counts;
    if (pointer.startsWith("/mechanism/groups")) return domain;
    return { "/mechanism/epsilon": epsilon, "/reference": reference, "/max_gap": tolerance, "/min_ratio": tolerance }[pointer];
  },

  placeOf(pointer) {
    const [, row, field] = pointer.match(/^\/population\/groups\/(\d+)\/?(.*)/) ?? [];
    return row === undefined ? "" : `Line ${pasted().sourceLines[row]}${field && `, ${field}`}: `;
  },

  show(request, answer, signal, reveal) {
    reveal();
    Object.assign(byId("verdict"), { textContent: answer.verdict, className: `verdict ${answer.verdict}` });
    showChart(request, answer);
    showTables(request, answer);
  },
};
