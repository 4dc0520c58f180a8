"""Run inside the image: start its command, run its health check, and compare an answer with a closed form."""

import json
import math
import os
import subprocess
import sys
import time
from http.client import HTTPConnection
from importlib.util import find_spec

command, health_check = json.loads(sys.argv[1]), json.loads(sys.argv[2])
port = int(os.environ["PRIVACY_COST_PORT"])
assert os.getuid() != 0, "the image runs as root"
assert not any(map(find_spec, ("duckdb", "sqlglot", "matplotlib"))), "an extra is in the image"
with subprocess.Popen(command) as server:
    try:
        for _ in range(60):
            if subprocess.run(health_check, capture_output=True).returncode == 0:
                break
            time.sleep(0.5)
        else:
            sys.exit("the health check never passed")
        groups = [{"name": name, "share": 0.5} for name in "ab"]
        request = {
            "mechanism": {"type": "randomized_response", "gamma": 0.2},
            "population": {"type": "rates", "rate": 0.3, "groups": groups},
        }
        connection = HTTPConnection("127.0.0.1", port, timeout=30)
        # The batch route also proves that a pool worker can start.
        connection.request(
            "POST", "/v1/cost/batch", json.dumps({"scenarios": [request]}), {"Content-Type": "application/json"}
        )
        are = json.load(connection.getresponse())["results"][0]["result"]["are"]
        assert math.isclose(are, (1 - 2 * 0.2) ** 2), are
        print(f"The container answered ARE = {are:.4f}, as user {os.getuid()}.")
    finally:
        server.terminate()
