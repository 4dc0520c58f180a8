"""A real PostgreSQL server on loopback, with the user `tests`."""

import glob
import os
import shutil
import tempfile
from contextlib import contextmanager

from benchmarks.servers import free_port
from tests.support import output_of


@contextmanager
def postgres_server():
    initdb = max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None) or shutil.which("initdb")
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        # PostgreSQL will not run as root.
        owner = {"user": "postgres", "cwd": folder} if os.geteuid() == 0 else {}
        if owner:
            shutil.chown(folder, "postgres")
        output_of(initdb, "-D", f"{folder}/data", "-U", "tests", "-A", "trust", "-E", "UTF8", "--no-locale", **owner)
        control = [f"{os.path.dirname(initdb)}/pg_ctl", "-D", f"{folder}/data", "-l", f"{folder}/log", "-w"]
        output_of(*control, "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "start", **owner)
        try:
            yield port
        finally:
            output_of(*control, "-m", "immediate", "stop", **owner)
