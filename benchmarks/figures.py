"""Draws the papers' figures into a folder, with every number from a running service."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.ticker import NullFormatter, ScalarFormatter

from examples.private_learning.drawing import COLOURS, panels
from privacy_cost.client import Client

from .servers import running

FINE_GAMMAS = np.linspace(0, 0.499, 101)
TAIL = {"minority_mass": 0.2, "majority_subpopulations": 51, "sample_size": 10_000}


def efficiencies(client, population):
    curve = client.curve({"family": {"type": "randomized_response"}, "population": population, "gammas": FINE_GAMMAS})
    return [point.are for point in curve.points]


def linear_constraints(client):
    figure, (axes,) = panels(1, 3, sharey=True)
    for one, r2 in zip(axes, (0.1, 1, 10), strict=True):
        for r1 in (1, 0.5, 0.25, 0.1):
            groups = [
                {"name": "0", "share": r1 / (1 + r1), "variance": r2},
                {"name": "1", "share": 1 / (1 + r1), "variance": 1},
            ]
            one.plot(FINE_GAMMAS, efficiencies(client, {"type": "statistics", "groups": groups}), label=f"r₁ = {r1}")
        one.set(title=f"r₂ = {r2}", xlabel="γ")
    axes[0].set_ylabel("Asymptotic relative efficiency")
    axes[0].legend()
    return figure


def equal_opportunity(client):
    figure, (axes,) = panels(1, 3, sharey=True)
    for one, share in zip(axes, (0.5, 0.3, 0.1), strict=True):
        for positives in (0.5, 0.25, 0.1):
            groups = [
                {"name": "0", "share": share, "mean_h": positives},
                {"name": "1", "share": 1 - share, "mean_h": 0.5},
            ]
            label = f"P(y=1 | 0) = {positives}, r₁ = {share * positives / ((1 - share) * 0.5):.2g}"
            one.plot(FINE_GAMMAS, efficiencies(client, {"type": "rates", "rate": 0.7, "groups": groups}), label=label)
        one.set(title=f"π₀ = {share}, P(y=1 | 1) = 0.5", xlabel="γ")
        one.legend(fontsize=8)
    axes[0].set_ylabel("Asymptotic relative efficiency")
    return figure


def risk_parity(client):
    figure, axes = panels(2, 2, sharex=True, sharey=True)
    gammas = np.arange(1, 10) / 20
    for row, share in zip(axes, (0.3, 0.5), strict=True):
        for one, size in zip(row, (300, 3000), strict=True):
            points = client.risk_parity({"share_0": share, "sample_size": size, "gammas": gammas}).points
            measured, low, high = np.array(
                [(point.empirical_are, point.empirical_low, point.empirical_high) for point in points]
            ).T
            one.plot(gammas, [point.are for point in points], label="Theory")
            one.errorbar(
                gammas,
                measured,
                [measured - low, high - measured],
                fmt="o",
                markersize=4,
                capsize=2,
                label="500 trained models, 95% interval",
            )
            one.set(title=f"π₀ = {share}, n = {size:,}", xlabel="γ", ylabel="Relative efficiency")
            one.label_outer()
    axes[0, 0].legend(fontsize=9)
    return figure


def tail_against_epsilon(client):
    figure, ((gap_axes, error_axes),) = panels(1, 2, sharex=True)
    epsilons = np.geomspace(1e-3, 20, 120)
    for colour, size in zip(COLOURS, (2000, 500, 100), strict=False):
        request = TAIL | {"minority_subpopulations": size, "epsilons": epsilons}
        answer = client.long_tail(request)
        trained = client.long_tail(request | {"epsilons": epsilons[::12], "replicates": 50}).points
        peak = client.long_tail(request | {"epsilons": [answer.peak_epsilon]}).points[0]
        gap_axes.plot(
            epsilons,
            [point.learner.discrepancy for point in answer.points],
            color=colour,
            label=f"c = {answer.hardness}",
        )
        gap_axes.plot(
            epsilons[::12], [point.simulated.discrepancy for point in trained], "o", color=colour, markersize=3.5
        )
        gap_axes.plot(peak.epsilon, peak.learner.discrepancy, "*", color=colour, markersize=11)
        error_axes.plot(epsilons, [point.learner.error for point in answer.points], color=colour)
        error_axes.plot(epsilons, [point.floor.error for point in answer.points], "--", color=colour)
    gap_axes.set(xscale="log", xlabel="ε", ylabel="Accuracy discrepancy Γ", title="Exact, trained (dots), peak (star)")
    error_axes.set(xlabel="ε", ylabel="Overall error", title="The learner, and the floor (dashed)")
    error_axes.legend(*gap_axes.get_legend_handles_labels())
    return figure


def tail_against_hardness(client):
    figure, ((gap_axes, floor_axes),) = panels(1, 2, sharex=True)
    epsilons = [0.1, 0.5, 1, 5]
    answers = [
        client.long_tail(TAIL | {"minority_subpopulations": size, "epsilons": epsilons})
        for size in np.geomspace(100, 2000, 25).round()
    ]
    hardness = [answer.hardness for answer in answers]
    for index, epsilon in enumerate(epsilons):
        gap_axes.plot(hardness, [answer.points[index].learner.discrepancy for answer in answers])
        floor_axes.plot(
            hardness, [answer.points[index].floor.minority_error for answer in answers], label=f"ε = {epsilon}"
        )
    gap_axes.plot(hardness, [answer.without_privacy.discrepancy for answer in answers], ":")
    floor_axes.plot(hardness, [answer.without_privacy.minority_error for answer in answers], ":", label="No privacy")
    gap_axes.set(
        xscale="log",
        xticks=[0.01, 0.02, 0.05, 0.1, 0.2],
        xlabel="c = N / m",
        ylabel="Accuracy discrepancy Γ",
        title="The private learner",
    )
    gap_axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    floor_axes.set(xlabel="c = N / m", ylabel="The minority's error", title="The floor for every private learner")
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return figure


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    with running() as server, Client(server.url) as service:
        for drawing in (
            linear_constraints,
            equal_opportunity,
            risk_parity,
            tail_against_epsilon,
            tail_against_hardness,
        ):
            drawing(service).savefig(path := folder / f"{drawing.__name__}.png", dpi=110, metadata={"Software": None})
            print(path)
