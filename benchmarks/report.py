"""Timing side by side, and printing a figure against its target."""

import statistics
import time


def side_by_side(*tasks, rounds=7):
    """Each task's median seconds. They take turns, so that a busy moment falls on all alike."""
    times = [[] for _ in tasks]
    for _ in range(rounds + 1):
        for task, taken in zip(tasks, times, strict=True):
            started = time.perf_counter()
            task()
            taken.append(time.perf_counter() - started)
    return [statistics.median(taken[1:]) for taken in times]


def show(name, value, detail="", at_most=None, at_least=None):
    target = f"≤ {at_most}" if at_most is not None else f"≥ {at_least}" if at_least is not None else ""
    missed = (at_most is not None and value > at_most) or (at_least is not None and value < at_least)
    verdict = "MISSED" if missed else "met" if target else ""
    print(f"{name:<58} {value:>9.4g}  {target:<8} {verdict:<7} {detail}", flush=True)
