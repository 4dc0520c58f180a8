"""What the experiments share: a service, a cache, progress, and intervals across repeats."""

import argparse
import json
import multiprocessing
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy.special import stdtrit

from privacy_cost.client import Client


def parser_for(description, repeats):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--url", help="a running service; default: start one")
    parser.add_argument("--cache", type=Path, default=Path(".experiments"), help="finished work is kept here")
    parser.add_argument("--figure", type=Path, help="default: in the cache")
    parser.add_argument("--repeats", type=_at_least_two, default=repeats)
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    return parser


def _at_least_two(text):
    if int(text) < 2:
        raise argparse.ArgumentTypeError("an interval needs at least 2")
    return int(text)


@contextmanager
def service(url):
    if url:
        with Client(url) as client:
            yield client
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    own = {name: value for name, value in os.environ.items() if not name.startswith("PRIVACY_COST_")}
    command = [sys.executable, "-m", "privacy_cost", "serve", "--port", str(port)]
    with subprocess.Popen(command, env=own | {"PRIVACY_COST_LOG_LEVEL": "error"}) as server:
        try:
            with Client(f"http://127.0.0.1:{port}", retries=10, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def kept(path, compute):
    """An array, computed once. It takes its name only when it is whole, so an interrupted run can resume."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(partial := path.with_suffix(".partial.npy"), compute())
        partial.replace(path)
    return np.load(path)


def _run_one(job):
    work, setting, path = job
    return kept(path, lambda: work(**setting))


def run_all(work, settings, folder, processes):
    """`work(**setting)` for each setting, in their order. A result's name holds its whole setting."""
    names = [",".join(f"{key}={value}" for key, value in setting.items()) for setting in settings]
    jobs = [(work, setting, folder / f"{name}.npy") for setting, name in zip(settings, names, strict=True)]
    due, started = [job for job in jobs if not job[2].exists()], time.monotonic()
    print(f"{folder.name}: {len(jobs) - len(due)} of {len(jobs)} are done already", file=sys.stderr)
    if due:
        with multiprocessing.get_context("spawn").Pool(processes) as pool:
            for done, _ in enumerate(pool.imap_unordered(_run_one, due), 1):
                left = (time.monotonic() - started) * (len(due) / done - 1)
                print(f"{folder.name}: {done} of {len(due)}, about {left / 60:.1f} minutes left", file=sys.stderr)
    return [np.load(path) for _, _, path in jobs]


def mistakes(minority, wrong):
    """For the majority and then the minority: the test rows, and the mistakes among them."""
    return np.array([[members.sum(), wrong[members].sum()] for members in (~minority, minority)])


def audited(client, counts):
    """One run's figures, by /v1/audit. Γ is the minority's gap against everyone."""
    rows = [
        {"name": name, "count": people, "sum_g": wrong, "sum_gg": wrong}
        for name, (people, wrong) in zip(("majority", "minority"), counts.tolist(), strict=True)
    ]
    population = {"type": "moments", "keyed_by": "true_group", "groups": rows}
    answer = client.audit({"mechanism": {"type": "none"}, "population": population, "compare_to": "overall"})
    minority, discrepancy = answer.rates[1].estimate, answer.gaps[1].estimate
    return {"discrepancy": discrepancy, "accuracy": 1 - minority + discrepancy, "minority_accuracy": 1 - minority}


def across(runs):
    """Each figure's mean over the repeats, with the half width of Student's 95% interval."""
    figures = {name: np.array([run[name] for run in runs]) for name in runs[0]}
    scale = stdtrit(len(runs) - 1, 0.975) / np.sqrt(len(runs))
    return {name: (float(values.mean()), float(scale * values.std(ddof=1))) for name, values in figures.items()}


def show(label, figures):
    print(label, *(f"{name} {mean:.3f} ± {half:.3f}" for name, (mean, half) in figures.items()), sep="  ")


def finish(arguments, name, figure, results):
    path = arguments.figure or arguments.cache / f"{name}.png"
    figure.savefig(path, dpi=110)
    (arguments.cache / f"{name}.json").write_text(json.dumps(results, indent=1))
    print(f"Drew {path}.")
