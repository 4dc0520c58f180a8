"""Proxy probabilities, as the reader and the service both take them."""

MAX_PROXY_GROUPS = 16
CELLS_PER_UNIT = 10
"""Rows are aggregated by their probabilities rounded to tenths."""


def proxy_rounding(groups: int) -> float:
    """How far from 1 the probabilities can add up when each is rounded to two decimals."""
    return 0.005 * max(groups, 4) + 1e-9
