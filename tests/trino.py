"""A real Trino on loopback, with its memory connector. `make extended-test` installs it from conda-forge."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from benchmarks.servers import free_port


@contextmanager
def trino_server():
    """Gives a function from a statement and a time zone to the rows of its result."""
    prefix, port = Path(os.environ["TRINO_PREFIX"]), free_port()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        settings = {
            "config.properties": f"coordinator=true\nhttp-server.http.port={port}\ndiscovery.uri=http://127.0.0.1:{port}",
            "node.properties": f"node.environment=tests\nnode.bind-ip=127.0.0.1\n"
            f"node.internal-address=127.0.0.1\nplugin.dir={folder}/plugins",
            "jvm.config": "-Xmx2G\n-Djdk.attach.allowAttachSelf=true\n-XX:TieredStopAtLevel=1",
            "catalog/memory.properties": "connector.name=memory",
        }
        for name, text in settings.items():
            (folder / "etc" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "etc" / name).write_text(text + "\n")
        (folder / "plugins").mkdir()
        (folder / "plugins/memory").symlink_to(prefix / "opt/trino-server/plugin/memory")
        command = [
            sys.executable,
            prefix / "opt/trino-server/bin/launcher.py",
            "run",
            f"--etc-dir={folder}/etc",
            f"--data-dir={folder}/data",
        ]
        environment = os.environ | {"PATH": f"{prefix}/bin{os.pathsep}{os.environ['PATH']}"}
        with (
            (folder / "log").open("w") as log,
            subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server,
            httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
        ):
            try:
                for _ in range(240):
                    if server.poll() is not None or "SERVER STARTED" in (folder / "log").read_text():
                        break
                    time.sleep(0.5)
                printed = (folder / "log").read_text()
                assert "SERVER STARTED" in printed, printed[-3000:]
                yield lambda statement, zone="UTC": _result(client, statement, zone)
            finally:
                server.kill()


def wait_for_a_node(result_of, table):
    """Trino reports its start some seconds before it has a node that can scan a table."""
    for _ in range(60):
        try:
            result_of(f"SELECT * FROM {table} LIMIT 1")
            return
        except AssertionError as error:
            if "No nodes available" not in str(error):
                raise
        time.sleep(0.5)
    raise TimeoutError("Trino has no node to run queries on.")


def _result(client, statement, zone):
    headers = {
        "X-Trino-User": "tests",
        "X-Trino-Catalog": "memory",
        "X-Trino-Schema": "default",
        "X-Trino-Time-Zone": zone,
    }
    page, rows = client.post("/v1/statement", content=statement, headers=headers).json(), []
    while True:
        assert "error" not in page, page["error"]["message"]
        rows += [dict(zip((one["name"] for one in page["columns"]), row, strict=True)) for row in page.get("data", ())]
        if "nextUri" not in page:
            return rows
        page = client.get(page["nextUri"], headers=headers).json()
