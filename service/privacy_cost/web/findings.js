// One table of an audit: the comparison that decides it, and then every gap and rate.

import { dots, draw, line, wrapped } from "./charts.js";
import { byId, fillTable } from "./dom.js";
import { digitsToPart, digitsToTell, percent, rounded } from "./numbers.js";

const UNKNOWN = "can't tell";
const MOST_DRAWN = 30;

const either =
  (format, missing = UNKNOWN) =>
  (value) =>
    value === null ? missing : format(value);
const range = (format, low, high) => `${either(format, "−∞")(low)} to ${either(format, "∞")(high)}`;
const figures = (rows, ...fields) => rows.flatMap((row) => fields.map((field) => row[field]));
const isRate = (request) => request.population.binary !== false;
const judgesRatios = (request) => request.min_ratio !== undefined;
const gapTitle = (request) => (isRate(request) ? "Gap, points" : "Gap");
const ifNoisy = (request, item) => (request.mechanism.type === "none" ? [] : [item]);

function toleranceBand(request) {
  return judgesRatios(request) ? [request.min_ratio, 1 / request.min_ratio] : [-request.max_gap, request.max_gap];
}

function labelOf({ group, metric, segment }, request) {
  const details = segment ? [segment] : [];
  if (request.population.metric === "equalized_odds") details.push(metric.replaceAll("_", " "));
  return details.length ? `${group} (${details.join(", ")})` : group;
}

/** The gaps that the verdict is about, with those of the deciding comparison first. */
function judgedGaps(answer) {
  const { segments, deciding } = answer;
  const gapsOf = (part) => part.adjusted_gaps ?? part.gaps;
  const gapsOfSegment = (part) => gapsOf(part).map((gap) => ({ ...gap, segment: part.segment }));
  const gaps = segments ? segments.flatMap(gapsOfSegment) : gapsOf(answer);
  const decides = ({ group, metric, segment = null }) =>
    deciding?.groups.includes(group) && deciding.metric === metric && deciding.segment === segment;
  return [...gaps.filter(decides), ...gaps.filter((gap) => !decides(gap))];
}

/** How to write these rows' gaps and ratios, so that none seems to be on the wrong side of the tolerance. */
function formats(request, rows) {
  const gapEdges = judgesRatios(request) ? [] : toleranceBand(request);
  const ratioEdges = judgesRatios(request) ? toleranceBand(request) : [];
  const gapDigits = digitsToTell(figures(rows, "estimate", "low", "high"), gapEdges);
  const ratioDigits = Math.max(
    digitsToTell(figures(rows, "ratio", "ratio_low", "ratio_high"), ratioEdges),
    digitsToTell(figures(rows, "ratio"), [1], 5),
  );
  const unit = isRate(request) ? 100 : 1;
  return {
    gap: (value) => `${value > 0 ? "+" : ""}${rounded(unit * value, gapDigits)}`,
    ratio: (value) => rounded(value, ratioDigits),
  };
}

/** What the tolerance is about, a ratio or a gap, with the fields that hold it and the factor that it is shown by. */
function measureOf(request) {
  if (judgesRatios(request)) {
    const fields = { estimate: "ratio", low: "ratio_low", high: "ratio_high", naive: "naive_ratio" };
    return { kind: "ratio", title: "Ratio", unit: 1, ...fields };
  }
  const fields = { estimate: "estimate", low: "low", high: "high", naive: "naive" };
  return { kind: "gap", title: gapTitle(request), unit: isRate(request) ? 100 : 1, ...fields };
}

function comparisonInWords(request, { groups: [group, other] }) {
  const against = request.compare_to === "overall" ? "everyone" : other;
  if (judgesRatios(request)) return `${group} over ${against}`;
  return `${group} minus ${against}${isRate(request) ? ", points" : ""}`;
}

function showDeciding(request, { deciding }) {
  byId("deciding").hidden = !deciding;
  if (!deciding) return;
  const { kind, estimate, low, high } = measureOf(request);
  const format = formats(request, [deciding])[kind];
  const confidenceDigits = Math.max(4, digitsToTell([deciding.confidence], [1]));
  const texts = [
    labelOf({ ...deciding, group: comparisonInWords(request, deciding) }, request),
    either(format)(deciding[estimate]),
    `${percent(deciding.confidence, confidenceDigits)} interval`,
    range(format, deciding[low], deciding[high]),
  ];
  const places = byId("deciding").querySelectorAll("dt, dd");
  places.forEach((node, index) => (node.textContent = texts[index]));
}

/** It spans the tolerance, and the figures of each gap that could be estimated. */
function valueAxis({ kind, title, unit, low, high, naive }, gaps, band) {
  const estimated = gaps.filter(({ estimate }) => estimate !== null);
  const known = figures(estimated, low, high, naive).filter((value) => value !== null);
  const shown = [...band, ...known.map((value) => unit * value)];
  const margin = 0.08 * (Math.max(...shown) - Math.min(...shown) || 1);
  const min = Math.min(...shown) - margin;
  const max = Math.max(...shown) + margin;
  const stepSize = kind === "ratio" && max - min < 2 ? 0.1 : undefined;
  const ticks = { includeBounds: false, maxRotation: 0, maxTicksLimit: 9, stepSize };
  return { min, max, ticks, title: { display: true, text: title } };
}

function groupAxis(labels) {
  return {
    min: -0.6,
    max: labels.length - 0.4,
    reverse: true,
    afterBuildTicks: (axis) => (axis.ticks = labels.map((_, value) => ({ value }))),
    ticks: { autoSkip: false, callback: (value) => labels[value] ?? "" },
  };
}

function showChart(request, gaps) {
  const measure = measureOf(request);
  const { unit, estimate, low, high, naive } = measure;
  const band = toleranceBand(request).map((edge) => unit * edge);
  const axis = valueAxis(measure, gaps, band);
  const points = (field, offset = 0) =>
    gaps.flatMap((gap, y) => (gap[field] === null ? [] : { x: unit * gap[field], y: y + offset }));
  // An end that is unbounded, or beyond the axis, runs to the edge.
  const intervals = gaps.flatMap((gap, y) => [
    { x: gap[low] === null ? axis.min : Math.max(unit * gap[low], axis.min), y },
    { x: gap[high] === null ? axis.max : Math.min(unit * gap[high], axis.max), y },
    { x: NaN, y: NaN },
  ]);
  const datasets = [
    dots("Estimate", points(estimate), "blue"),
    line("95% interval", intervals, "blue", { borderWidth: 3 }),
    ...ifNoisy(request, dots("At face value", points(naive, 0.22), "orange", { pointStyle: "triangle" })),
    dots("Tolerance", [], "band", { pointStyle: "rect", order: 1 }),
  ];

  const canvas = byId("gaps-chart");
  // Chart.js gives an axis at most half the width.
  const labelWidth = Math.min(canvas.parentNode.clientWidth / 2 - 24, 260);
  const labels = gaps.map((gap) => wrapped(labelOf(gap, request), canvas, labelWidth));
  const rowHeight = Math.max(46, ...labels.map((lines) => 15 * lines.length + 16));
  canvas.parentNode.style.height = `${150 + labels.length * rowHeight}px`;
  draw(canvas, datasets, { x: axis, y: groupAxis(labels) }, band);
}

function showGaps(request, gaps, excluded) {
  const { gap, ratio } = formats(request, gaps);
  const faceValue = ifNoisy(request, "At face value");
  const titles = ["Group", gapTitle(request), "95% interval", ...faceValue, "Ratio", "Its interval", "Verdict"];
  const rows = gaps.map((row) => [
    labelOf(row, request),
    either(gap)(row.estimate),
    range(gap, row.low, row.high),
    ...ifNoisy(request, either(gap, "–")(row.naive)),
    either(ratio, "–")(row.ratio),
    range(ratio, row.ratio_low, row.ratio_high),
    excluded.includes(row.group) ? "left out" : (row.verdict ?? "–"),
  ]);
  fillTable(byId("gaps"), titles, rows);
}

function showRates(request, rates) {
  const estimates = figures(rates, "estimate");
  const digits = Math.max(digitsToTell(estimates, isRate(request) ? [1] : [], 8), digitsToPart(estimates));
  const level = (value) => (isRate(request) ? `${rounded(100 * value, digits)}%` : rounded(value, digits));
  const titles = ["Group", "Share", "Estimate", "95% interval", ...ifNoisy(request, "At face value")];
  const rows = rates.map((row) => [
    labelOf(row, request),
    percent(row.share),
    either(level)(row.estimate),
    range(level, row.low, row.high),
    ...ifNoisy(request, either(level, "–")(row.naive)),
  ]);
  const scope = request.segments ? ", unadjusted and over all segments together" : "";
  byId("rates-title").textContent = (isRate(request) ? "Rates" : "Means") + scope;
  fillTable(byId("rates"), titles, rows);
}

function captionOf(request, answer, gapCount) {
  const against = { highest: "the highest rate", overall: "everyone" }[request.compare_to] ?? answer.reference;
  const parts = [judgesRatios(request) ? `Ratio to ${against}` : `Gap from ${against}`];
  if (answer.adjusted_gaps) parts.push("within segments");
  if (gapCount > MOST_DRAWN) parts.push(`the first ${MOST_DRAWN}`);
  return parts.join(", ");
}

// Labels are wrapped for one width, which a turned phone no longer has.
let drawChart;
addEventListener("resize", () => byId("gaps-chart").offsetParent && drawChart?.());

export function showFindings(request, answer) {
  const gaps = judgedGaps(answer);
  byId("gaps-caption").textContent = captionOf(request, answer, gaps.length);
  byId("every-pair").hidden = request.compare_to === "overall";
  showDeciding(request, answer);
  drawChart = () => showChart(request, gaps.slice(0, MOST_DRAWN));
  drawChart();
  showGaps(request, gaps, answer.provenance.excluded);
  showRates(request, answer.rates);
}
