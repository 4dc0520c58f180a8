"""The style of the manual's figures, and means with their intervals."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, NullFormatter

COLOURS = ["#1f5fbf", "#d06a00", "#17774a", "#8a4bbf", "#555555"]
TITLES = {"discrepancy": "Discrepancy Γ", "accuracy": "Overall accuracy", "minority_accuracy": "Minority's accuracy"}


def panels(rows, columns, **sharing):
    figure = Figure(figsize=(4 * columns, 3.3 * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **sharing)
    for one in axes.flat:
        one.set_prop_cycle(color=COLOURS)
        one.grid(alpha=0.25)
        one.spines[["top", "right"]].set_visible(False)
    return figure, axes


def band(axes, positions, points, figure, colour, label, across="ε"):
    mean, half = np.array([point[figure] for point in points]).T
    axes.plot(positions, mean, marker="o", markersize=3, color=colour, label=label)
    axes.fill_between(positions, mean - half, mean + half, color=colour, alpha=0.18, linewidth=0)
    axes.set(xscale="log", xlabel=across, ylabel=TITLES[figure])
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.xaxis.set_minor_formatter(NullFormatter())
