"""Verdicts under assumptions that fail mildly.

Arguments choose among `PARTS`. `proxies` needs PUBLIC_DATA, the folder of the two proxy tables.
"""

import json
import sys
from functools import partial

import numpy as np

from . import departure_studies as studies
from .load import call, connect, encoded
from .proxies import real
from .proxy_studies import SELECTIVE, synthetic
from .report import show
from .servers import running


def measured(server, name, route, draw, measure, draws, average=np.mean, **target):
    rng = np.random.default_rng(0)
    figures = []
    with connect(server.port) as connection:
        for _ in range(draws):
            status, _, body = call(connection, f"/v1/{route}", encoded(draw(rng)))
            assert status == 200, body
            figures.append(measure(json.loads(body)))
    show(name, average(figures), "", **target)


def false_passes(run):
    cases = {
        "Nonresponse": (studies.nonresponse, "nonresponse", 8 / 7),
        "3% misreport, ε = 2": (partial(studies.misreporting, share=0.03, epsilon=2), "misreporting", 0.03),
        "2% misreport, no noise": (partial(studies.misreporting, share=0.02, epsilon=np.inf), "misreporting", 0.02),
        "Loan profit": (studies.loan_profit, None, 0),
        "One refund": (studies.one_refund, None, 0),
        "Unequal weights, or rows for a person": (studies.unequal_weights, None, 0),
    }
    for name, (draw, code, departure) in cases.items():
        is_false = partial(studies.is_false_pass, code=code, departure=departure)
        run(f"{name}: false passes", "audit", draw, is_false, 2000, at_most=0.035)


def adjusted_means(run):
    def covers(answer):
        return answer["adjusted_gaps"][0]["ratio_low"] <= 0.95 <= answer["adjusted_gaps"][0]["ratio_high"]

    run("Adjusted pay: coverage", "audit", studies.salaries, covers, 1000, at_least=0.93)
    run("Adjusted pay: false passes", "audit", studies.salaries, studies.is_false_pass, 1000, at_most=0.035)


def proxies(run):
    people = real()["COMPAS, false positive rate"]
    rising = (0.27 + 0.06 * people.proxies[:, 0])[:, None]
    for name, answering in {"rises with the proxy": rising, "is selective": SELECTIVE[:, None]}.items():
        draw = partial(studies.proxied, people=people, rows=40_000, answering=answering)
        run(f"Response {name}: coverage", "audit", draw, partial(studies.covers, gap=people.gap), 300, at_least=0.93)
    lending = synthetic(0.6, shares=(0.75, 0.25), rates=(0.7, 0.62))
    # The rejected answer more often where the proxy points to the minority.
    answering = 0.3 + 0.1 * np.array([0, 1, 0])[:, None, None] * lending.proxies[:, 1:]
    draw = partial(studies.proxied, people=lending, rows=100_000, answering=answering, max_gap=0.0799)
    run("Lending: false passes", "audit", draw, studies.is_false_pass, 1000, at_most=0.035)
    draw = partial(studies.proxied, people=people, rows=6000, answering=0.1, combine={"rest": people.groups[2:]})
    covers = partial(studies.covers, gap=people.gap)
    run("Merged: can't tell", "audit", draw, lambda answer: answer["gaps"][0]["estimate"] is None, 300)
    run("Merged: coverage", "audit", draw, covers, 300, at_least=0.93)


def monitors(run):
    clean = partial(studies.stream, days=365, sizes=(1600, 400), daily_rates=0.3)
    streams = {
        one.__name__: one
        for one in (studies.two_rows_each, studies.day_effect, studies.weekend_mix, studies.same_people)
    }
    for name, draw in {"clean": clean, **streams}.items():
        run(f"Monitor, {name}: false alarms", "monitor", draw, lambda answer: answer["alarm"], 1000, at_most=0.06)
    for start in (200, 1):

        def delay(answer, start=start):
            return answer["alarm_period"] + 2 - start if answer["alarm"] else np.inf

        run(f"Median delay from day {start}", "monitor", partial(studies.late_gap, start=start), delay, 200, np.median)


def calibration(run):
    run("A calibrated score shows a gap", "scores", studies.calibrated_score, studies.shows_a_gap, 500, at_most=0.06)


PARTS = {one.__name__: one for one in (false_passes, adjusted_means, proxies, monitors, calibration)}

if __name__ == "__main__":
    with running() as server:
        for part in sys.argv[1:] or PARTS:
            PARTS[part](partial(measured, server))
