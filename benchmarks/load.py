"""Bounded load on a loopback server."""

import json
import re
import subprocess
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException

HEADERS = {"Content-Type": "application/json"}


def encoded(request):
    return json.dumps(request, separators=(",", ":")).encode()


def connect(port):
    return closing(HTTPConnection("127.0.0.1", port, timeout=60))


def call(connection, path, body=None):
    """The status, the seconds taken and the answer; status 0 is a broken exchange."""
    started = time.perf_counter()
    try:
        connection.request("GET" if body is None else "POST", path, body, HEADERS)
        response = connection.getresponse()
        status, answer = response.status, response.read()
    except (OSError, HTTPException):
        connection.close()
        status, answer = 0, b""
    return status, time.perf_counter() - started, answer


@contextmanager
def background_calls(port, requests, most_seconds=120, pause_when_refused=0.0):
    """A thread repeats each (path, body) until the block ends. Gives the list that collects (status, seconds)."""
    results, stop, end = [], threading.Event(), time.monotonic() + most_seconds

    def repeat(path, body):
        with connect(port) as connection:
            while not stop.is_set() and time.monotonic() < end:
                result = call(connection, path, body)[:2]
                results.append(result)
                if result[0] != 200:
                    stop.wait(pause_when_refused)

    threads = [threading.Thread(target=repeat, args=request) for request in requests]
    for thread in threads:
        thread.start()
    try:
        yield results
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def throughput(server, path, body, seconds, connections=16):
    """Requests a second and their number, by wrk. Any failure is an error."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write('wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\n')
        script.write(f"wrk.body = [==[{body.decode()}]==]\n")
        script.flush()
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", script.name, server.url + path]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in output, output
    assert "Socket errors" not in output, output
    return float(re.search(r"Requests/sec:\s+([\d.]+)", output)[1]), int(re.search(r"(\d+) requests in", output)[1])
