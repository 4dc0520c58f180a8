"""schemathesis against a live server, seeded, until it has had a number of requests (default 40,000)."""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from privacy_cost.schemas.routes import ROUTES

from .servers import ROOT, running

CONFIGURATION = """
# A schema cannot say that shares sum to 1, so JSON that fits it is often rightly refused.
checks.positive_data_acceptance.enabled = false

# By contract a batch answers 200, with an error in the place of each bad scenario.
[[operations]]
include-path-regex = "/batch$"
checks.negative_data_rejection.enabled = false
"""


def run_schemathesis(server, examples, seed, phases="examples,coverage,fuzzing", mode="all"):
    options = {
        "mode": mode,
        "max-examples": examples,
        "seed": seed,
        "phases": phases,
        "request-timeout": 60,
        "suppress-health-check": "all",
    }
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "schemathesis.toml").write_text(CONFIGURATION)
        return subprocess.run(
            [*command, *(f"--{name}={value}" for name, value in options.items())],
            cwd=folder,
            env=os.environ | {"SCHEMATHESIS_HOOKS": "benchmarks.fuzz_hooks", "PYTHONPATH": str(ROOT)},
            capture_output=True,
            text=True,
        )


def progress(server):
    """The number of requests so far, and a line about them."""
    requests = [entry for entry in map(json.loads, server.log.read_text().splitlines()) if "status" in entry]
    statuses = Counter(entry["status"] for entry in requests)
    computed = Counter(entry["route"] for entry in requests if entry["status"] == 200)
    fewest, path = min((computed[route.path], route.path) for route in ROUTES.values())
    share = statuses[200] / len(requests)
    return len(requests), f"{share:.0%} computed, the fewest for {path} ({fewest}); {dict(statuses)}"


if __name__ == "__main__":
    wanted = int(sys.argv[1]) if sys.argv[1:] else 40_000
    with running() as live:
        for seed in range(100):
            result = run_schemathesis(
                live, 200, seed, "fuzzing" if seed else "examples,coverage,fuzzing", "positive" if seed % 5 else "all"
            )
            sent, line = progress(live)
            print(f"After seed {seed}: {sent:,} requests, {line}", flush=True)
            if result.returncode:
                sys.exit(result.stdout + result.stderr)
            if sent >= wanted:
                break
