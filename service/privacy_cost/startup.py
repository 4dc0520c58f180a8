"""What a process that gives one answer and ends can do without."""

import atexit
import gc

describes_fields = True
"""Reading the fields' descriptions is a tenth of a command's time, and only OpenAPI and the help need it."""


def tune_startup() -> None:
    global describes_fields
    describes_fields = False
    # Imports make many objects and no garbage, and at the end the system frees everything at once.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
