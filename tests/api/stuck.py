"""Work for a pool's process that ends only when a test says so."""

import os
import threading
from pathlib import Path


def forever(*_):
    threading.Event().wait()


def slow_start():
    gate = Path(os.environ["START_GATE"])
    gate.with_name("started").write_text(gate.read_text())
