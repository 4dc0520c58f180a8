// Charts in the page's colours.

import { button, element } from "./dom.js";
import { rounded } from "./numbers.js";

const { Chart } = window;
Chart.defaults.font.family = "system-ui, sans-serif";
Chart.defaults.animation = false;

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

export function line(label, data, name, options = {}) {
  return { label, data, paint: name, showLine: true, borderWidth: 2, pointRadius: 0, pointStyle: "line", ...options };
}

export const dots = (label, data, name, options = {}) =>
  line(label, data, name, {
    showLine: false,
    pointRadius: 6,
    pointHoverRadius: 7,
    pointStyle: "circle",
    order: -1,
    ...options,
  });

export function epsilonAxis(epsilons) {
  const min = Math.min(...epsilons);
  const max = Math.max(...epsilons);
  const steps = max / min > 2000 ? [1] : [1, 2, 5];
  const values = Array.from({ length: 24 }, (_, power) => steps.map((step) => step * 10 ** (power - 20))).flat();
  return {
    type: "logarithmic",
    min,
    max,
    title: { display: true, text: "ε (smaller is more private)" },
    afterBuildTicks: (axis) => {
      axis.ticks = values.filter((value) => value > 0.999 * min && value < 1.001 * max).map((value) => ({ value }));
    },
    ticks: { callback: (value) => rounded(value), maxRotation: 0 },
  };
}

export const percentAxis = (text, options = {}) => ({
  title: { display: true, text },
  ticks: { callback: (value) => `${rounded(value)}%` },
  ...options,
});

export function logGrid(low, high, count) {
  return Array.from({ length: count }, (_, step) =>
    Number((low * (high / low) ** (step / (count - 1))).toPrecision(4)),
  );
}

/** A label in lines of at most `width` pixels. None is cut, since long names often differ only at the end. */
export function wrapped(label, canvas, width) {
  const context = canvas.getContext("2d");
  context.font = `${Chart.defaults.font.size}px ${Chart.defaults.font.family}`;
  const fits = (text) => context.measureText(text.trimEnd()).width <= width;
  const lines = [""];
  for (const piece of label.split(/(?<= )/).flatMap((word) => (fits(word) ? word : [...word]))) {
    if (!fits(lines.at(-1) + piece)) lines.push("");
    lines[lines.length - 1] += piece;
  }
  return lines.map((text) => text.trimEnd());
}

// A saved picture needs a background of its own; `band` shades a range of x.
const backdrop = (band) => ({
  id: "backdrop",
  beforeDraw({ ctx, width, height, chartArea, scales }) {
    ctx.save();
    ctx.fillStyle = colour("card");
    ctx.fillRect(0, 0, width, height);
    if (band) {
      const [left, right] = band.map((value) => scales.x.getPixelForValue(value));
      ctx.fillStyle = colour("band");
      ctx.fillRect(left, chartArea.top, right - left, chartArea.height);
    }
    ctx.restore();
  },
});

const drawings = new Map();

export const redrawCharts = () => drawings.forEach((drawing, canvas) => draw(canvas, ...drawing));

export function draw(canvas, datasets, scales, band) {
  drawings.set(canvas, [datasets, scales, band]);
  Chart.getChart(canvas)?.destroy();
  Chart.defaults.color = colour("muted");
  const grid = { color: colour("line") };
  const label = ({ dataset, parsed }) =>
    `${dataset.label}: ${band ? rounded(parsed.x) : `${rounded(parsed.y)}% at ε = ${rounded(parsed.x)}`}`;
  new Chart(canvas, {
    type: "scatter",
    data: {
      datasets: datasets.map((one) => ({ ...one, borderColor: colour(one.paint), backgroundColor: colour(one.paint) })),
    },
    plugins: [backdrop(band)],
    options: {
      maintainAspectRatio: false,
      devicePixelRatio: Math.max(2, window.devicePixelRatio),
      interaction: { mode: "nearest", intersect: false },
      scales: { x: { grid, ...scales.x }, y: { grid, ...scales.y } },
      plugins: {
        legend: { position: "bottom", labels: { usePointStyle: true, boxHeight: 8, padding: 14 } },
        tooltip: { callbacks: { label, title: () => "" } },
      },
    },
  });
}

export function addSaveButton(figure) {
  const canvas = figure.querySelector("canvas");
  const onclick = () => element("a", { href: canvas.toDataURL("image/png"), download: `${canvas.id}.png` }).click();
  figure.querySelector("figcaption").append(button("Save chart", onclick));
}
