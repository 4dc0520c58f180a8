"""Applying a mechanism to a column, for pilots and simulations."""

import math
import os
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from ..errors import InputError
from ..numerics.arrays import Array
from .mechanism import Mechanism

_CELLS_AT_ONCE = 1_000_000


def privatize(
    values: Iterable[Hashable],
    mechanism: Mechanism,
    groups: Sequence[Hashable],
    *,
    reports: Sequence[Hashable] | None = None,
    seed: int | None = None,
) -> list[Hashable]:
    """Each value's report. None, NaN and pandas's NA give None; any other value outside `groups` is an error.

    `groups` names the mechanism's rows (tuples, for a product) and `reports` its columns where those differ.
    A set-valued mechanism gives patterns such as "0110". Randomness comes from the operating system unless
    a `seed` is given; whoever knows the seed can undo the noise.
    """
    index = {group: position for position, group in enumerate(groups)}
    if not len(groups) == len(index) == mechanism.group_count:
        raise InputError("size_mismatch", "The mechanism needs {count} distinct groups.", count=mechanism.group_count)
    labels = groups if reports is None else reports
    if len(labels) != mechanism.report_count:
        raise InputError(
            "size_mismatch",
            "The mechanism has {report_count} reports; name each in `reports`.",
            report_count=mechanism.report_count,
        )
    if np.ndim(mechanism.epsilon):
        raise InputError("size_mismatch", "People are privatized at one ε, and this mechanism holds several.")
    codes = np.array([_code(value, index) for value in values], int)
    uniform = system_uniform if seed is None else np.random.default_rng(seed).random
    result: list[Hashable] = [None] * len(codes)
    answered = np.flatnonzero(codes >= 0)
    for rows in np.array_split(answered, 1 + len(answered) * len(groups) // _CELLS_AT_ONCE):
        drawn = mechanism.sample(codes[rows], uniform)
        named = as_patterns(drawn).tolist() if mechanism.set_valued else [labels[report] for report in drawn.tolist()]
        for row, report in zip(rows.tolist(), named, strict=True):
            result[row] = report
    return result


def as_patterns(bits: Array) -> Array:
    """Each row of booleans as text, such as "0110"."""
    return np.asarray((bits.astype(np.uint8) + ord("0")).view(f"S{bits.shape[1]}")[:, 0].astype(str))


def _code(value: Hashable, index: dict[Hashable, int]) -> int:
    if value in index:
        return index[value]
    if _is_missing(value) or (isinstance(value, tuple) and any(map(_is_missing, value))):
        return -1
    raise InputError("unknown_group", "{value!r} is not in `groups`. Add it, or use None for no answer.", value=value)


def _is_missing(value: object) -> bool:
    """NaN and NaT of any type differ from themselves, and pandas's NA compares as itself."""
    same = value == value
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def system_uniform(shape: tuple[int, ...]) -> Array:
    bits = np.frombuffer(os.urandom(8 * math.prod(shape)), np.uint64)
    uniform: Array = ((bits >> np.uint64(11)) * 2.0**-53).reshape(shape)
    return uniform
