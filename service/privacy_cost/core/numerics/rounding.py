"""Rounding in a chosen direction, so that a plan stays on the safe side."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context


def rounded_up(value: float, digits: int) -> float:
    return float(Context(digits, ROUND_CEILING).create_decimal(repr(float(value))))


def rounded_down(value: float, digits: int) -> float:
    return float(Context(digits, ROUND_FLOOR).create_decimal(repr(float(value))))
