"""Servers on loopback, started and stopped by the caller."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
SERVE = (sys.executable, "-m", "privacy_cost", "serve")
RELEASE = "04023f9"


@dataclass
class Server:
    process: subprocess.Popen
    port: int
    log: Path
    ready_seconds: float = 0.0

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def memory_mib(self):
        """Resident memory, with every child process."""
        total = 0
        for process in [psutil.Process(self.process.pid), *self.children()]:
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
        return total / 2**20


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _answers(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


@contextmanager
def running(command=SERVE, port=None, cwd=ROOT, **settings):
    """`settings` become PRIVACY_COST_* variables, and the caller's own are left out."""
    port = port or free_port()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PRIVACY_COST_")}
    environment |= {f"PRIVACY_COST_{name.upper()}": str(value) for name, value in {"port": port, **settings}.items()}
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "log").open("wb") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, env=environment, cwd=cwd, stdout=log, stderr=log, start_new_session=True)
        server = Server(process, port, Path(log.name))
        try:
            while not _answers(port):
                if process.poll() is not None or time.perf_counter() > started + 90:
                    raise RuntimeError(f"The server did not start:\n{server.log.read_text()}")
                time.sleep(0.01)
            server.ready_seconds = time.perf_counter() - started
            yield server
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(40)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@contextmanager
def running_release(**settings):
    """The last release, from the repository's history, as the baseline of a benchmark."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", RELEASE, "service"], cwd=ROOT, capture_output=True, check=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        with running(["env", f"PYTHONPATH={folder}/service", *SERVE], **settings) as server:
            yield server


@contextmanager
def proxy(first_port, second_port):
    """nginx with the deployed configuration; only its addresses and its scratch folder are changed."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        text = (ROOT / "deploy/nginx.conf").read_text()
        changes = {
            "/tmp/": f"{folder}/",
            "replica-1:8000": f"127.0.0.1:{first_port}",
            "replica-2:8000": f"127.0.0.1:{second_port}",
            "listen 8080": f"listen 127.0.0.1:{port}",
        }
        for old, new in changes.items():
            assert old in text, old
            text = text.replace(old, new)
        (Path(folder) / "nginx.conf").write_text(text)
        with running(["nginx", "-e", "stderr", "-c", f"{folder}/nginx.conf"], port) as server:
            yield server
