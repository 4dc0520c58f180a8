"""Checks for tables that can be read, but perhaps not as their owner means them.

Each is a function of the counted cells that yields what it finds. `definitions/trouble.py` says what that leads to.
"""

from collections.abc import Iterator

from ...schemas.common import Notice
from ..cells import Cells
from . import numbers, unused_columns, values

_CHECKS = (
    values.unmatched_values,
    unused_columns.hidden_rows,
    unused_columns.forgotten_count,
    unused_columns.repeated_people,
    unused_columns.separate_ethnicity,
    numbers.missing_codes,
    numbers.threshold_outside,
    numbers.total_of_values,
    numbers.total_over_unused_column,
    numbers.twin_controls,
    numbers.row_means,
    numbers.whole_weights,
    values.doubtful_options,
)


def check_cells(cells: Cells) -> Iterator[Notice]:
    unused_columns.refuse_forgotten_ask_chance(cells)
    numbers.refuse_controls_without_numbers(cells)
    for check in _CHECKS:
        yield from check(cells)
