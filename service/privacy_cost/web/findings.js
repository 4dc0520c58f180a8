// One table of an audit: the comparison that decides it, and then every gap and rate.

import { dots, draw, line, wrapped } from "./charts.js";
import { byId, fillTable } from "./dom.js";
import { digitsToPart, digitsToTell, percent, rounded } from "./numbers.js";

const UNKNOWN = "can't tell";
const MOST_DRAWN = 30;

const either = (format, missing = UNKNOWN) => (value) => (value === null ? missing : format(value));
const range = (format, low, high) => `${either(format, "−∞")(low)} to ${either(format, "∞")(high)}`;
const figures = (rows, ...fields) => rows.flatMap((row) => fields.map((field) => row[field]));
const isRate = (request) => request.population.binary !== false;

function labelOf({ group, metric, segment }, request) {
  const details = [segment, request.population.metric === "equalized_odds" && metric.replaceAll("_", " ")].filter(Boolean);
  return details.length ? `${group} (${details.join(", ")})` : group;
}

/** The gaps that the verdict is about, with those of the deciding comparison first. */
function judgedGaps({ segments, adjusted_gaps: adjusted, gaps, deciding }) {
  const all = segments?.flatMap((one) => (one.adjusted_gaps ?? one.gaps).map((gap) => ({ ...gap, segment: one.segment }))) ?? adjusted ?? gaps;
  const decides = (gap) => deciding?.groups.includes(gap.group) && deciding.metric === gap.metric && deciding.segment === (gap.segment ?? null);
  return [...all.filter(decides), ...all.filter((gap) => !decides(gap))];
}

/** How to write these rows' gaps and ratios, so that none seems to be on the wrong side of the tolerance. */
function formats(request, rows) {
  const [{ max_gap: most, min_ratio: least }, unit] = [request, isRate(request) ? 100 : 1];
  const gapDigits = digitsToTell(figures(rows, "estimate", "low", "high"), most === undefined ? [] : [-most, most]);
  const ratios = figures(rows, "ratio", "ratio_low", "ratio_high");
  const ratioDigits = Math.max(digitsToTell(ratios, least === undefined ? [] : [least, 1 / least]), digitsToTell(figures(rows, "ratio"), [1], 5));
  return { gap: (value) => `${value > 0 ? "+" : ""}${rounded(unit * value, gapDigits)}`, ratio: (value) => rounded(value, ratioDigits) };
}

function showDeciding(request, { deciding }) {
  byId("deciding").hidden = !deciding;
  if (!deciding) return;
  const { gap, ratio } = formats(request, [deciding]);
  const [first, second] = [deciding.groups[0], request.compare_to === "overall" ? "everyone" : deciding.groups[1]];
  const [format, value, low, high, title] = request.min_ratio === undefined
    ? [gap, deciding.estimate, deciding.low, deciding.high, `${first} minus ${second}${isRate(request) ? ", points" : ""}`]
    : [ratio, deciding.ratio, deciding.ratio_low, deciding.ratio_high, `${first} over ${second}`];
  const texts = [labelOf({ ...deciding, group: title }, request), either(format)(value), `${percent(deciding.confidence, Math.max(4, digitsToTell([deciding.confidence], [1])))} interval`, range(format, low, high)];
  byId("deciding").querySelectorAll("dt, dd").forEach((node, index) => (node.textContent = texts[index]));
}

function showChart(request, gaps) {
  const ratios = request.min_ratio !== undefined;
  const [estimate, low, high, naive] = ratios ? ["ratio", "ratio_low", "ratio_high", "naive_ratio"] : ["estimate", "low", "high", "naive"];
  const inPoints = !ratios && isRate(request);
  const unit = inPoints ? 100 : 1;
  const band = ratios ? [request.min_ratio, 1 / request.min_ratio] : [-unit * request.max_gap, unit * request.max_gap];
  const points = (field, offset = 0) => gaps.flatMap((gap, y) => (gap[field] === null ? [] : { x: unit * gap[field], y: y + offset }));
  const known = [...band, ...[low, high, naive].flatMap((field) => points(field).filter(({ y }) => gaps[y].estimate !== null).map(({ x }) => x))];
  const margin = 0.08 * (Math.max(...known) - Math.min(...known) || 1);
  const [min, max] = [Math.min(...known) - margin, Math.max(...known) + margin];
  // An end that is unbounded, or beyond the axis, runs to the edge.
  const intervals = gaps.flatMap((gap, y) => [
    { x: gap[low] === null ? min : Math.max(unit * gap[low], min), y },
    { x: gap[high] === null ? max : Math.min(unit * gap[high], max), y },
    { x: NaN, y: NaN },
  ]);
  const canvas = byId("gaps-chart");
  // Chart.js gives an axis at most half the width.
  const labels = gaps.map((gap) => wrapped(labelOf(gap, request), canvas, Math.min(canvas.parentNode.clientWidth / 2 - 24, 260)));
  canvas.parentNode.style.height = `${150 + labels.length * Math.max(46, ...labels.map((lines) => 15 * lines.length + 16))}px`;
  const datasets = [
    dots("Estimate", points(estimate), "blue"),
    line("95% interval", intervals, "blue", { borderWidth: 3 }),
    ...(request.mechanism.type === "none" ? [] : [dots("At face value", points(naive, 0.22), "orange", { pointStyle: "triangle" })]),
    dots("Tolerance", [], "band", { pointStyle: "rect", order: 1 }),
  ];
  const scales = {
    x: { min, max, title: { display: true, text: ratios ? "Ratio" : inPoints ? "Gap, points" : "Gap" }, ticks: { includeBounds: false, maxRotation: 0, maxTicksLimit: 9, stepSize: ratios && max - min < 2 ? 0.1 : undefined } },
    y: {
      min: -0.6,
      max: labels.length - 0.4,
      reverse: true,
      afterBuildTicks: (axis) => (axis.ticks = labels.map((_, value) => ({ value }))),
      ticks: { autoSkip: false, callback: (value) => labels[value] ?? "" },
    },
  };
  draw(canvas, datasets, scales, band);
}

function showTables(request, gaps, { rates, provenance }) {
  const { gap, ratio } = formats(request, gaps);
  const estimates = figures(rates, "estimate");
  const digits = Math.max(digitsToTell(estimates, isRate(request) ? [1] : [], 8), digitsToPart(estimates));
  const level = (value) => (isRate(request) ? `${rounded(100 * value, digits)}%` : rounded(value, digits));
  const ifNoisy = (cell) => (request.mechanism.type === "none" ? [] : [cell]);
  fillTable(
    byId("gaps"),
    ["Group", isRate(request) ? "Gap, points" : "Gap", "95% interval", ...ifNoisy("At face value"), "Ratio", "Its interval", "Verdict"],
    gaps.map((row) => [
      labelOf(row, request), either(gap)(row.estimate), range(gap, row.low, row.high), ...ifNoisy(either(gap, "–")(row.naive)),
      either(ratio, "–")(row.ratio), range(ratio, row.ratio_low, row.ratio_high), provenance.excluded.includes(row.group) ? "left out" : (row.verdict ?? "–"),
    ]),
  );
  byId("rates-title").textContent = (isRate(request) ? "Rates" : "Means") + (request.segments ? ", unadjusted and over all segments together" : "");
  fillTable(
    byId("rates"),
    ["Group", "Share", "Estimate", "95% interval", ...ifNoisy("At face value")],
    rates.map((row) => [
      labelOf(row, request), percent(row.share), either(level)(row.estimate), range(level, row.low, row.high), ...ifNoisy(either(level, "–")(row.naive)),
    ]),
  );
}

// Labels are wrapped for one width, which a turned phone no longer has.
let drawChart;
addEventListener("resize", () => byId("gaps-chart").offsetParent && drawChart?.());

export function showFindings(request, answer) {
  const gaps = judgedGaps(answer);
  const against = { highest: "the highest rate", overall: "everyone" }[request.compare_to] ?? answer.reference;
  const notes = [answer.adjusted_gaps && "within segments", gaps.length > MOST_DRAWN && `the first ${MOST_DRAWN}`].filter(Boolean);
  byId("gaps-caption").textContent = [`${request.min_ratio === undefined ? "Gap from" : "Ratio to"} ${against}`, ...notes].join(", ");
  byId("every-pair").hidden = request.compare_to === "overall";
  showDeciding(request, answer);
  drawChart = () => showChart(request, gaps.slice(0, MOST_DRAWN));
  drawChart();
  showTables(request, gaps, answer);
}
